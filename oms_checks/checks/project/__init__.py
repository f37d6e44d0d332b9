"""Checks of the manifest itself: its form, its completeness and the tools that it names."""
