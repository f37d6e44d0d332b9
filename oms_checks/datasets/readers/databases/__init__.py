"""Readers of the formats that are SQLite databases: GeoPackage and SpatiaLite."""
