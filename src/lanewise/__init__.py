"""A compiler, analyzer and emulator for AMD GPUs."""
