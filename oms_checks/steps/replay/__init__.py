"""Run the declared steps ourselves, on the pinned sources.

DuckDB does the relational work, and Shapely the geometry, in batches. GeoPandas's joins and overlays
are not used: pipelines use them, and this is the second opinion. `engine` is the way in.
"""
