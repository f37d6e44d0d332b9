"""Layers that GDAL reads for us. On its own, this module reads FlatGeobuf.

GDAL is handed only files whose format we have already established, so it never follows a virtual
dataset to another file or host.
"""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from pyogrio import raw, read_info, set_gdal_config_options
from pyogrio.errors import GeometryError

from oms_checks.core.errors import DatasetUnreadable, UnsupportedFormat
from oms_checks.core.limits import BATCH_ROWS
from oms_checks.core.scratch import held_folder
from oms_checks.datasets import arrays
from oms_checks.datasets.formats import INDEXES, SIDECARS, Format, companions
from oms_checks.datasets.model import Dataset, GeometryColumn, Layer, stated_box
from oms_checks.datasets.readers import wkb

Opener = Callable[[], AbstractContextManager[str]]

_UNNAMED_GEOMETRY = "wkb_geometry"

# GDAL's remarks, such as that it drops M from a type's name, are not findings about the data.
warnings.filterwarnings("ignore", module="pyogrio")
warnings.filterwarnings("ignore", message=r"Measured \(M\) geometry types")
# In GDAL 3.12, FlatGeobuf's own Arrow reader writes corrupt offsets for a row without a geometry.
set_gdal_config_options({"OGR_FLATGEOBUF_STREAM_BASE_IMPL": "YES"})


def read(path: Path) -> Dataset:
    with path.open("rb") as stream:
        # GDAL searches a file's text, up to its first NUL, for a virtual dataset to follow.
        if stream.read(12)[11:] != b"\0":
            raise DatasetUnreadable("its header is not that of a FlatGeobuf file")
    return Dataset(path.name, Format.FLATGEOBUF, (layer(partial(spelt, path, ".fgb"), path.stem),))


@contextmanager
def spelt(path: Path, suffix: str) -> Iterator[str]:
    """A name by which GDAL opens `path`: a link, if the real one would be taken for a URI.

    Also if a pipe or a link stands where GDAL would look for a sidecar.
    """
    path = path.absolute()
    beside = (
        path.with_name(path.stem + x) for end in SIDECARS + INDEXES for x in (end, end.upper())
    )
    is_odd = any(x.is_symlink() or (x.exists() and not x.is_file()) for x in beside)
    if path.suffix.lower() == suffix and not (is_odd or set(str(path)) & set("!;?\t\n{}")):
        yield str(path)
        return
    with held_folder("link") as folder:
        for end, part in {**companions(path), suffix: path}.items():
            Path(folder, f"data{end}").symlink_to(part)
        yield str(Path(folder, f"data{suffix}"))


def knows_encoding(opener: Opener, **options: Any) -> bool:
    """Whether GDAL will turn a Shapefile's text into UTF-8."""
    with opener() as source, _unsupported_geometry():
        return bool(read_info(source, **options)["encoding"] == "UTF-8")


@contextmanager
def _unsupported_geometry() -> Iterator[None]:
    try:
        yield
    except GeometryError as error:
        raise UnsupportedFormat(f"pyogrio cannot read it: {error}") from error


def layer(opener: Opener, name: str, *, counted: bool = True, **options: Any) -> Layer:
    """The file's one layer, or the one that `options` choose. They are pyogrio's and the driver's.

    If `counted`, reading fewer rows than its header states is an error.
    """
    with opener() as source:
        with _unsupported_geometry():
            info = read_info(source, **options)
        with _stream(source, **options) as (_, reader):
            schema = reader.schema
    geometry = (info["geometry_name"] or _UNNAMED_GEOMETRY) if info["geometry_type"] else None
    stated = info["features"] if counted else -1

    def batches(columns: Sequence[str]) -> Iterator[Any]:
        shapes = geometry in columns
        wanted = {"columns": list(columns), "read_geometry": shapes, **options}
        rows = 0
        with opener() as source, _stream(source, return_fids=True, **wanted) as (_, reader):
            for records in reader:
                rows += records.num_rows
                records.validate(full=True)  # GDAL passes on text that is not UTF-8
                yield _linear(records, geometry, source) if geometry and shapes else records
        if stated > 0 and rows != stated:
            raise DatasetUnreadable(f"its header states {stated:,} rows, but {rows:,} can be read")

    header = stated_box(info["total_bounds"]), (str(info["geometry_type"]),)
    columns = (
        (GeometryColumn(geometry, wkb.decode, info["crs"], False, *header),) if geometry else ()
    )
    return Layer(name, batches, lambda: schema, columns)


def linearised(source: str, fids: Any, **options: Any) -> Any:
    """The WKB of these features, with any curves drawn as line segments."""
    try:
        return arrays.from_bytes(raw.read(source, columns=[], fids=fids, **options)[2].tolist())
    except GeometryError as error:
        raise UnsupportedFormat(f"pyogrio cannot read its curves: {error}") from error


def _stream(source: str, **options: Any) -> Any:
    return raw.open_arrow(source, batch_size=BATCH_ROWS, use_pyarrow=True, **options)


def _linear(records: Any, geometry: str, source: str) -> Any:
    """The batch with any curves drawn as line segments."""
    column = arrays.plain(records.column(geometry))
    if not wkb.is_nonlinear(column):
        return records
    column = linearised(source, arrays.integers(records.column(0)))
    return records.set_column(records.schema.get_field_index(geometry), geometry, column)
