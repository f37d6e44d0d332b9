"""Gather the columns that a rule names, those that we compute from the geometry included."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import shapely
from pyproj import CRS

from oms_checks.core.errors import ColumnMissing
from oms_checks.core.text import listing
from oms_checks.datasets import arrays
from oms_checks.datasets.location import earth
from oms_checks.datasets.measures import Summed
from oms_checks.datasets.model import Batch
from oms_checks.datasets.scanning import Measure, Scanner
from oms_checks.project.addresses import Address

ROW, TYPE = "_row", "_geometry_type"
SIZES = {"_length_m": 1, "_area_m2": 2}
COMPUTED = (ROW, TYPE, *SIZES)


@dataclass(frozen=True)
class Collected(Summed):
    chunks: tuple[Any, ...] = ()  # an Arrow array for each batch


def own_names(address: Address) -> list[str]:
    """The columns as GeoPandas would list them: no row id, and the geometry last."""
    layer = address.layer
    names = [name for name in layer.columns if name != layer.row_id]
    return [*names, "geometry"] if layer.geometries and "geometry" not in names else names


async def gather(scanner: Scanner, address: Address, names: Sequence[str]) -> Any:
    """An Arrow table of these columns. `geometry` is offered as WKT."""
    asked = {name: scanner.measure(address.layer, _measure(address, name)) for name in names}
    columns = {}
    for name, pending in asked.items():
        columns[name] = pa.chunked_array((await pending).chunks or [pa.nulls(0)])
        if address.layer.spelling(name) in address.layer.dates_as_text:
            columns[name] = _as_dates(columns[name])
    return pa.table(columns)


def _as_dates(cells: Any) -> Any:
    """As GeoPandas reads them. With a value among them that is no date, they all stay text."""
    import pandas as pd

    texts = cells.to_pandas()
    if not arrays.is_text(cells.type) or not texts.dropna().str.match(r"\d{4}-\d\d-\d\d").all():
        return cells
    has_zone = bool(texts.str.contains(r":\d\d(?:\.\d+)?(?:Z|[+-][\d:]+)$", na=False).any())
    try:
        return pa.array(pd.to_datetime(texts, format="ISO8601", utc=has_zone))
    except ValueError:
        return cells


def _measure(address: Address, name: str) -> Measure[Collected]:
    if own := address.layer.spelling(name):
        return Measure(_stored, Collected(), (own,), (own,))
    if name == ROW:
        return Measure(_row_numbers, Collected())
    if address.is_vector and name in (*COMPUTED, "geometry", address.layer.geometry.name):
        system = address.crs.srs if name in SIZES else None
        return Measure(_computed, Collected(), (name, system), geometry=True)
    offered = [*own_names(address), *(COMPUTED if address.is_vector else [ROW])]
    raise ColumnMissing(
        f"{address} has no column {name!r}", fix=f"name one of {listing(offered, most=20)}"
    )


def _stored(batch: Batch, name: str) -> Collected:
    cells = batch.column(name)
    is_decimal = pa.types.is_decimal(cells.type)  # which pandas would hold as objects
    return Collected((cells.cast(pa.float64()) if is_decimal else cells,))


def _row_numbers(batch: Batch) -> Collected:
    return Collected((arrays.from_numpy(np.arange(len(batch)) + batch.start),))


def _computed(batch: Batch, name: str, system: str | None) -> Collected:
    shapes = batch.geometry
    if system:
        sizes = earth.size(shapes, CRS(system), SIZES[name])
        cells = arrays.from_numpy(np.where(shapely.is_missing(shapes), np.nan, sizes))
    elif name == TYPE:
        cells = arrays.from_texts([None if item is None else item.geom_type for item in shapes])
    else:
        cells = arrays.from_texts(shapely.to_wkt(shapes).tolist())
    return Collected((cells,))
