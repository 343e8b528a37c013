"""Runs the outside compilers that parse source languages, with their optimisers off."""
