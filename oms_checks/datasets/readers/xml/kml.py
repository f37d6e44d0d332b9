"""KML and KMZ: each folder of placemarks is a layer. No `NetworkLink` is followed.

Every `.kml` in a KMZ is read by itself. Given the archive, GDAL would leave out the placemarks of a
document that also has links.
"""

import io
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePath

from oms_checks.core.files import read_limited
from oms_checks.datasets.formats import Format, identify
from oms_checks.datasets.model import Dataset, Layer
from oms_checks.datasets.readers import gdal
from oms_checks.datasets.readers.archives import opened_archive
from oms_checks.datasets.readers.xml.xml_vetting import vet_xml


def read(path: Path) -> Dataset:
    if identify(path) is Format.KML:
        return Dataset(path.name, Format.KML, tuple(_layers(path, read_limited(path))))
    layers: dict[str, Layer] = {}
    with opened_archive(path) as archive:
        for name in archive.namelist():
            if name.lower().endswith(".kml") and not name.startswith("__MACOSX/"):
                for layer in _layers(PurePath(name), archive.read(name)):
                    label = f"{name}/{layer.name}" if layer.name in layers else layer.name
                    layers[label] = replace(layer, name=label)
    return Dataset(path.name, Format.KMZ, tuple(layers.values()))


def _layers(path: PurePath, content: bytes) -> list[Layer]:
    vet_xml(io.BytesIO(content))
    name = f"{gdal.plain_stem(path)}.kml"  # a layer with no name gets the file's
    return gdal.layers(partial(gdal.set_apart, {name: content}, name), keep_empty=False)
