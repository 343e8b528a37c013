"""Code objects for R600 to Cayman."""
