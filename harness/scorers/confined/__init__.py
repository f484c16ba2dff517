"""What runs inside the sandbox. These files use the standard library alone."""
