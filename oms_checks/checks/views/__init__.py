"""Checks of what is shown to readers: maps, pages, QGIS projects, credits and findings."""
