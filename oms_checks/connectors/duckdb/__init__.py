"""Local files and DuckDB databases. DuckDB can open no file: our readers hand it the rows."""

from oms_checks.connectors.duckdb.connector import connect

__all__ = ["connect"]
