"""The translation of GCN and RDNA code."""
