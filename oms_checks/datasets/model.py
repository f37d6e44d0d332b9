"""What every reader gives: layers that stream batches. Checks never see a file format."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import shapely

from oms_checks.core import progress
from oms_checks.core.encodings import Encoding
from oms_checks.core.errors import ColumnMissing, ColumnUnusable, GeometryColumnMissing
from oms_checks.core.findings import Json
from oms_checks.core.text import listing, spelling
from oms_checks.datasets import arrays
from oms_checks.datasets.arrays import Mask, Objects
from oms_checks.datasets.formats import Format

if TYPE_CHECKING:
    from oms_checks.datasets.rasters.reading import Raster


@dataclass(frozen=True)
class Shapes:
    """Decoded geometries. A row is None when it is null, or malformed: then `broken` says why."""

    geometries: Objects
    broken: dict[int, str] = field(default_factory=dict)

    # Not a cached_property: before Python 3.12, all threads would queue for its one lock.
    _valid: list[Mask] = field(default_factory=list, init=False)

    @property
    def valid(self) -> Mask:
        """On the plane. A null geometry is not valid."""
        if not self._valid:
            self._valid.append(np.asarray(shapely.is_valid(self.geometries)))
        return self._valid[0]


@dataclass(frozen=True)
class GeometryColumn:
    name: str
    decode: Callable[[Any], Shapes]
    crs: Any = None  # its definition as the file gives it; `crs.from_file` resolves it
    spherical: bool = False  # edges are great circles, not straight lines
    box: tuple[float, ...] | None = None  # what the header states: west, south, east, north
    types: tuple[str, ...] = ()  # and the geometry types; none for "any"


def stated_box(numbers: object) -> tuple[float, ...] | None:
    """A header's box of four numbers, or of six or eight with heights, if it is one."""
    if not isinstance(numbers, list | tuple) or len(numbers) not in (4, 6, 8):
        return None
    box = (*numbers[:2], *numbers[len(numbers) // 2 :][:2])
    return box if all(isinstance(n, int | float) and n == n for n in box) and any(box) else None


@dataclass(frozen=True, eq=False)
class Layer:
    """One table of a dataset. Making one reads no rows."""

    name: str
    read: Callable[[Sequence[str]], Iterator[Any]]  # record batches with at least these columns
    read_schema: Callable[[], Any]  # may take a pass over a text file, so it is not called early
    geometries: tuple[GeometryColumn, ...] = ()  # the primary one first
    row_id: str | None = None  # a column that the writer numbers by itself
    read_header: Callable[[], Sequence[str]] | None = None
    file_bytes: int = 0
    raster: "Raster | None" = None  # if its one feature is the outline of this raster
    dates_as_text: tuple[str, ...] = ()  # columns that are declared as dates, and stored as text

    @cached_property
    def schema(self) -> Any:
        """The Arrow schema of the columns other than geometry."""
        names = {column.name for column in self.geometries}
        return pa.schema([item for item in self.read_schema() if item.name not in names])

    @property
    def columns(self) -> list[str]:
        return list(self.schema.names)

    @cached_property
    def header(self) -> list[str]:
        """The column names, without a pass over the rows. In JSON, those of the first batch."""
        return list(self.read_header()) if self.read_header else self.columns

    def spelling(self, name: str) -> str | None:
        """The column of that name. Letter case counts only where two columns differ by it."""
        return spelling(name, self.columns)

    @property
    def geometry(self) -> GeometryColumn:
        if not self.geometries:
            raise GeometryColumnMissing(f"{self.name} has no geometry column")
        return self.geometries[0]

    def read_column(self, name: str) -> Any:
        """All the values of a column at once."""
        chunks = [batch.column(name) for batch in self.batches([name])]
        return pa.concat_arrays(chunks) if chunks else pa.nulls(0)

    def read_geometry(self) -> Objects:
        chunks = [batch.geometry for batch in self.batches(geometry=True)]
        return np.concatenate(chunks or [np.empty(0, object)])

    def count_rows(self) -> int:
        return sum(map(len, self.batches()))

    def batches(self, columns: Sequence[str] = (), *, geometry: bool = False) -> Iterator["Batch"]:
        wanted = [
            *(self.spelling(name) or name for name in columns),
            *(column.name for column in self.geometries if geometry),
        ]
        start = 0
        for records in self.read(list(dict.fromkeys(wanted))):
            if records.num_rows:
                yield Batch(self, start, records)
                start += records.num_rows
                progress.tell(f"reading {self.name}: {start:,} rows")


class Batch:
    """Consecutive rows of a layer. Geometry is decoded once, when it is first asked for."""

    def __init__(self, layer: Layer, start: int, records: Any) -> None:
        self.layer, self.start, self.records = layer, start, records
        self.decoded: dict[str, Shapes] = {}

    def __len__(self) -> int:
        return int(self.records.num_rows)

    def column(self, name: str) -> Any:
        schema = self.records.schema
        is_exact = schema.get_field_index(name) >= 0  # much quicker, among hundreds of columns
        return arrays.plain(
            self.records.column(name if is_exact else spelling(name, schema.names) or name)
        )

    def shapes(self, column: GeometryColumn | None = None) -> Shapes:
        column = column or self.layer.geometry
        if column.name not in self.decoded:
            self.decoded[column.name] = column.decode(self.column(column.name))
        return self.decoded[column.name]

    @property
    def geometry(self) -> Objects:
        return self.shapes().geometries

    def sample(self, row: int, reason: str, **more: object) -> Json:
        """An offending row, numbered from 0 within its layer."""
        return {"layer": self.layer.name, "row": self.start + int(row), "reason": reason, **more}


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    format: Format
    layers: tuple[Layer, ...]
    members: Json = field(default_factory=dict)  # what the file holds beside its rows
    unread: Json = field(default_factory=dict)  # a checksum for each part that we cannot read
    encoding: Encoding = Encoding("utf-8")  # noqa: RUF009 - it is frozen

    @property
    def vector_layers(self) -> list[Layer]:
        """The layers with geometry. There is at least one, or this raises."""
        found = [layer for layer in self.layers if layer.geometries]
        if not found:
            raise GeometryColumnMissing(f"{self.name} has no geometry column")
        return found

    def layer_with(self, *columns: str) -> Layer:
        """The first layer that has all these columns, vector layers before tables."""
        ordered = sorted(self.layers, key=lambda layer: not layer.geometries)
        for layer in ordered:
            if twice := [name for name in columns if layer.columns.count(name) > 1]:
                message = f"{self.name} has more than one column called {twice[0]!r}"
                raise ColumnUnusable(message, fix="give each column its own name")
            if all(map(layer.spelling, columns)):
                return layer
        known = ordered[0].columns
        absent = [name for name in columns if not spelling(name, known)]
        raise ColumnMissing(
            f"{self.name} has no column {listing(map(repr, absent))}",
            fix=f"name one of its columns: {listing(known, most=12) or 'it has none'}",
        )
