"""Runners for piglit's OpenCL and compute-shader tests. See docs/testing.md."""
