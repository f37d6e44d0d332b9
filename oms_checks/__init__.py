"""The OMS Verify engine. Only `oms_checks.api` is public; every other module may change."""

__version__ = "0.1.0"
