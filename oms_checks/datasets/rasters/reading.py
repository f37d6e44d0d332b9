"""Open a GeoTIFF, an ASCII grid or a NetCDF file, so that GDAL reads nothing but that file.

GDAL follows paths that a file or its neighbours name. So it gets one driver, and a folder that
holds only links to the file and its sidecars.
"""

import re
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from affine import Affine
from rasterio.enums import MaskFlags

from oms_checks.core import limits
from oms_checks.core.errors import DatasetUnreadable, LimitExceeded, UnsupportedFormat
from oms_checks.core.scratch import held_folder
from oms_checks.datasets.arrays import Floats, Mask
from oms_checks.datasets.formats import HDF5, TIFF, companions, raster_format
from oms_checks.datasets.location import crs
from oms_checks.datasets.rasters.grid import Grid, Window
from oms_checks.datasets.readers import naming_errors

_DRIVERS = {"GeoTIFF": ("GTiff", ".tif"), "ASCII grid": ("AAIGrid", ".asc")}
_DRIVERS["NetCDF"] = ("netCDF", ".nc")

warnings.filterwarnings("ignore", category=rasterio.errors.NotGeoreferencedWarning)
rasterio.env.set_gdal_config("GDAL_CACHEMAX", limits.RASTER_CACHE_BYTES)


@dataclass(frozen=True)
class Band:
    number: int  # from 1
    name: str
    type: str
    nodata: float | None
    scale: float
    offset: float
    has_mask: bool  # a mask or an alpha band, and not a nodata value
    is_colour: bool


@dataclass(frozen=True, eq=False)
class Raster:
    """One that is stored south-up is turned north-up, in its `grid` and as it is read."""

    path: Path
    name: str  # for messages
    variable: str | None  # of a NetCDF file that has several
    grid: Grid
    stored_transform: Affine
    bands: tuple[Band, ...]
    block: tuple[int, int]
    details: Mapping[str, Any]
    _own: threading.local = field(default_factory=threading.local)

    @property
    def is_placed(self) -> bool:
        return not self.stored_transform.is_identity

    @cached_property
    def format(self) -> str:
        return raster_format(self.path)

    def stored(self, band: Band, window: Window) -> tuple[Any, Mask | None]:
        """The values of a window inside the grid as the file has them, and where there is none."""
        is_flipped = self.grid.transform != self.stored_transform
        row = self.grid.height - window.row - window.height if is_flipped else window.row
        part = rasterio.windows.Window(window.column, row, window.width, window.height)
        with _naming_errors(self.name, self.format), rasterio.Env():
            if not hasattr(self._own, "file"):  # GDAL needs one for each thread
                self._own.file = open_with_rasterio(self.path, self.variable, companions(self.path))
            values = self._own.file.read(band.number, window=part)
            if band.has_mask:
                absent = self._own.file.read_masks(band.number, window=part) == 0
            else:
                absent = _is_nodata(values, band.nodata)
        step = -1 if is_flipped else 1
        return values[::step], None if absent is None else absent[::step]

    def read(
        self, band: Band, window: Window, *, masked: bool = True, scaled: bool = True
    ) -> Floats:
        """NaN where there is no data, as beyond the grid."""
        inside = window.overlap(self.grid.whole)
        found = np.empty(window.shape) if inside == window else np.full(window.shape, np.nan)
        if inside.size:
            part = found[inside.slices_in(window)]
            part[:], absent = self.stored(band, inside)
            if masked and absent is not None:
                part[absent] = np.nan
        is_scaled = scaled and (band.scale, band.offset) != (1, 0)
        return found * band.scale + band.offset if is_scaled else found


def _is_nodata(values: Any, nodata: float | None) -> Mask | None:
    if nodata is None or np.isnan(nodata):
        return None
    if 1e30 < abs(nodata) < np.inf:  # the type's limit, which tools write with too few digits
        return np.asarray(np.abs(values / np.float64(nodata) - 1) < 1e-6)
    return np.asarray(values == nodata)


@contextmanager
def _naming_errors(name: str, kind: str) -> Iterator[None]:
    with naming_errors(name, kind):
        try:
            yield
        except rasterio.errors.RasterioError as error:
            cause = re.sub(r"\S*data\.(tif|asc|nc)[:,]? ?", "", str(error.__cause__ or error))
            raise ValueError(f"it is cut short or corrupt ({cause})") from error


def open_with_rasterio(path: Path, variable: str | None, sidecars: Mapping[str, Path]) -> Any:
    driver, suffix = _DRIVERS[raster_format(path)]
    _refuse_links_out(path, sidecars)
    with held_folder("link") as folder, rasterio.Env():
        (link := folder / f"data{suffix}").symlink_to(path.absolute())
        for end, sidecar in sidecars.items():
            name = {".xml": f"{link.name}.aux.xml", ".msk": f"{link.name}.msk"}.get(end)
            (folder / (name or f"data{end}")).symlink_to(sidecar.absolute())
        file = rasterio.open(f'NETCDF:"{link}":{variable}' if variable else link, driver=driver)
        if any(name.upper() == "OVERVIEW_FILE" for name in file.tags(ns="OVERVIEWS")):
            fix = "write it again with its overviews inside it"
            raise UnsupportedFormat("it names another file for its overviews", fix=fix)
        _ = file.mask_flag_enums, file.scales  # while the sidecars are there
        return file


def _refuse_links_out(path: Path, sidecars: Mapping[str, Path]) -> None:
    if ".msk" in sidecars and not _starts_with(sidecars[".msk"], TIFF):
        raise DatasetUnreadable("its .msk file is not a TIFF")
    if not _starts_with(path, HDF5):
        return
    import h5py

    with h5py.File(path, locking=False) as file:

        def leads_out(name: str, link: Any) -> bool | None:
            item = file[name] if isinstance(link, h5py.HardLink) else None
            is_elsewhere = isinstance(item, h5py.Dataset) and (item.external or item.is_virtual)
            return True if is_elsewhere or isinstance(link, h5py.ExternalLink) else None

        if file.visititems_links(leads_out):
            raise UnsupportedFormat("it keeps data in other files", fix="write it as one file")


def _starts_with(path: Path, magic: bytes | tuple[bytes, ...]) -> bool:
    with path.open("rb") as stream:
        return stream.read(8).startswith(magic)


def open_rasters(path: Path, name: str) -> list[Raster]:
    """The file's one raster, or one for each variable of a NetCDF file."""
    with _naming_errors(name, raster_format(path)):
        sidecars = companions(path)
        file = open_with_rasterio(path, None, sidecars)
        if file.count:
            return [_raster(file, path, name, None)]
        variables = [item.rpartition(":")[2] for item in file.subdatasets[: limits.VARIABLES]]
        if not (grids := [x for x in variables if not x.endswith(("_bnds", "_bounds"))]):
            raise UnsupportedFormat("it holds no grid")
        return [
            _raster(open_with_rasterio(path, item, sidecars), path, name, item) for item in grids
        ]


def _raster(file: Any, path: Path, name: str, variable: str | None) -> Raster:
    _require_bounded(file, path.stat().st_size)
    transform = stored = file.transform
    if stored.is_degenerate or not np.isfinite(tuple(stored)).all():
        raise DatasetUnreadable("its cells have no size")
    if stored.e > 0 and not (stored.b or stored.d or stored.is_identity):
        transform = stored @ Affine(1, 0, 0, 0, -1, file.height)
    system = crs.from_file(file.crs and file.crs.to_wkt(version="WKT2_2019"))
    grid = Grid(system and crs.with_shift(system), transform, file.height, file.width)
    details = {
        "compression": file.compression and file.compression.value,
        "overviews": file.overviews(1),
        "pixel_is_point": file.tags().get("AREA_OR_POINT") == "Point",
    }
    return Raster(path, name, variable, grid, stored, _bands(file), file.block_shapes[0], details)


def _require_bounded(file: Any, size: int) -> None:
    if any(kind.startswith("complex") for kind in file.dtypes):
        raise UnsupportedFormat("its cells are complex numbers")
    values, (rows, columns) = file.width * file.height * file.count, file.block_shapes[0]
    most = min(
        max(limits.RASTER_VALUES_IN_ANY_FILE, limits.RASTER_RATIO * size), limits.RASTER_VALUES
    )
    if values > most or rows * columns * file.count > limits.RASTER_VALUES_IN_ANY_FILE:
        message = f"its header claims {file.width:,} by {file.height:,} cells, in {size:,} bytes"
        raise LimitExceeded(message, fix="check the file; or cut it to the study area, in tiles")


def _bands(file: Any) -> tuple[Band, ...]:
    names = file.descriptions
    is_named = all(names) and len(set(names)) == len(names)
    facts = zip(
        file.indexes, names, file.dtypes, file.nodatavals, file.scales, file.offsets,
        file.mask_flag_enums, file.colorinterp, strict=True,
    )  # fmt: skip
    colours = ("red", "green", "blue", "alpha")
    return tuple(
        Band(
            number,
            name if is_named else f"band_{number}",
            kind,
            nodata,
            scale,
            offset,
            MaskFlags.per_dataset in flags,
            colour.name in colours,
        )
        for number, name, kind, nodata, scale, offset, flags, colour in facts
    )


def contradictions(raster: Raster) -> Iterator[str]:
    """What a sidecar says that the file itself says otherwise. Programs differ on which wins."""
    sidecars = companions(raster.path)
    if not sidecars:
        return
    with _naming_errors(raster.name, raster.format):
        own = open_with_rasterio(raster.path, raster.variable, {})
        for end, sidecar in sidecars.items():
            other = open_with_rasterio(raster.path, raster.variable, {end: sidecar})
            transform = other.transform
            if end in (".tfw", ".tifw", ".wld"):
                with suppress(ValueError):  # GDAL ignores one that it cannot read, too
                    a, d, b, e, x, y = np.loadtxt(sidecar, max_rows=6).ravel()
                    transform = Affine(a, b, x, d, e, y) @ Affine.translation(-0.5, -0.5)
            grids = [Grid(None, item, own.height, own.width) for item in (own.transform, transform)]
            facts = {
                "place": not own.transform.is_identity
                and grids[0].place_of(grids[1]) != grids[0].whole,
                "CRS": own.crs and own.crs != other.crs,
                "nodata value": own.nodata is not None and str(own.nodata) != str(other.nodata),
                "scale": set(own.scales) != {1} and own.scales != other.scales,
            }
            yield from (f"{sidecar.name} gives another {x}" for x in facts if facts[x])
