"""Layers that GDAL reads for us. On its own, this module reads FlatGeobuf.

GDAL is handed only files whose format we have already established, so it never follows a virtual
dataset to another file or host.
"""

import shutil
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path, PurePath
from typing import Any

from pyogrio import raw as raw
from pyogrio import read_info, set_gdal_config_options
from pyogrio.errors import DataLayerError, DataSourceError, GeometryError

from oms_checks.core.errors import DatasetUnreadable, UnsupportedFormat
from oms_checks.core.limits import BATCH_ROWS
from oms_checks.core.scratch import held_folder
from oms_checks.datasets import arrays
from oms_checks.datasets.formats import INDEXES, SIDECARS, Format, companions
from oms_checks.datasets.model import Dataset, GeometryColumn, Layer, stated_box
from oms_checks.datasets.readers.geometry import curves, wkb


@dataclass(frozen=True)
class GdalSource:
    name: str  # as GDAL knows the file
    options: dict[str, str] = field(default_factory=dict)  # for its driver


Opener = Callable[[], AbstractContextManager[GdalSource]]

_UNNAMED_GEOMETRY = "wkb_geometry"
_URI_MARKS = set("!;?\t\n{}")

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
    return Dataset(
        path.name, Format.FLATGEOBUF, (layer(partial(opening, path, ".fgb"), path.stem),)
    )


@contextmanager
def gdal_safe_path(path: Path, suffix: str) -> Iterator[str]:
    """A name by which GDAL opens `path`: a link, if the real one would be taken for a URI.

    Also if a pipe or a link stands where GDAL would look for a sidecar.
    """
    path = path.absolute()
    beside = (
        path.with_name(path.stem + x) for end in SIDECARS + INDEXES for x in (end, end.upper())
    )
    is_odd = any(x.is_symlink() or (x.exists() and not x.is_file()) for x in beside)
    if path.suffix.lower() == suffix and not (is_odd or set(str(path)) & _URI_MARKS):
        yield str(path)
        return
    with held_folder("link") as folder:
        for end, part in {**companions(path), suffix: path}.items():
            _link(folder / f"data{end}", part)
        yield str(Path(folder, f"data{suffix}"))


@contextmanager
def opening(path: Path, suffix: str, inside: str | None = None) -> Iterator[GdalSource]:
    """A file where it is; or what is `inside` it, if it is a zip archive."""
    with gdal_safe_path(path, suffix) as name:
        yield GdalSource(name if inside is None else f"/vsizip/{{{name}}}/{inside}")


@contextmanager
def set_apart(files: Mapping[str, Path | bytes], main: str) -> Iterator[GdalSource]:
    """`main` in a folder that has only these files, so that GDAL touches no other."""
    with held_folder("link") as folder:
        for name, content in files.items():
            (path := folder / name).parent.mkdir(exist_ok=True)
            if isinstance(content, bytes):
                path.write_bytes(content)
            else:
                _link(path, content.absolute())
        yield GdalSource(str(folder / main))


def _link(path: Path, original: Path) -> None:
    try:
        path.symlink_to(original)
    except OSError:  # Windows lets few users make links
        shutil.copyfile(original, path)


def plain_stem(path: PurePath) -> str:
    """The file's stem, without what pyogrio would take for part of a URI."""
    return "".join("_" if letter in _URI_MARKS else letter for letter in path.stem)


def knows_encoding(opener: Opener, **options: Any) -> bool:
    """Whether GDAL will turn a Shapefile's text into UTF-8."""
    with opener() as source, _unsupported_geometry():
        return bool(read_info(source.name, **options)["encoding"] == "UTF-8")


@contextmanager
def _unsupported_geometry() -> Iterator[None]:
    try:
        yield
    except GeometryError as error:
        raise UnsupportedFormat(f"pyogrio cannot read it: {error}") from error


def layers(
    opener: Opener, counts: Mapping[str, int] | None = None, *, keep_empty: bool = True
) -> list[Layer]:
    """Every layer of a file. `counts` has the rows that some of them are known to have."""
    found: list[Layer] = []
    for index in count():  # pyogrio's own list of layers takes no options for the driver
        try:
            with opener() as source, _unsupported_geometry():
                options = {"layer": index, "force_feature_count": True, **source.options}
                info = read_info(source.name, **options)
        except DataSourceError as error:  # which proves no fault: another reader may well manage
            raise UnsupportedFormat("GDAL cannot open it") from error
        except DataLayerError as error:
            if "could not be opened" not in str(error):
                raise
            break
        name = info["layer_name"]
        stated = max(info["features"], (counts or {}).get(name, 0))
        if stated or keep_empty:
            found.append(_layer(opener, name, info, stated, {"layer": index}))
    return found


def layer(opener: Opener, name: str, *, counted: bool = True, **options: Any) -> Layer:
    """The file's one layer. If `counted`, reading fewer rows than its header states is an error."""
    with opener() as source, _unsupported_geometry():
        info = read_info(source.name, **options)
    return _layer(opener, name, info, info["features"] if counted else -1, options)


def _layer(opener: Opener, name: str, info: Any, stated: int, options: dict[str, Any]) -> Layer:
    geometry = (info["geometry_name"] or _UNNAMED_GEOMETRY) if info["geometry_type"] else None
    with _stream(opener, **options) as reader:
        schema = reader.schema

    def batches(columns: Sequence[str]) -> Iterator[Any]:
        shapes = geometry in columns
        wanted = {"columns": list(columns), "read_geometry": shapes, **options}
        rows = 0
        with _stream(opener, return_fids=True, **wanted) as reader:
            for records in reader:
                rows += records.num_rows
                records.validate(full=True)  # GDAL passes on text that is not UTF-8
                yield _linear(records, geometry) if geometry and shapes else records
        if stated > 0 and rows != stated:
            raise DatasetUnreadable(f"{name} has {stated:,} rows, but {rows:,} can be read")

    header = stated_box(info["total_bounds"]), (str(info["geometry_type"]),)
    columns = (
        (GeometryColumn(geometry, wkb.decode, info["crs"], False, *header),) if geometry else ()
    )
    return Layer(name, batches, lambda: schema, columns)


@contextmanager
def _stream(opener: Opener, **options: Any) -> Iterator[Any]:
    options |= {"batch_size": BATCH_ROWS, "use_pyarrow": True}
    with opener() as source, raw.open_arrow(source.name, **source.options, **options) as opened:
        yield opened[1]


def _linear(records: Any, geometry: str) -> Any:
    """The batch with any curves drawn as line segments."""
    column = curves.linearise(arrays.plain(records.column(geometry)))
    return records.set_column(records.schema.get_field_index(geometry), geometry, column)
