"""Sort the files that a script opened into sources, helpers, intermediate files and outputs."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from oms_checks.authoring.intake import parts_of
from oms_checks.authoring.survey import Survey, survey
from oms_checks.core.errors import OmsError
from oms_checks.datasets.formats import (
    INDEXES,
    READABLE,
    Format,
    by_name,
    identify,
    is_named_data_folder,
)

MOST_OUTPUTS = 50
_TABLES = (Format.CSV, Format.SPREADSHEET, Format.JSON)
_DATA = {*READABLE, Format.RASTER, Format.SPREADSHEET}
_OTHER_DATA = re.compile(
    r"\.(zip|gz|kml|kmz|gml|gpx|tab|mif|pbf|osm|la[sz]|sqlite|db|duckdb|feather|arrow|rds|dbf|vrt"
    r"|img|jp2|graphml|npy|npz|pkl|pickle)$",
    re.IGNORECASE,
)
_BY_PRODUCTS = (
    *INDEXES,
    ".aux.xml",
    ".gfs",
    ".ovr",
    "-wal",
    "-shm",
    "-journal",
    ".pyc",
    ".rhistory",
)

Surveyed = dict[Path, list[Survey]]


@dataclass
class Roles:
    sources: Surveyed = field(default_factory=dict)
    helpers: list[Path] = field(default_factory=list)
    outputs: Surveyed = field(default_factory=dict)
    intermediates: list[Path] = field(default_factory=list)
    unreadable: dict[Path, str] = field(default_factory=dict)  # with the reason
    surplus: list[Path] = field(default_factory=list)  # the outputs beyond `MOST_OUTPUTS`


def is_data(path: Path) -> bool:
    return by_name(path.name) in _DATA or bool(_OTHER_DATA.search(path.name))


def whole_files(paths: Iterable[Path]) -> dict[Path, list[Path]]:
    """Each dataset once, with those of the paths that are parts of it."""
    kept = [path for path in dict.fromkeys(paths) if not path.name.lower().endswith(_BY_PRODUCTS)]
    shapefiles = (path.with_suffix(end) for path in kept for end in (".shp", ".SHP"))
    owners = [path for path in (*kept, *shapefiles) if path.is_file()]
    owner_of = {
        part: owner
        for owner in reversed(owners)
        for part in parts_of(owner, owner.name).values()
        if part != owner
    }
    grouped: dict[Path, list[Path]] = {}
    for path in kept:
        grouped.setdefault(owner_of.get(path, path), []).append(path)
    return grouped


def assign(read: Sequence[Path], written: Sequence[Path], read_back: set[Path]) -> Roles:
    """`written` is in the order of writing, and `read_back` has those that were then read."""
    roles = Roles()
    read = [path for path in map(dataset_of, read) if path not in written]
    for folder in filter(None, map(_dataset_folder, [*read, *written])):
        roles.unreadable[folder] = "we do not read this format"
    read = [path for path in read if path not in roles.unreadable]
    written = [path for path in written if not _dataset_folder(path)]
    for path in whole_files(read):
        is_input = is_data(path) or identify(path) in _DATA - {Format.CSV}
        found = _try_survey(path, roles.unreadable) if is_input else None
        if found is None or _is_settings(path, found):
            roles.helpers.append(path)
        else:
            roles.sources[path] = found
    made = whole_files(written)
    for number, (path, parts) in enumerate(made.items()):
        if read_back.intersection(parts) and _feeds_a_later_file(path, list(made)[number + 1 :]):
            roles.intermediates.append(path)
        elif (found := _try_survey(path, roles.unreadable)) is not None:
            roles.outputs[path] = found
    by_worth = sorted(roles.outputs, key=lambda path: not roles.outputs[path])
    roles.surplus = by_worth[MOST_OUTPUTS:]
    for path in roles.surplus:
        del roles.outputs[path]
    return roles


def dataset_of(path: Path) -> Path:
    """The file itself, or the folder such as `roads.gdb` that it is a part of."""
    return next(filter(is_named_data_folder, path.parents), path)


def _dataset_folder(path: Path) -> Path | None:
    return next((x for x in path.parents if x.suffix.lower() in (".gdb", ".zarr")), None)


def _try_survey(path: Path, unreadable: dict[Path, str]) -> list[Survey] | None:
    try:
        return survey(path)
    except OmsError as error:
        if identify(path) is Format.JSON:  # not every JSON file is a table
            return []
        unreadable[path] = str(error).removeprefix(f"{path.name}: ")
        return None


def _is_settings(path: Path, layers: list[Survey]) -> bool:
    return identify(path) is Format.JSON and not any(layer.rows > 1 for layer in layers)


def _feeds_a_later_file(path: Path, later: Sequence[Path]) -> bool:
    """A layer that is read back only to be drawn or summed up in a table is still a result."""
    kinds = {by_name(other.name) for other in later} & _DATA - {Format.JSON}
    return bool(kinds if by_name(path.name) in _TABLES else kinds.difference(_TABLES))
