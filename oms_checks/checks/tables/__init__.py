"""Checks of tables: their columns and keys, and the project's Great Expectations suites."""
