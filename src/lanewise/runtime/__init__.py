"""Turns Python values into the memory, descriptors and arguments of a launch."""
