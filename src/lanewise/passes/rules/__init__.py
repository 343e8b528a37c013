"""Algebraic rewrites as data. `syntax` describes the notation, and `table` lists the sets."""
