"""What a dataset holds, as the `oms-dataset/v1` record."""

from oms_checks.core.errors import CrsUnresolved
from oms_checks.core.jsonable import jsonable
from oms_checks.core.records.sources import LayerFacts
from oms_checks.datasets.formats import Format
from oms_checks.datasets.location import crs
from oms_checks.datasets.measures import CENSUS, ROWS, GeometryCounts
from oms_checks.datasets.model import Dataset, Layer
from oms_checks.datasets.scanning import Scanner


async def describe(dataset: Dataset, scanner: Scanner) -> list[LayerFacts]:
    """One entry per layer. For a table, the entries about geometry are null."""
    if dataset.format is Format.RASTER:
        return [_raster(layer) for layer in dataset.layers]
    censuses = {
        layer: scanner.measure(layer, CENSUS) for layer in dataset.layers if layer.geometries
    }
    counts = {layer: scanner.measure(layer, ROWS) for layer in dataset.layers}
    described = []
    for layer in dataset.layers:
        facts: LayerFacts = {
            "name": layer.name,
            "kind": "vector" if layer.geometries else "table",
            "rows": await counts[layer],
            "crs": None,
            "invalid": None,
            "null": None,
            "empty": None,
            "columns": [{"name": item.name, "type": str(item.type)} for item in layer.schema],
        }
        if layer.geometries:
            _add_geometry(facts, layer, await censuses[layer])
        described.append(facts)
    return described


def _add_geometry(facts: LayerFacts, layer: Layer, census: GeometryCounts) -> None:
    try:
        system = crs.from_file(layer.geometry.crs)
        code, name = (crs.code(system) or "custom", system.name) if system else (None, None)
    except CrsUnresolved:
        code, name = "custom", "not known to PROJ"
    facts |= {
        "crs": code,
        "crs_name": name,
        "invalid": census.invalid.count,
        "null": census.null.count,
        "empty": census.empty.count,
        "unjudged": census.unjudged.count,
        "geometry_column": layer.geometry.name,
        "geometry_types": dict(sorted(census.types.items())),
        "edges": "spherical" if layer.geometry.spherical else "planar",
        "extent": jsonable(census.extent.box),
        "samples": jsonable(census.invalid.samples),
    }


def _raster(layer: Layer) -> LayerFacts:
    """Its `rows` are those of its grid. Values are as they are stored, before any scale."""
    from oms_checks.datasets.rasters.census import census

    raster, bands = layer.raster, []
    assert raster
    grid = raster.grid
    for band in raster.bands:
        found = census(raster, band)
        facts = {name: getattr(band, name) for name in ("name", "type", "scale", "offset")}
        facts |= {"nodata": band.nodata, "masked": band.has_mask, "cells_with_data": found.count}
        bands.append(facts | {"range": found.range})
    return {
        "name": layer.name,
        "kind": "raster",
        "rows": grid.height,
        "invalid": None,
        "null": None,
        "empty": None,
        "crs": (crs.code(grid.system) or "custom") if grid.system else None,
        "crs_name": grid.system.name if grid.system else None,
        "columns": [{"name": band.name, "type": band.type} for band in raster.bands],
        "size": [grid.width, grid.height],
        "cell_size": list(grid.cell),
        "transform": list(raster.stored_transform.to_gdal()),
        "extent": list(grid.box),
        "compression": raster.details["compression"],
        "overviews": raster.details["overviews"],
        "pixel_is_point": raster.details["pixel_is_point"],
        "bands": jsonable(bands),
    }
