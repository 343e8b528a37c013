"""What `analyze` and `explain` say of the code for a VLIW chip."""
