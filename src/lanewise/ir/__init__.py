"""The SSA intermediate representation that every front end produces."""
