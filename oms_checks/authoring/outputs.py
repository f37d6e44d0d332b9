"""The entry of `outputs` that a file calls for."""

from pathlib import Path

from oms_checks.authoring.survey import Survey, format_name, survey
from oms_checks.core.errors import DatasetUnreadable
from oms_checks.core.findings import Json
from oms_checks.datasets.formats import VECTOR, Format, by_name, identify, is_named_data_folder


def output_entry(file: Path, name: str, step: str) -> tuple[Json, Survey | None]:
    """A file that has not been built yet is known only by its suffix."""
    exists = file.is_file() or is_named_data_folder(file)
    kind, found = identify(file) if exists else by_name(name), None
    if exists and kind is not Format.SPREADSHEET:
        try:
            found = next(iter(survey(file)), None)
        except DatasetUnreadable:
            if kind is not Format.JSON:  # not every JSON file is a table
                raise
    entry: Json = {"path": name, "format": format_name(file), "generated_by": step}
    if found and found.is_spatial and not found.coordinates:
        if (system := found.crs_text) and system.startswith("EPSG:"):
            entry["format"] += f" ({system})"
        elif system:
            entry["crs"] = system
    elif found:
        entry |= {"kind": "table", "table": {"columns": found.columns}}
        if found.key:
            entry["table"]["key"] = found.key
    elif kind in (Format.CSV, Format.SPREADSHEET):
        entry["kind"] = "table"
    elif kind in (Format.DOCUMENT, Format.JSON):
        entry["kind"] = "document"
    return entry, found


def is_vector(entry: Json) -> bool:
    return (
        entry["format"].startswith("GeoParquet")
        or entry["format"].partition(" (")[0] in (kind.value for kind in VECTOR)
        or by_name(entry["path"]) in VECTOR
    )
