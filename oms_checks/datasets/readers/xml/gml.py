"""GML, with the `.xsd` beside it that gives its columns their types.

GDAL is given the file in a folder of its own. It fetches no schema, follows no `xlink`, and neither
reads nor writes a `.gfs` beside the original.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from xml.etree import ElementTree

from pyogrio import get_gdal_data_path

from oms_checks.core.files import read_limited
from oms_checks.datasets.formats import Format, companions
from oms_checks.datasets.model import Dataset
from oms_checks.datasets.readers import gdal
from oms_checks.datasets.readers.xml.xml_vetting import vet_xml

_INCLUDE = re.compile(rb"(?i)<\s*([^\s<>]*:)?include\b")
_OPTIONS = {
    "DOWNLOAD_SCHEMA": "NO",
    "SKIP_RESOLVE_ELEMS": "ALL",
    "USE_SCHEMA_IMPORT": "NO",
    "WRITE_GFS": "NO",
}


def read(path: Path) -> Dataset:
    with path.open("rb") as stream:
        counts = vet_xml(stream)
    files: dict[str, Path | bytes] = {"data.gml": path, "registry.xml": _local_registry()}
    schema = companions(path).get(".xsd")
    if schema and not _INCLUDE.search(content := read_limited(schema)):  # GDAL would follow it
        files["data.xsd"] = content
    layers = gdal.layers(partial(_opened, files), counts)
    return Dataset(path.name, Format.GML, tuple(layers))


@contextmanager
def _opened(files: dict[str, Path | bytes]) -> Iterator[gdal.GdalSource]:
    with gdal.set_apart(files, "data.gml") as opened:
        registry = str(Path(opened.name).with_name("registry.xml"))
        yield gdal.GdalSource(opened.name, {**_OPTIONS, "REGISTRY": registry})


@cache
def _local_registry() -> bytes:
    """GDAL's list of well-known schemas, such as INSPIRE's, without those that it would fetch."""
    folder = Path(get_gdal_data_path() or "").absolute()
    if not (get_gdal_data_path() and (folder / "gml_registry.xml").is_file()):
        return b"<gml_registry/>"
    registry = ElementTree.fromstring((folder / "gml_registry.xml").read_bytes())
    for namespace in registry:
        for kind in list(namespace):
            if local := kind.get("gfsSchemaLocation"):
                kind.set("gfsSchemaLocation", str(folder / local))
            else:
                namespace.remove(kind)
    return bytes(ElementTree.tostring(registry))
