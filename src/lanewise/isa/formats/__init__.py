"""Each family of formats in both directions: an instruction to its fields, and back."""
