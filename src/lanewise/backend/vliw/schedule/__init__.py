"""From a list of operations to clauses of packets."""
