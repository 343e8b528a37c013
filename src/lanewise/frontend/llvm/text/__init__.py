"""Reads the text form of LLVM IR."""
