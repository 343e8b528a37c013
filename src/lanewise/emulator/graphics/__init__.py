"""Vertex and pixel waves: how they start, and what they exchange with the fixed hardware."""
