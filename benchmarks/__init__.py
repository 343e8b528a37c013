"""Compares Lanewise's code with ACO's and LLVM's. docs/benchmarks.md has the method."""
