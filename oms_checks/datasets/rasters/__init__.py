"""Rasters: their grids, their cells a window at a time, and what their values have in common.

Only `reading` loads rasterio.
"""
