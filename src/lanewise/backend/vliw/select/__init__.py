"""Instruction selection: a handler for each op of the IR, in families."""
