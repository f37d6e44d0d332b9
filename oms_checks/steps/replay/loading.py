"""Read a layer into a table, in the scan that the other checks share."""

from collections.abc import Awaitable
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Any, Self

import pyarrow as pa
from pyproj import CRS

from oms_checks.core.errors import CrsUnresolved, LimitExceeded
from oms_checks.core.limits import STEP_ROWS
from oms_checks.datasets import arrays
from oms_checks.datasets.expressions.database import widen_numbers
from oms_checks.datasets.model import Batch
from oms_checks.datasets.readers.geometry import wkb
from oms_checks.datasets.scanning import Measure
from oms_checks.project import addresses
from oms_checks.project.addresses import Address
from oms_checks.project.folder import Project
from oms_checks.steps.replay.shapes import Packed, ShapeStore, pack
from oms_checks.steps.replay.spool import Spool
from oms_checks.steps.replay.table import Column, Geometry, Table, Trail

_HELD_VALUES = 5_000_000  # of one layer; one with more is kept on disk


@dataclass
class Contents:
    """A layer's batches. Adding one moves its shapes into the store."""

    size: int = 0
    chunks: list[dict[str, Any]] = field(default_factory=list)
    packed: Packed | None = None
    store: ShapeStore = field(default_factory=ShapeStore)
    spool: Spool | None = None

    def __add__(self, batch: Self) -> Self:
        self.size += batch.size
        if self.size <= STEP_ROWS:
            self.chunks += batch.chunks
            if batch.packed:
                self.store.add(batch.packed)
            if not self.spool and self.size * len(self.chunks[0]) > _HELD_VALUES:
                self.spool = Spool()
            if self.spool:
                self.spool.add(self.chunks)
                self.chunks = []
        return self


def _contents(batch: Batch) -> Contents:
    packed = None
    if batch.layer.geometries:
        column = batch.layer.geometry
        is_wkb = getattr(column.decode, "__wrapped__", None) is wkb.decode
        packed = pack(batch.geometry, batch.column(column.name) if is_wkb else None)
    names = _names(batch.layer)
    return Contents(len(batch), [{name: _cells(batch.column(name)) for name in names}], packed)


def _cells(column: pa.Array) -> pa.Array:
    """Long binary values, such as photographs, are only ever compared, so a digest will do."""
    if not arrays.is_binary(column.type):
        return widen_numbers(column)
    blobs = column.to_pylist()
    short = [x if x is None or len(x) <= 1024 else sha256(x).digest() for x in blobs]
    return widen_numbers(arrays.from_bytes(short))


def _names(layer: Any) -> list[str]:
    """A repeated name means no one column."""
    names: list[str] = layer.columns
    return names if len(set(names)) == len(names) else [n for n in names if names.count(n) == 1]


def request(project: Project, address: Address) -> Awaitable[Contents]:
    layer = address.layer
    measure = Measure(_contents, Contents(), (), tuple(_names(layer)), bool(layer.geometries))
    return project.scanner.measure(layer, measure)


def read_now(address: Address) -> Contents:
    layer = address.layer
    batches = layer.batches(_names(layer), geometry=bool(layer.geometries))
    return sum(map(_contents, batches), Contents())


def table_of(address: Address, contents: Contents, key: str | None = None) -> Table:
    if contents.size > STEP_ROWS:
        message = f"{address} has {contents.size:,} rows, and replay takes {STEP_ROWS:,}"
        raise LimitExceeded(message, fix="split the analysis into parts")
    layer, columns = address.layer, {}
    spooled = contents.spool.columns() if contents.spool else {}
    for name in _names(layer):
        parts = [chunk.pop(name) for chunk in contents.chunks]
        parts = parts or [_cells(pa.nulls(0, layer.schema.field(name).type))]
        array = spooled[name] if spooled else pa.concat_arrays(parts)
        columns[name] = Column(array, Trail(source=f"{address.key}.{name}"))
    geometry = None
    if layer.geometries:
        trail = Trail(source=f"{address.key}.geometry")
        geometry = Geometry(contents.store.open(), _system(address), trail)
    spelt = key and layer.spelling(key)
    rows = Trail(source=address.key)
    return Table(contents.size, columns, geometry, rows, (spelt,) if spelt else ())


def _system(address: Address) -> CRS | None:
    try:
        system = address.crs
    except CrsUnresolved:
        return None
    return system if system.geodetic_crs else None


def load_table(project: Project, address: Address, contents: Contents | None = None) -> Table:
    """Each layer is made into a table once."""
    tables: dict[Any, Table] = project.memory(load_table)
    source = project.document.sources.get(address.key)
    if address.layer not in tables and (raster := address.layer.raster):
        from oms_checks.steps.replay.rasters.cells import Cells

        grid = replace(raster.grid, system=_system(address))
        is_source = source and address.path == addresses.source_file(project, address.key)
        stated = source.described("nodata") if source and is_source else None
        gaps = (float(stated),) if isinstance(stated, int | float) else ()
        tables[address.layer] = Cells.of(raster, grid, Trail(source=address.key), gaps).as_table()
    elif address.layer not in tables:
        key = source.key if source else None
        tables[address.layer] = table_of(address, contents or read_now(address), key)
    return tables[address.layer]
