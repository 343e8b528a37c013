"""The source languages' library functions, written over `Builder` for all readers to share."""
