"""The builtin functions of OpenCL C, written over `Builder`. `library` finds them by name."""
