"""The data files below a folder, as Arrow views that DuckDB can scan again and again."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from oms_checks.connectors.model import Clock, table_record
from oms_checks.core.errors import DatasetUnreadable, OmsError
from oms_checks.core.records.sources import DiscoveredTable
from oms_checks.datasets import arrays
from oms_checks.datasets.formats import READABLE, Format, by_name
from oms_checks.datasets.location import crs
from oms_checks.datasets.model import Batch, GeometryColumn, Layer
from oms_checks.datasets.readers.geometry import wkb
from oms_checks.project.folder import Folder

MOST_FILES = 500
_NAMES_ITS_GEOMETRY = (Format.PARQUET, Format.GEOPACKAGE)


class LayerView:
    """One layer. DuckDB keeps only the text of an error in a scan, so it is also kept here."""

    def __init__(self, layer: Layer, kind: Format, clock: Clock) -> None:
        self.layer, self.clock = layer, clock
        self.error: OmsError | None = None
        taken = {name.lower() for name in layer.columns}
        usual = next(name for name in ("geom", "geometry", "(geometry)") if name not in taken)
        self.shapes = {
            c.name if kind in _NAMES_ITS_GEOMETRY else usual: c for c in layer.geometries
        }
        self.schema = pa.schema(
            [
                *(pa.field(f.name, _duckdb_type(f.type)) for f in layer.schema),
                *(_geometry_field(name, column) for name, column in self.shapes.items()),
            ]
        )

    def __arrow_c_schema__(self) -> Any:
        return self.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> Any:
        return pa.RecordBatchReader.from_batches(self.schema, self._batches()).__arrow_c_stream__()

    def _batches(self) -> Iterator[Any]:
        try:
            for batch in self.layer.batches(self.layer.columns, geometry=True):
                self.clock.left()
                values = [batch.column(name) for name in self.layer.columns]
                values += [_as_wkb(batch, column) for column in self.shapes.values()]
                yield pa.RecordBatch.from_arrays(values, schema=self.schema)
        except OmsError as error:
            self.error = error
            raise

    def record(self, name: str) -> DiscoveredTable:
        rows, kinds = 0, set[str]()
        for batch in self.layer.batches(geometry=True):
            self.clock.left()
            if not rows and self.shapes:
                kinds = {shape.geom_type for shape in batch.geometry if shape is not None}
            rows += len(batch)
        system = crs.from_file(self.layer.geometry.crs) if self.shapes else None
        kind = "Geometry" if len(kinds) > 1 else next(iter(kinds), None)
        return table_record(
            None, name, "file", next(iter(self.shapes), None), srid(system), kind, rows
        )


def _duckdb_type(kind: Any) -> Any:
    """DuckDB has no decimals of over 38 digits."""
    return pa.string() if pa.types.is_decimal256(kind) else arrays.plain(pa.nulls(0, kind)).type


def srid(system: Any) -> int | None:
    number = (system and crs.code(system)) or ""
    number = number.replace("OGC:CRS84", "4326").removeprefix("EPSG:")
    return int(number) if number.isdigit() else None


def _geometry_field(name: str, column: GeometryColumn) -> Any:
    system = crs.from_file(column.crs)
    options = json.dumps({"crs": system.to_json_dict()} if system else {})
    tags = {"ARROW:extension:name": "geoarrow.wkb", "ARROW:extension:metadata": options}
    return pa.field(name, pa.large_binary(), metadata=tags)


def _as_wkb(batch: Batch, column: GeometryColumn) -> Any:
    if getattr(column.decode, "__wrapped__", None) is wkb.decode:
        return batch.column(column.name)
    shapes = batch.shapes(column)
    for row, reason in shapes.broken.items():
        raise DatasetUnreadable(f"row {batch.start + row} of {batch.layer.name} has a {reason}")
    return wkb.encode(shapes.geometries, flavor="iso")


class Files:
    def __init__(self, root: Path, clock: Clock) -> None:
        self.folder, self.clock = Folder(root), clock
        self.names = [
            name
            for name in self.folder.files(".")
            if (by_name(name) in READABLE or name.lower().endswith(".zip"))
            and not any(part.startswith(".") for part in name.split("/"))
        ]

    def views(self, file: str) -> dict[str, LayerView]:
        """A file's name stands for its first layer, and `file:layer` for any of several."""
        dataset = self.folder.dataset(file)
        layers = sorted(dataset.layers, key=lambda layer: not layer.geometries)
        views = [LayerView(layer, dataset.format, self.clock) for layer in layers]
        return {file: views[0], **{f"{file}:{view.layer.name}": view for view in views}}

    def named(self, names: set[str]) -> list[str]:
        """The files that a query's names could mean. As in DuckDB, letter case need not match."""
        wanted = {form for name in names for form in (name, name.rpartition(":")[0])}
        loose = {name.lower() for name in wanted.difference(self.names)}
        return [name for name in self.names if name in wanted or name.lower() in loose]

    def size(self, file: str) -> int:
        return sum(self.folder.file(part).stat().st_size for part in self.folder.parts(file))

    def listed(self) -> tuple[list[DiscoveredTable], list[str]]:
        tables, notes = [], []
        for file in self.names[:MOST_FILES]:
            try:
                first, *layers = self.views(file).items()
                tables += [view.record(name) for name, view in (first, *layers[1:])]
            except OmsError as error:
                self.clock.left()
                notes.append(f"Left out: {error}")
        if more := self.names[MOST_FILES:]:
            notes.append(f"{len(more):,} more files are not listed. A query can still name them.")
        return tables, notes
