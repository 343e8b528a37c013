"""Seeded random OpenCL C programs, on which every way of running them must agree."""
