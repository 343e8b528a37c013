"""What both back ends do to the IR in the same way."""
