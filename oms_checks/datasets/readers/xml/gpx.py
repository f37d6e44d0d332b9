"""GPX: its waypoints, routes and tracks, and the points of the last two, are layers."""

from functools import partial
from pathlib import Path

from oms_checks.datasets.formats import Format
from oms_checks.datasets.model import Dataset
from oms_checks.datasets.readers import gdal
from oms_checks.datasets.readers.xml.xml_vetting import vet_xml


def read(path: Path) -> Dataset:
    with path.open("rb") as stream:
        vet_xml(stream)
    layers = gdal.layers(partial(gdal.set_apart, {"data.gpx": path}, "data.gpx"), keep_empty=False)
    return Dataset(path.name, Format.GPX, tuple(layers))
