"""From optimised IR to machine code."""
