"""Which checks a script without a manifest is held to, and which of their findings count.

A check is listed only if it says something about the data or the answer. Those that compare a file
with the manifest are not, since we wrote the manifest from the files. Nobody has said what the
script should do, so a fault in its results is at most a warning. What the sources already had,
or an honest script may well produce, is a note.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from oms_checks.authoring.survey import Survey
from oms_checks.checks.registry import Target, all_checks
from oms_checks.checks.rerun import hazards
from oms_checks.core.findings import Place
from oms_checks.core.records.fields import drop_empty
from oms_checks.core.records.reports import CheckRecord, OutputChecked, VerifyReport
from oms_checks.core.status import Status
from oms_checks.core.text import listing
from oms_checks.execution.watcher.events import Events
from oms_checks.project.folder import Project
from oms_checks.verify import verification
from oms_checks.verify.plan import PlannedCheck, plan
from oms_checks.verify.report import check_record
from oms_checks.verify.runner import CheckResult

CHECKS = (
    "differential",
    "geodata.coordinates_plausible",
    "geodata.geometry_all_valid",
    "geodata.header_matches_data",
    "geodata.network_costs_possible",
    "geodata.raster_fits_source",
    "geodata.raster_sound",
    "tables.readable",
)
_OFTEN_MEANT = ("table_summary_row",)
_REPORTED_ELSEWHERE = (
    "output_unchecked",
    "empty_dataset",
    "nothing_to_recompute",
    "unsupported_format",
)
_INHERITED_FROM_SOURCE = {  # the finding in a source that accounts for the same in a result
    "crosses_antimeridian": "crosses_antimeridian",
    "dataset_crs_missing": "raster_unplaced",
    "non_finite_coordinates": "non_finite_coordinates",
    "outside_area_of_use": "outside_area_of_use",
    "raster_all_nodata": "raster_all_nodata",
}
_JUDGED_BY_SOURCES = (  # these say nothing if a source is itself misplaced, or has no known place
    "far_from_sources",
    "crs_mislabelled",
    "wrong_zone_suspected",
)
_LIKELY_HAZARDS = {  # what explanation finds in a result, and the hazards that are its likely cause
    "unit_contradicted": (
        *("measured_in_degrees", "measured_in_distorting_crs", "unit_mistaken"),
        *("route_without_weight", "cell_size_ignored"),
    ),
    "buffer_distorted": ("measured_in_degrees", "measured_in_distorting_crs"),
    "not_the_nearest": ("measured_in_degrees",),
    "values_on_other_rows": ("values_out_of_order", "index_misaligned"),
    "nodata_in_values": ("nodata_used_as_data", "missing_code_in_statistic"),
    "scale_not_applied": ("scale_ignored",),
    "rows_repeated": ("duplicate_rows_kept",),
    "total_inflated": ("split_amounts_added", "repeated_rows_added"),
    "not_shared_by_size": ("split_amounts_added",),
}


@dataclass
class Examination:
    findings: list[CheckRecord] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    outputs_checked: list[OutputChecked] = field(default_factory=list)


def examine(
    project: Project, sources: list[Survey], outputs: dict[str, list[Survey]]
) -> Examination:
    """`outputs` has the layers of each file, by its name in the project."""
    entries = [entry for entry in plan(project) if entry.is_named(CHECKS)]
    report = verification.run_entries(project, entries, verification.Options(), totals=False)
    troubled = [check for check in report["checks"] if check["status"] != Status.PASSED]
    in_sources = [check for check in troubled if check.get("args", {}).get("source")]
    examined = Examination(outputs_checked=report["outputs_checked"])
    for check in troubled:
        path, text = check.get("args", {}).get("path"), check["message"]
        layers = outputs.get(str(path), [])
        if path and path not in text:
            text = f"in {path}, {text}"
        if check["code"] in _REPORTED_ELSEWHERE:
            continue
        if check["code"] == "search_cut_short":
            examined.notes.append(text)
        elif check["status"] == Status.NOT_TESTABLE:
            examined.notes.append(f"{check['check']} could not be run: {text}")
        elif check in in_sources or check["code"] in _OFTEN_MEANT:
            examined.notes.append(text)
        elif excuse := _innocent_explanation(check, in_sources, sources, layers):
            examined.notes.append(f"{text}; {excuse}")
        elif check["code"] == "invalid_geometry" and _has_source_shapes(report, str(path)):
            examined.notes.append(f"{text}; they are a source's shapes, in another CRS or format")
        else:
            examined.findings.append(_as_finding(check))
    examined.findings += [*_without_crs(sources, outputs), *_without_rows(outputs)]
    return examined


def hazards_seen(project: Project, events: Events) -> Iterator[CheckRecord]:
    """The findings of `rerun.no_hazard_seen`, from the one run that there was."""
    entry = PlannedCheck(all_checks()[hazards.NAME], Target())
    for outcome in hazards.hazard_findings(project, events)[0]:
        result = CheckResult(entry, outcome)
        yield _as_finding(check_record(result, project.manifest.name, project.redactor))


def merge_effects_into_causes(findings: list[CheckRecord]) -> tuple[list[CheckRecord], list[str]]:
    """One mistake is one finding, at the script's line. What it did to a result becomes a note."""
    seen = {item["code"] for item in findings if item["check"] == hazards.NAME}

    def is_echo(finding: CheckRecord) -> bool:
        own = finding.get("data", {}).get("suspicions", [])
        return bool(own) and all(seen & {*_LIKELY_HAZARDS.get(item["code"], ())} for item in own)

    return [x for x in findings if not is_echo(x)], [x["message"] for x in findings if is_echo(x)]


def _as_finding(check: CheckRecord) -> CheckRecord:
    """Without what points into a manifest that the user does not have."""
    where = [place for place in check.get("where", []) if "key" not in place]
    return drop_empty(check | {"status": Status.WARNING.value, "where": where, "next": ""}, "next")


def _innocent_explanation(
    check: CheckRecord, in_sources: list[CheckRecord], sources: list[Survey], layers: list[Survey]
) -> str | None:
    code = check["code"]
    if code == "invalid_geometry" and any(layer.invalid for layer in layers):
        return "a source has invalid ones too" if any(x.invalid for x in sources) else None
    if code in ("invalid_geometry", "empty_geometry"):
        if any(layer.unplaced for layer in sources):
            return "a source has such rows too"
        is_joined = code == "invalid_geometry" and not all(x.is_spatial for x in sources)
        return "a join with a table can leave those" if is_joined else None
    if any(other["code"] == _INHERITED_FROM_SOURCE.get(code) for other in in_sources):
        return "the same is true of a source"
    is_misplaced = any(other["check"] == check["check"] for other in in_sources)
    if code in _JUDGED_BY_SOURCES and is_misplaced:
        return "but a source may be misplaced"
    return None


def _has_source_shapes(report: VerifyReport, path: str) -> bool:
    """Reprojecting alone can make a ring that nearly touched itself cross itself."""
    parts = (x for item in report["outputs_checked"] if item["path"] == path for x in item["parts"])
    shapes = [part for part in parts if part["part"] == "geometry"]
    return bool(shapes) and all(x["basis"] == "carried" and x.get("agrees") for x in shapes)


def _own_finding(check: str, code: str, message: str, paths: list[str], fix: str) -> CheckRecord:
    found = CheckRecord(check=check, status=Status.WARNING.value, code=code, message=message)
    return found | {"where": [Place(path).to_json() for path in paths], "fix": fix}


def _without_crs(sources: list[Survey], outputs: dict[str, list[Survey]]) -> Iterator[CheckRecord]:
    """Only if there was a CRS to keep. A raster's is left to `geodata.raster_sound`."""
    placed = [layer for layer in sources if layer.is_spatial and not layer.coordinates]
    if not (placed and all(layer.system for layer in placed)):
        return

    def lacks_crs(layer: Survey) -> bool:
        is_vector = layer.is_spatial and not (layer.coordinates or layer.cells)
        return bool(is_vector and layer.box and not layer.system)

    paths = [path for path, layers in outputs.items() if any(map(lacks_crs, layers))]
    if paths:
        message = (
            f"{listing(paths)} {'have' if paths[1:] else 'has'} no CRS, although the sources do"
        )
        fix = "set the CRS before writing"
        yield _own_finding("geodata.dataset_crs_is", "dataset_crs_missing", message, paths, fix)


def _without_rows(outputs: dict[str, list[Survey]]) -> Iterator[CheckRecord]:
    """One empty result among others, such as a list of rejects, is no sign of a fault."""
    if any(layer.rows or layer.cells for layers in outputs.values() for layer in layers):
        return
    for path in (path for path, layers in outputs.items() if layers):
        fix = "unless nothing is the right answer, find the filter or join that removed them"
        yield _own_finding("tables.not_empty", "table_empty", f"{path} has no rows", [path], fix)
