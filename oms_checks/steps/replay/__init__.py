"""Run the declared steps ourselves, on the pinned sources.

DuckDB does the relational work, and Shapely the geometry, in batches. GeoPandas is not used:
pipelines use its joins and overlays, and this is the second opinion. `engine` is the way in.
"""
