"""Metadata values that are not scalars, in the notation of Dagster Pipes."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from oms_checks.core.findings import Json


def _typed(kind: str, value: object) -> Json:
    return {"type": kind, "raw_value": value}


def markdown(text: str) -> Json:
    return _typed("md", text)


def structured(value: object) -> Json:
    return _typed("json", value)


def path(file: Path) -> Json:
    return _typed("path", str(file))


def url(address: str) -> Json:
    return _typed("url", address)


def table(names: Sequence[str], rows: Iterable[Json]) -> Json:
    records = [{name: row.get(name) for name in names} for row in rows]
    return _typed("table", {"records": records, "schema": [{"name": name} for name in names]})


def columns(names_and_types: Iterable[Sequence[str]]) -> Json:
    return _typed("table_schema", {"columns": [{"name": n, "type": t} for n, t in names_and_types]})
