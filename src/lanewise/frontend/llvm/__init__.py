"""LLVM IR: `text` and `bitcode` read it into `model`, and `translate` turns that into our IR."""
