"""Which layer a source, an output or a claim means. It reads only headers, so plans may use it."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

from oms_checks.core.errors import CrsUnresolved, OmsError
from oms_checks.core.paths import normalise
from oms_checks.core.text import spelling
from oms_checks.datasets.formats import Format
from oms_checks.project.folder import SOURCE_FOLDER, Project, remembered
from oms_checks.project.outputs import OutputKind, outputs_of_kind, outputs_shown_as

if TYPE_CHECKING:
    from pyproj import CRS

    from oms_checks.datasets.model import Layer

GEOMETRY_FAMILIES = ("point", "line", "polygon")  # by dimension
Part = tuple[str, str]  # a file of the project, and a layer in it


@dataclass(frozen=True)
class Address:
    key: str  # of the source or output
    path: str
    layer: "Layer"
    columns: tuple[str, ...]
    declared_crs: Any = None
    alone: bool = True  # the only layer of its file

    def __str__(self) -> str:
        return self.path if self.alone else f"layer {self.layer.name} of {self.path}"

    @property
    def is_vector(self) -> bool:
        return bool(self.layer.geometries)

    @property
    def is_raster(self) -> bool:
        """Then its layer has the raster's outline, and its columns are the bands."""
        return self.layer.raster is not None

    def has(self, *names: str | None) -> bool:
        return all(name and spelling(name, self.columns) for name in names)

    @cached_property
    def crs(self) -> "CRS":
        """The layer's own CRS or, if it has none, the one declared for it."""
        from oms_checks.datasets.location import crs

        if system := crs.from_file(self.layer.geometry.crs):
            return crs.with_shift(system)
        if not self.declared_crs:
            raise CrsUnresolved(f"{self} has no CRS", fix="write it with one, or declare it")
        return crs.from_text(self.declared_crs)[0]

    @property
    def family(self) -> int | None:
        """0 for points, 1 for lines and 2 for polygons: by the header, or else the first row."""
        stated = " ".join(self.layer.geometry.types).lower()
        found = [n for n, word in enumerate(GEOMETRY_FAMILIES) if word in stated]
        if len(found) == 1:
            return found[0]
        import shapely

        with suppress(OmsError, StopIteration):
            return int(shapely.get_dimensions(next(self.layer.batches(geometry=True)).geometry[0]))
        return None

    @cached_property
    def is_placed(self) -> bool:
        """Whether it has geometry in a CRS that is tied to the Earth."""
        with suppress(OmsError):
            return self.is_vector and self.crs.geodetic_crs is not None
        return False


def layers_of(project: Project, key: str, path: str, declared_crs: Any = None) -> list[Address]:
    """A sheet with nothing in it is left out."""
    project.data_path(path)
    dataset = project.dataset(path)
    layers = [x for x in dataset.layers if dataset.format is not Format.SPREADSHEET or x.header]
    return [Address(key, path, x, tuple(x.header), declared_crs, len(layers) == 1) for x in layers]


def _layers(project: Project, key: str, path: str, declared_crs: Any) -> list[Address]:
    """Also empty for a file that cannot be read, which other checks report."""
    with suppress(OmsError, OSError):
        return layers_of(project, key, path, declared_crs)
    return []


def source_file(project: Project, key: str) -> str | None:
    """The pinned file or, without a pin, the one that `access.file.name` seems to mean."""
    source = project.document.sources[key]
    # A name such as `data` may be that of any folder, so only one among the sources counts.
    guesses = [
        name
        for name in source.unpinned_paths
        if project.is_file(name) or normalise(name).startswith(f"{SOURCE_FOLDER}/")
    ]
    paths = [source.local_path or "", *guesses]
    return next(map(normalise, filter(project.is_data, paths)), None)


@remembered
def source_layers(project: Project, key: str) -> list[Address]:
    """The layer that a source means; or, if that cannot be told, all that it might."""
    source, path = project.document.sources[key], source_file(project, key)
    layers = _layers(project, key, path, source.described("crs")) if path else []
    return _meant(project, key, [_with_points(item, *source.axes) for item in layers])


def _meant(project: Project, key: str, layers: list[Address]) -> list[Address]:
    source, path = project.document.sources[key], source_file(project, key)
    stated = map(source.stated, ("layer_name", "variable", "table_name"))
    for name in filter(None, [*stated, key, PurePosixPath(path or "").stem]):
        if named := [item for item in layers if item.layer.name.lower() == str(name).lower()]:
            return named
    return [item for item in layers if item.is_vector] or layers


def _with_points(address: Address, x: object = None, y: object = None) -> Address:
    if address.is_vector or not (isinstance(x, str) and isinstance(y, str) and address.has(x, y)):
        return address
    from oms_checks.datasets.points import as_points

    return replace(address, layer=as_points(address.layer, x, y))


def source_layer(project: Project, key: str | None) -> Address | None:
    layers = source_layers(project, key) if key in project.document.sources else []
    return layers[0] if len(layers) == 1 else None


def source_key(project: Project, address: Address) -> str | None:
    """The column that identifies a source's rows, if `schema.key` names one that it has."""
    key = project.document.sources[address.key].key
    return key if address.has(key) else None


@remembered
def output_layers(project: Project) -> list[Address]:
    """Every layer of every output that holds rows.

    Workbooks are left out: one that is made to be read has totals and notes among its rows.
    """
    outputs = outputs_of_kind(project, OutputKind.VECTOR, OutputKind.TABLE).items()
    layers = (a for key, x in outputs for a in _layers(project, key, str(x.path), x.declared_crs))
    return [a for a in layers if project.dataset(a.path).format is not Format.SPREADSHEET]


def rasters_of(project: Project, key: str, path: str, declared_crs: Any = None) -> list[Address]:
    """Empty for a file that cannot be read, which other checks report."""
    with suppress(OmsError, OSError):
        layers = project.rasters(path).layers
        bands = [tuple(band.name for band in x.raster.bands) for x in layers if x.raster]
        pairs = zip(layers, bands, strict=True)
        return [Address(key, path, *pair, declared_crs, len(layers) == 1) for pair in pairs]
    return []


def raster_file(project: Project, key: str) -> str | None:
    path = source_file(project, key)
    return path if path and project.is_raster(path) else None


def source_rasters(project: Project, key: str) -> list[Address]:
    """The raster that a source means; or, if that cannot be told, all that it might."""
    path = raster_file(project, key) if key in project.document.sources else None
    declared = path and project.document.sources[key].described("crs")
    return _meant(project, key, rasters_of(project, key, path, declared)) if path else []


def source_raster(project: Project, key: str) -> Address | None:
    rasters = source_rasters(project, key)
    return rasters[0] if len(rasters) == 1 else None


def source_data(project: Project, key: str) -> Address | None:
    """A source's layer, table or raster."""
    return source_layer(project, key) or source_raster(project, key)


@remembered
def output_rasters(project: Project) -> list[Address]:
    outputs = outputs_of_kind(project, OutputKind.RASTER).items()
    return [a for key, x in outputs for a in rasters_of(project, key, str(x.path), x.declared_crs)]


def output_data(project: Project) -> list[Address]:
    """Every layer, table and raster of every output."""
    return [*output_layers(project), *output_rasters(project)]


def layer_at(layers: list[Address], path: str, name: str) -> Address:
    """The one of these layers that a planned check's arguments name."""
    return next(item for item in layers if (item.path, item.layer.name) == (path, name))


def primary_outputs(project: Project) -> list[str]:
    """The output that each `primary_result` map layer shows."""
    layers = project.document.presentation.map.layers
    primary = (layer.source or "" for layer in layers if layer.semantic_role == "primary_result")
    shown = (outputs_shown_as(project, source) for source in primary)
    return list(dict.fromkeys(keys[0] for keys in shown if keys))


def claim_layers(project: Project, columns: tuple[str, ...]) -> tuple[list[Address], bool]:
    """The layers that a claim about these columns may mean, and whether that is certain."""
    everything, primary = output_layers(project), primary_outputs(project)
    layers = [item for item in everything if item.has(*columns)]
    if columns and len(layers) == 1:
        return layers, True
    if not columns:
        layers = [item for item in layers if item.is_vector] or layers
    if chosen := [item for item in layers if item.key in primary]:
        return chosen, not columns and len(chosen) == 1
    return (layers if columns or not primary else []), False
