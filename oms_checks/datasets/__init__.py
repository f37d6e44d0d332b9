"""Read geodata and tables in batches, whatever their format, and measure and compare them.

Modules here import Arrow, GEOS and PROJ freely, except `formats` and `scanning`. Code in other
packages imports them inside functions, so that planning and recording stay light.
"""
