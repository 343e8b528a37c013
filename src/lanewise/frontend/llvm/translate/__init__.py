"""Translates an LLVM kernel, and the functions that it reaches, into our IR.

Each LLVM value becomes a list of scalars, its parts: see `shapes`.
"""
