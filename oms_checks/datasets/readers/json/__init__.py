"""Readers of GeoJSON and of tables in JSON."""
