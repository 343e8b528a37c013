"""Targets, instruction tables, and the translation between instructions, bytes and text."""
