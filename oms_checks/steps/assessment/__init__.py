"""What replay establishes about an output: its faults, their likely causes, and its coverage."""
