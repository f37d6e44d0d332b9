"""Readers of CSV files and Excel workbooks."""
