"""Follow units through the arithmetic of a script, and compare them with its own names."""
