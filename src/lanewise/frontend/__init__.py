"""From a source file or a compiled blob to IR."""
