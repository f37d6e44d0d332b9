"""Draw the curves in a column of Well-Known Binary as line segments, as GDAL does.

pyogrio does that only for a geometry that is itself a curve. So a collection is taken apart, and
put together again from its members.
"""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from oms_checks.core.scratch import held_folder
from oms_checks.datasets import arrays
from oms_checks.datasets.readers.geometry import wkb, wkb_pieces

_ANY_CRS = "EPSG:3857"  # it changes no coordinate, but pyogrio warns if there is none


def linearise(column: Any) -> Any:
    """Polyhedral surfaces, and whatever is malformed, stay as they are."""
    if not wkb.is_nonlinear(column):
        return column
    rows = [wkb_pieces.pieces(item) for item in column.to_pylist()]
    drawn = _drawn([piece for row in rows for piece in row if wkb_pieces.is_curve(piece)])
    return arrays.from_bytes(
        [
            b"".join(next(drawn) if wkb_pieces.is_curve(piece) else piece for piece in row)
            if row
            else original
            for row, original in zip(rows, column.to_pylist(), strict=True)
        ]
    )


def _drawn(curves: list[bytes]) -> Iterator[bytes]:
    """They go through a GeoPackage, since pyogrio offers no way to convert one geometry."""
    from oms_checks.datasets.readers.gdal import raw

    with held_folder("curves") as folder:
        path, table = folder / "curves.gpkg", pa.table({"shape": arrays.from_bytes(curves)})
        options = {"geometry_type": "Unknown", "crs": _ANY_CRS, "SPATIAL_INDEX": "NO"}
        raw.write_arrow(table, path, geometry_name="shape", **options)
        drawn = raw.read(path)[2]
    return (lines or wkb_pieces.MALFORMED for lines in drawn)
