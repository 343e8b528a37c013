"""Brook+, AMD's C with streams. Kernels are translated; host code is passed over."""
