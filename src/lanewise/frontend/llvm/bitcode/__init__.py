"""Reads the binary form of LLVM IR, from version 3.7 on."""
