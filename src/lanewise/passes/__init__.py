"""Transformations of the IR that serve every target."""
