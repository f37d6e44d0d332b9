"""A reported check carries evidence, and its numbers are true. These run only by name."""

from typing import Any

from oms_checks.checks.registry import check
from oms_checks.checks.shared import ReportArgs
from oms_checks.core.errors import GeometryColumnMissing
from oms_checks.core.findings import Code, Json, Outcome, Place, passed
from oms_checks.core.text import listing, plural
from oms_checks.project import records
from oms_checks.project.folder import Project

_PROSE = {"id", "status", "reason", "message", "detail"}
_METRICS = ("row_count", "invalid_geometry_count", "null_count", "duplicate_count")

NOT_REPORTED = Code.failure("check_missing", "The report has no check of that id.")
PROSE_ONLY = Code.failure("prose_only", "The reported check has no evidence but words.")


def _entry(report: records.Report, name: object) -> Json | None:
    return next((item for item in report.checks if str(item.get("id")) == str(name)), None)


def _not_reported(report: records.Report, name: object) -> Outcome:
    fix = "have the pipeline run and report it"
    return NOT_REPORTED.found(f"the report has no check {name!r}", fix=fix, where=[report.place])


class ProseArgs(ReportArgs):
    check_id: str


@check(
    "validation.no_prose_only_validation",
    applies=None,
    codes=[NOT_REPORTED, PROSE_ONLY],
    manifest=False,
)
def no_prose_only_validation(project: Project, args: ProseArgs) -> Outcome:
    """A reported check has evidence besides its id, its status and an explanation."""
    report = records.read_report(project, args.report_path)
    if (entry := _entry(report, args.check_id)) is None:
        return _not_reported(report, args.check_id)
    if evidence := sorted(entry.keys() - _PROSE):
        return passed(f"{args.check_id} reports {listing(evidence)}")
    fix = "report the numbers that it found"
    return PROSE_ONLY.found(f"{args.check_id} reports only words", fix=fix, where=[report.place])


class EvidenceArgs(ReportArgs):
    evidence: Any


NO_CONFIG = Code.failure("evidence_config_missing", "No number was named to recompute.")
BAD_CONFIG = Code.failure("evidence_config_invalid", "An entry of `evidence` is malformed.")
MISMATCH = Code.failure("evidence_mismatch", "A reported number is not that of the data.")


@check(
    "validation.report_evidence_recomputes",
    applies=None,
    codes=[NO_CONFIG, BAD_CONFIG, NOT_REPORTED, MISMATCH],
    manifest=False,
)
async def report_evidence_recomputes(project: Project, args: EvidenceArgs) -> Outcome:
    """Numbers in the pipeline's report are counted again from the data.

    Each entry has `check_id`, `evidence_field`, `path` and a `metric`: `row_count`,
    `invalid_geometry_count`, or with a `field`, `null_count` or `duplicate_count` (the number of
    values that repeat).
    """
    report = records.read_report(project, args.report_path)
    if not args.evidence:
        return NO_CONFIG.found("no evidence was named", fix="give at least one entry in `evidence`")
    wrong = []
    for index, item in enumerate(args.evidence if isinstance(args.evidence, list) else [None]):
        if not (isinstance(item, dict) and _is_well_formed(item)):
            fix = f"give check_id, evidence_field, path and a metric of {listing(_METRICS)}"
            return BAD_CONFIG.found(f"evidence[{index}] is incomplete", fix=fix)
        if (entry := _entry(report, item["check_id"])) is None:
            return _not_reported(report, item["check_id"])
        said, counted = entry.get(item["evidence_field"]), await _count(project, item)
        name = f"{item['check_id']}.{item['evidence_field']}"
        if isinstance(said, bool) or said != counted:
            wrong.append((f"{name} is {said!r}, but the data gives {counted}", item))
    if wrong:
        where = [report.place, *(Place(item["path"]) for _, item in wrong)]
        message = listing((text for text, _ in wrong), separator="; ")
        return MISMATCH.found(message, fix="have the pipeline count what it writes", where=where)
    return passed(f"{plural(len(args.evidence), 'reported number')} recomputed from the data")


def _is_well_formed(item: Json) -> bool:
    if item.get("metric") not in _METRICS:
        return False
    needed = ["check_id", "evidence_field", "path"]
    if item["metric"] in ("null_count", "duplicate_count"):
        needed.append("field")
    return all(item.get(name) and isinstance(item[name], str) for name in needed)


async def _count(project: Project, item: Json) -> int:
    from oms_checks.datasets.keyed import ids
    from oms_checks.datasets.measures import CENSUS, ROWS

    dataset, measure = project.dataset(item["path"]), project.scanner.measure
    if item["metric"] == "row_count":
        return await measure(dataset.layer_with(), ROWS)
    if item["metric"] == "invalid_geometry_count":
        names = {column.name for layer in dataset.vector_layers for column in layer.geometries}
        if item.get("geometry_field") not in (None, *names):
            raise GeometryColumnMissing(
                f"{item['path']} has no geometry {item['geometry_field']!r}"
            )
        found = [await measure(layer, CENSUS) for layer in dataset.vector_layers]
        return sum(census.invalid.count + census.null.count for census in found)
    values = await measure(dataset.layer_with(item["field"]), ids(item["field"]))
    return values.blank.count if item["metric"] == "null_count" else values.repeated_values
