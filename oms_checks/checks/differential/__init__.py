"""Checks that compare each output with our own computation of it."""
