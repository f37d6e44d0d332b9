"""What a data file says about itself: its layers, rows, columns, key, CRS and extent."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from oms_checks.core.encodings import Encoding
from oms_checks.core.errors import ColumnUnusable, CrsUnresolved, UnsupportedFormat
from oms_checks.core.text import IDENTIFIER
from oms_checks.datasets import keyed
from oms_checks.datasets.cell_types import summary_rows
from oms_checks.datasets.formats import READABLE, Format, by_name, identify, raster_format
from oms_checks.datasets.location import crs
from oms_checks.datasets.measures import CENSUS, ROWS, Box
from oms_checks.datasets.model import Layer
from oms_checks.datasets.points import as_points
from oms_checks.datasets.readers import open_dataset
from oms_checks.datasets.scanning import Scanner

_AXES = (  # the names of x and of y, likeliest first; both have the same prefix
    (
        r"(\w+_|decimal)?(?:lon|long|lng|longitude|länge|longitud)",
        r"(\w+_|decimal)?(?:lat|latitude|breite|latitud)",
    ),
    (r"(\w+_)?(?:x|east|easting)(?:_?coord\w*)?", r"(\w+_)?(?:y|north|northing)(?:_?coord\w*)?"),
)
_LIKE_A_KEY = re.compile(r"(?i).*(id|key|code|fips|iata|nr|no|number)|id_.*")


@dataclass(frozen=True)
class Survey:
    layer: str | None  # if the file has several
    rows: int
    columns: list[str]
    key: str | None
    is_spatial: bool = False
    system: Any = None  # a pyproj CRS
    box: Box | None = None
    coordinates: tuple[str, str] | None = None  # the columns of a table that hold x and y
    invalid: int = 0
    unplaced: int = 0  # rows with no geometry, or an empty one
    cells: tuple[int, int] | None = None  # a raster's width and height; its columns are its bands
    across_180: bool = False  # then the box's east side is above 180
    encoding: Encoding | None = None
    totals: int = 0  # rows of a table that its first column labels as a sum of others

    @property
    def crs_text(self) -> str | None:
        if not self.system:
            return None
        return str(crs.code(self.system) or self.system.to_wkt()).replace("OGC:CRS84", "EPSG:4326")

    @property
    def looks_like_degrees(self) -> bool:
        if not (self.coordinates and self.box):
            return False
        is_latitude = re.fullmatch(_AXES[0][1], self.coordinates[1], re.IGNORECASE)
        x_fits = self.across_180 or max(map(abs, self.box[::2])) <= 180
        return bool(is_latitude) and x_fits and max(map(abs, self.box[1::2])) <= 90


def format_name(path: Path) -> str:
    kind = identify(path) if path.is_file() or path.is_dir() else by_name(path.name)
    if kind is Format.RASTER and path.is_file():
        return raster_format(path)
    is_parquet = kind in (Format.PARQUET, Format.PARQUET_PARTS) and path.exists()
    if is_parquet and open_dataset(path).layers[0].geometries:
        return f"Geo{kind.value}"
    return kind.value if kind in READABLE else path.suffix[1:].upper() or "file"


def survey(
    path: Path, coordinates: tuple[str, str] | None = None, encoding: str | None = None
) -> list[Survey]:
    """Each layer, those with geometry first. Empty for a file that holds no rows that we read."""
    kind = identify(path)
    if kind is Format.RASTER:
        return _survey_rasters(path)
    if kind not in (*READABLE, Format.SPREADSHEET) and by_name(path.name) not in READABLE:
        return []
    try:
        dataset = open_dataset(path, path.name, encoding)
    except UnsupportedFormat:
        return []
    filled = [x for x in dataset.layers if kind is not Format.SPREADSHEET or x.header]
    layers, scanner = sorted(filled, key=lambda layer: not layer.geometries), Scanner()
    found = scanner.gather(
        [_survey_layer(scanner, layer, len(layers) > 1, coordinates) for layer in layers]
    )
    if kind is Format.SPREADSHEET:  # a sheet with one line is a title or a note
        found = [item for item in found if item.rows] or found
    return [replace(item, encoding=dataset.encoding) for item in found]


def _survey_rasters(path: Path) -> list[Survey]:
    from oms_checks.datasets.rasters.reading import open_rasters

    surveys = []
    for raster in open_rasters(path, path.name):
        grid, bands = raster.grid, [band.name for band in raster.bands]
        box, cells = grid.box, (grid.width, grid.height)
        surveys.append(Survey(raster.variable, 0, bands, None, True, grid.system, box, cells=cells))
    return surveys


async def _survey_layer(
    scanner: Scanner, layer: Layer, is_named: bool, coordinates: tuple[str, str] | None
) -> Survey:
    columns = [name for name in layer.columns if name != layer.row_id]
    candidates = [n for n in columns if IDENTIFIER.fullmatch(n) and _LIKE_A_KEY.fullmatch(n)][:8]
    keys = {
        name: scanner.measure(layer, keyed.keys(name))
        for name in candidates
        if columns.count(name) == 1
    }
    census = scanner.measure(layer, CENSUS) if layer.geometries else None
    is_labelled = not census and columns and columns.count(columns[0]) == 1
    totals = scanner.measure(layer, summary_rows(columns[0])) if is_labelled else None
    rows = await scanner.measure(layer, ROWS)
    unique = [name for name, pending in keys.items() if 0 < (await pending).distinct == rows]
    plain = (layer.name if is_named else None, rows, columns, next(iter(unique), None))
    if not census:
        table = Survey(*plain, totals=(await totals).count if totals else 0)
        return _with_coordinates(layer, table, coordinates)
    found, system = await census, None
    with suppress(CrsUnresolved):
        system = crs.from_file(layer.geometry.crs)
    faults = found.invalid.count, found.null.count + found.empty.count
    whole = Survey(*plain, True, system and crs.horizontal(system), found.extent.box, None, *faults)
    return _fit_across_antimeridian(whole, layer) if system and system.is_geographic else whole


def _with_coordinates(layer: Layer, table: Survey, given: tuple[str, str] | None) -> Survey:
    if given and all(map(layer.spelling, given)):
        return _with_points(layer, table, given)

    def by_prefix(pattern: str) -> dict[str, str]:
        matches = (re.fullmatch(pattern, name, re.IGNORECASE) for name in layer.columns)
        return {(match[1] or "").lower(): match[0] for match in matches if match}

    for x_pattern, y_pattern in _AXES:
        xs, ys = by_prefix(x_pattern), by_prefix(y_pattern)
        for prefix in (prefix for prefix in xs if prefix in ys):
            with suppress(ColumnUnusable):
                return _with_points(layer, table, (xs[prefix], ys[prefix]))
    return table


def _with_points(layer: Layer, table: Survey, pair: tuple[str, str]) -> Survey:
    points = as_points(layer, *pair)
    batches = points.batches(geometry=True)
    xy = np.concatenate([np.empty((0, 2)), *(shapely.get_coordinates(b.geometry) for b in batches)])
    if not len(xy):
        raise ColumnUnusable(f"no row has both {pair[0]} and {pair[1]}")
    box: Any = (*xy.min(0).tolist(), *xy.max(0).tolist())
    table = replace(
        table, is_spatial=True, box=box, coordinates=pair, unplaced=table.rows - len(xy)
    )
    return _fit_across_antimeridian(table, points) if table.looks_like_degrees else table


def _fit_across_antimeridian(found: Survey, layer: Layer) -> Survey:
    """Places on both sides of 180° get the box across it, not the one around the world."""
    if not (found.box and -180 <= found.box[0] < -90 and 90 < found.box[2] <= 180):
        return found
    west, east = 360.0, 0.0
    for batch in layer.batches(geometry=True):
        x = shapely.get_coordinates(batch.geometry)[:, 0] % 360
        west, east = np.nanmin(x, initial=west), np.nanmax(x, initial=east)
    if not 90 < west < east < 270:
        return found
    return replace(
        found, box=(float(west), found.box[1], float(east), found.box[3]), across_180=True
    )
