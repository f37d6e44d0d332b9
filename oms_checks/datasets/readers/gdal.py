"""Layers that GDAL reads for us. On its own, this module reads FlatGeobuf.

GDAL is handed only files whose format we have already established, so it never follows a virtual
dataset to another file or host.
"""

import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyogrio import raw, read_info

from oms_checks.core.errors import DatasetUnreadable
from oms_checks.core.limits import BATCH_ROWS
from oms_checks.datasets import arrays
from oms_checks.datasets.formats import Format, companions
from oms_checks.datasets.model import Dataset, GeometryColumn, Layer
from oms_checks.datasets.readers import wkb

Opener = Callable[[], AbstractContextManager[str]]

_UNNAMED_GEOMETRY = "wkb_geometry"
_AUTOMATIC_IDS = ("fid", "ogc_fid", "objectid")
_UNDEFINED_CRS = ("undefined geographic srs", "undefined cartesian srs", "undefined srs")

# GDAL's remarks, such as that it drops M from a type's name, are not findings about the data.
warnings.filterwarnings("ignore", module="pyogrio")
warnings.filterwarnings("ignore", message=r"Measured \(M\) geometry types")


def read(path: Path) -> Dataset:
    return Dataset(path.name, Format.FLATGEOBUF, (layer(partial(spelt, path, ".fgb"), path.stem),))


@contextmanager
def spelt(path: Path, suffix: str) -> Iterator[str]:
    """A name by which GDAL opens `path`: a link, if the real one would be taken for a URI."""
    path = path.absolute()
    if path.suffix.lower() == suffix and not set(str(path)) & set("!;?\t\n{}"):
        yield str(path)
        return
    with tempfile.TemporaryDirectory(prefix="oms-link-") as folder:
        for end, part in {**companions(path), suffix: path}.items():
            Path(folder, f"data{end}").symlink_to(part)
        yield str(Path(folder, f"data{suffix}"))


def layer(opener: Opener, name: str, *, counted: bool = True, **options: Any) -> Layer:
    """One layer. If `counted`, reading fewer rows than its header states is an error."""
    with opener() as source:
        info = read_info(source, **options)
        fid = info["fid_column"]
        with _stream(source, return_fids=bool(fid), **options) as (_, reader):
            schema = reader.schema
    geometries: tuple[GeometryColumn, ...] = ()
    if info["geometry_type"]:
        crs = info["crs"]
        defined = crs and not any(word in crs[:60].lower() for word in _UNDEFINED_CRS)
        column = info["geometry_name"] or _UNNAMED_GEOMETRY
        geometries = (GeometryColumn(column, wkb.decode, crs if defined else None),)
    stated = info["features"] if counted else -1

    def batches(columns: Sequence[str]) -> Iterator[Any]:
        geometry = next((item.name for item in geometries if item.name in columns), None)
        rows = 0
        with opener() as source:
            wanted = {"columns": list(columns), "read_geometry": bool(geometry), **options}
            with _stream(source, return_fids=True, **wanted) as (_, reader):
                for records in reader:
                    rows += records.num_rows
                    yield _linear(records, geometry, source, options) if geometry else records
        if stated > 0 and rows != stated:
            raise DatasetUnreadable(f"its header states {stated:,} rows, but {rows:,} can be read")

    row_id = fid if fid and fid.lower() in _AUTOMATIC_IDS else None
    return Layer(name, batches, lambda: schema, geometries, row_id)


def _stream(source: str, **options: Any) -> Any:
    return raw.open_arrow(source, batch_size=BATCH_ROWS, use_pyarrow=True, **options)


def _linear(records: Any, geometry: str, source: str, options: dict[str, Any]) -> Any:
    """The batch with any curves drawn as line segments, which GDAL's other interface does."""
    if not wkb.is_nonlinear(arrays.plain(records.column(geometry))):
        return records
    fids = arrays.integers(records.column(0))
    encoded = raw.read(source, columns=[], fids=fids, **options)[2]
    position = records.schema.get_field_index(geometry)
    return records.set_column(position, geometry, pa.array(encoded, pa.large_binary()))
