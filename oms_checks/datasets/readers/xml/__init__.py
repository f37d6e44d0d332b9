"""Readers of GML, GPX and KML."""
