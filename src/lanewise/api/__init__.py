"""What stands behind the package's public names. Each stage is imported only when it is needed."""
