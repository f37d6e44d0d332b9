"""Hazards in shapes and networks: where they lie, and how they are measured and cut."""
