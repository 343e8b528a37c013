"""Bind Python values to a shader's interface, launch it on the emulator, and copy results back."""
