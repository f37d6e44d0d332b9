"""A project on disk: its files, pins, run records and lineage, and the run recorder."""
