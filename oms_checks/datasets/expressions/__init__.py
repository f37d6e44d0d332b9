"""Conditions on rows, in a small subset of SQL. They are parsed, never run as code or as SQL."""
