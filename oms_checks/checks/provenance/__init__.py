"""Checks of the sources: where they came from, their pins, and what is said about them."""
