"""The R600 family, from the HD 2000 to the HD 6000: packets, clauses and their encodings."""
