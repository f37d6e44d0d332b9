"""Write a query's batches as GeoParquet, refusing it as soon as it passes a limit."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import shapely

from oms_checks.connectors.model import QueryLimits, QueryPlan, SourceError
from oms_checks.core import progress
from oms_checks.core.findings import Json

_GROUP_ROWS, _GROUP_BYTES = 65_536, 16 * 2**20
_SINGLE = ("Point", "LineString", "Polygon")
_TYPES = dict(enumerate([*_SINGLE, *(f"Multi{name}" for name in _SINGLE), "GeometryCollection"], 1))


def write(stream: BinaryIO, plan: QueryPlan, batches: Iterable[Any], limits: QueryLimits) -> int:
    """Returns the number of rows. Equal rows give equal bytes, under one version of Arrow."""
    rows, codes = 0, {name: set[int]() for name in plan.shapes}
    others = [name for name in plan.schema.names if name not in plan.shapes]
    options = {"use_dictionary": others, "write_statistics": others, "write_page_checksum": True}
    with pq.ParquetWriter(
        stream, plan.schema, compression="zstd", store_schema=False, **options
    ) as writer:
        for group in _groups(batches):
            limits.allow_rows(rows := rows + group.num_rows)
            for name, seen in codes.items():
                seen.update(_type_codes(name, group[name]))
            writer.write_table(group)
            limits.allow_bytes(stream.tell())
            progress.count(rows, plan.rows, "rows")
        if plan.shapes:
            writer.add_key_value_metadata({"geo": json.dumps(_geo(plan, codes))})
    limits.allow_bytes(stream.tell())
    return rows


def _groups(batches: Iterable[Any]) -> Iterator[Any]:
    held: list[Any] = []
    for batch in batches:
        held.append(pa.table(batch) if isinstance(batch, pa.RecordBatch) else batch)
        if sum(map(len, held)) >= _GROUP_ROWS or sum(t.nbytes for t in held) >= _GROUP_BYTES:
            yield pa.concat_tables(held)
            held = []
    if held:
        yield pa.concat_tables(held)


def _type_codes(name: str, column: Any) -> Iterator[int]:
    for head in filter(None, pc.unique(pc.binary_slice(column, 0, 5)).to_pylist()):
        code = int.from_bytes(head[1:], "little" if head[0] else "big")
        if code % 1000 not in _TYPES or (code % 1000 == 7 and _hides_curves(column, head)):
            message = f"column {name} holds curves or surfaces, which GeoParquet cannot"
            raise SourceError("query_failed", message, fix="convert them, as with ST_CurveToLine")
        yield code


def _hides_curves(column: Any, head: bytes) -> bool:
    """Whether a collection that starts so has a member of a kind that GeoParquet lacks."""
    try:
        parts = shapely.from_wkb([x for x in column.to_pylist() if x and x.startswith(head)])
        while len(parts := shapely.get_parts(parts[shapely.get_type_id(parts) >= 7])):
            if (shapely.get_type_id(parts) > 7).any():
                return True
    except (NotImplementedError, shapely.errors.ShapelyError):
        return True
    return False


def _geo(plan: QueryPlan, codes: dict[str, set[int]]) -> Json:
    columns = {}
    for name, shape in plan.shapes.items():
        types = [
            _TYPES[code % 1000] + (" Z" if code > 1000 else "") for code in sorted(codes[name])
        ]
        columns[name] = {
            "encoding": "WKB",
            "geometry_types": types if max(codes[name], default=0) < 2000 else [],  # M has no name
            "crs": shape.crs and shape.crs.to_json_dict(),  # null is unknown; absent would be CRS84
            "edges": "spherical" if shape.spherical else "planar",
        }
    return {"version": "1.1.0", "primary_column": next(iter(columns)), "columns": columns}
