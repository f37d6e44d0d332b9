"""Observers of calls that read, compute and write rasters."""
