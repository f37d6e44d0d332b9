"""Checks of a clean rerun: how it ran, what it wrote and the hazards seen in it."""
