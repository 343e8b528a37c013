"""Analyses of decoded machine code, whoever built it, on every generation."""
