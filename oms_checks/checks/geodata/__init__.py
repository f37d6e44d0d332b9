"""Checks of the layers and rasters themselves: geometry, CRS, place and known answers."""
