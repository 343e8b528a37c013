"""Runs encoded machine code, and checks what the hardware would not."""
