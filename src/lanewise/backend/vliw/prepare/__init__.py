"""Passes on the IR that leave only what these chips have instructions for."""
