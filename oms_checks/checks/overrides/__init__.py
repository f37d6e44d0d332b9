"""Checks of manual corrections: how they are recorded, and whether they reached the outputs."""
