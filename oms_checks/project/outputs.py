"""What kind of thing each output is, from its declaration and the start of its file."""

import re
from enum import Enum

from oms_checks.core.errors import OmsError
from oms_checks.core.paths import normalise
from oms_checks.datasets.formats import VECTOR, Format, by_name, is_named_data_folder
from oms_checks.manifest.processing import Output
from oms_checks.project.folder import Project

_VECTOR_WORDS = re.compile(
    r"\W*(geo\s?(parquet|json|package)|gpkg|flat\s?geobuf|fgb|(esri |zipped )?shape\s?file)\b",
    re.IGNORECASE,
)
_UNREAD_WORDS = re.compile(r"raster|point cloud|topojson|esri json", re.IGNORECASE)
_SIBLING = re.compile(r"_(geojson|parquet|gpkg|geoparquet|fgb|csv|pmtiles|json)$")


class OutputKind(Enum):
    VECTOR = "vector"
    TABLE = "table"
    RASTER = "raster"
    DOCUMENT = "document"
    UNSUPPORTED = "unsupported"  # a point cloud, a folder: maybe geodata, but not read


def kind_of(project: Project, output: Output) -> OutputKind:
    """`kind` wins. A file that is declared or named as vector data is held to that."""
    if output.kind in ("table", "document"):
        return OutputKind(output.kind)
    path = output.path or ""
    if project.is_folder(path) and is_named_data_folder(project.path(path)):
        return OutputKind.VECTOR if _may_have_geometry(project, path) else OutputKind.UNSUPPORTED
    if project.is_folder(path):
        return OutputKind.UNSUPPORTED
    if project.is_raster(path):
        return OutputKind.RASTER
    named = by_name(path)
    found = project.format_of(path) or named
    words = output.format or ""
    declared = bool(_VECTOR_WORDS.match(words))
    if _UNREAD_WORDS.search(words) and not declared and found not in (*VECTOR, Format.DOCUMENT):
        return OutputKind.UNSUPPORTED
    if found in VECTOR or named in VECTOR:
        return OutputKind.VECTOR
    if Format.PARQUET in (found, named):
        claimed = declared or output.kind or (output.declared_crs and "table" not in words.lower())
        is_vector = claimed or _may_have_geometry(project, path)
        return OutputKind.VECTOR if is_vector else OutputKind.TABLE
    if found is Format.UNKNOWN and (project.is_file(path) or not declared):
        return OutputKind.UNSUPPORTED
    if declared:
        return OutputKind.VECTOR
    if output.kind and found is not Format.DOCUMENT:
        return OutputKind.UNSUPPORTED
    return OutputKind.TABLE if found in (Format.CSV, Format.SPREADSHEET) else OutputKind.DOCUMENT


def outputs_of_kind(project: Project, *kinds: OutputKind) -> dict[str, Output]:
    """The outputs that have a path and are of one of these kinds."""
    outputs = project.document.outputs.items()
    return {key: item for key, item in outputs if item.path and kind_of(project, item) in kinds}


def output_at(project: Project, path: object) -> str | None:
    """The key of the output that has this path."""
    for key, output in project.document.outputs.items():
        if output.path and isinstance(path, str) and normalise(output.path) == normalise(path):
            return key
    return None


def outputs_shown_as(project: Project, source: str) -> list[str]:
    """The outputs that a map layer's `source` means: that key, or its siblings in other formats."""
    stem = _SIBLING.sub("", source)
    keys = [key for key in project.document.outputs if _SIBLING.sub("", key) == stem]
    return sorted(keys, key=lambda key: key != source)


def _may_have_geometry(project: Project, path: str) -> bool:
    """Reads only headers. An unreadable file is left for the geodata checks."""
    try:
        return any(layer.geometries for layer in project.dataset(path).layers)
    except OmsError:
        return True
