"""PostGIS. All of a command's work is one read-only transaction, which is then rolled back."""

from oms_checks.connectors.postgis.connector import connect

__all__ = ["connect"]
