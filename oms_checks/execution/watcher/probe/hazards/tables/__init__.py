"""Hazards in tables: keys, rows, totals and values."""
