"""What one run did: its profile, and the trace of a lane. docs/profiling.md describes both."""
