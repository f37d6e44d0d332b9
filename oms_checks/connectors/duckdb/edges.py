"""Whether a result's geometry column has spherical edges, which DuckDB's own type forgets."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from oms_checks.connectors.duckdb.files import LayerView
from oms_checks.connectors.model import SourceError
from oms_checks.core.text import sql_name
from oms_checks.datasets.location import crs
from oms_checks.datasets.model import GeometryColumn


def is_spherical(query: str, column: str, system: Any, views: Mapping[str, LayerView]) -> bool:
    """As the columns that it is made from. `system` is its CRS: projecting makes edges planar."""
    given = [shape for view in views.values() for shape in view.shapes.values()]
    if not any(shape.spherical for shape in given):
        return False
    origins = _origins(query, column, views)
    if origins is None:
        origins = [shape for shape in given if _has_crs(shape, system)]
    elif system and system.is_projected:
        origins = [shape for shape in origins if _has_crs(shape, system)]
    if len(kinds := {shape.spherical for shape in origins}) > 1:
        message = f"column {column} may mix geometries with spherical and planar edges"
        fix = "select each kind by its name, as a column or a snapshot of its own"
        raise SourceError("query_failed", message, fix=fix)
    return True in kinds


def _has_crs(shape: GeometryColumn, system: Any) -> bool:
    own = crs.from_file(shape.crs)
    return bool(own and system and own.equals(system, ignore_axis_order=True)) or own is system


def _origins(
    query: str, column: str, views: Mapping[str, LayerView]
) -> list[GeometryColumn] | None:
    """The files' geometry columns that reach it. None if the query cannot be traced."""
    from sqlglot import exp
    from sqlglot.errors import SqlglotError
    from sqlglot.lineage import lineage

    schema = {
        sql_name(name): {sql_name(field): "UNKNOWN" for field in view.schema.names}
        for name, view in views.items()
    }
    shapes = {
        (name.lower(), field.lower()): shape
        for name, view in views.items()
        for field, shape in view.shapes.items()
    }
    with suppress(SqlglotError):
        traced = lineage(exp.column(column, quoted=True), query, schema, dialect="duckdb")
        read = [
            (node.source.name.lower(), exp.to_column(node.name, dialect="duckdb").name.lower())
            for node in traced.walk()
            if isinstance(node.source, exp.Table)
        ]
        return [shapes[key] for key in read if key in shapes] or None
    return None
