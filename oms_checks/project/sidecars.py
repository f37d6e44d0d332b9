"""Hold the sidecars of a pinned Shapefile, GML file or raster to what they were."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from oms_checks.core.digests import parse_digest
from oms_checks.core.errors import OmsError
from oms_checks.core.paths import normalise
from oms_checks.manifest.sources import Pin
from oms_checks.project import records
from oms_checks.project.folder import Project, remembered


@dataclass(frozen=True)
class Sidecars:
    """Each is known by its suffix, such as `.dbf`."""

    present: dict[str, str]  # with its name in the project
    changed: dict[str, str]  # with the digest that it should have; it may be missing
    unpinned: list[str]


def sidecars_of(project: Project, pin: Pin) -> Sidecars:
    """One that the pin leaves out is held to the first run that used the pinned file."""
    path = normalise(pin.path or ".")
    beside = project.parts(path)[1:] if project.is_file(path) else []
    present = {PurePosixPath(name).suffix.lower(): name for name in beside}
    pinned = {f".{end.lstrip('.').lower()}": parse_digest(x) for end, x in pin.sidecars.items()}
    earlier = {} if all(map(pinned.get, present)) else _first_record(project, path)
    changed = {
        end: digest
        for end in sorted({*present, *pinned})
        if (digest := pinned.get(end) or earlier.get(present.get(end, "")))
        and (end not in present or project.digest(present[end]) != digest)
    }
    return Sidecars(present, changed, sorted(set(present) - set(pinned)))


@remembered
def _first_record(project: Project, path: str) -> dict[str, str | None]:
    """The digests of the inputs in the first run record that has this file as it is now."""
    names = project.files(records.RUNS_FOLDER)
    for name in sorted(names, key=lambda name: name.removesuffix(".json")):  # run-1 before run-1-2
        with suppress(OmsError):
            listed = records.listed_inputs(records.read_record(project, name))
            if listed.get(path) == project.digest(path):
                return listed
    return {}
