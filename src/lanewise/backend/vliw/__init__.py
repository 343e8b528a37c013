"""The back end for R600 to Cayman: clauses of packets, under a program of control flow."""
