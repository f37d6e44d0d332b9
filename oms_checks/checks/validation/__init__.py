"""Checks of what the pipeline reports about its own run."""
