"""What a compiled shader costs, and why."""
