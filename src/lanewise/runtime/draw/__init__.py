"""Draws with a vertex and a pixel shader: the fixed hardware between and around them."""
