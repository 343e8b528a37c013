"""Register allocation: liveness, spilling, coalescing, colouring, and a check of the result."""
