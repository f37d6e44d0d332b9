"""The run record describes the files that are on disk now, and a sample never poses as a result."""

from collections.abc import Iterator
from typing import Any

from oms_checks.checks.registry import Args, always, check
from oms_checks.checks.shared import RUN_AGAIN, ReportArgs, as_mapping, with_report
from oms_checks.core import line_ends
from oms_checks.core.digests import parse_digest
from oms_checks.core.findings import Code, Json, Outcome, Place, Problem, passed
from oms_checks.core.paths import normalise
from oms_checks.core.text import is_present, listing, plural
from oms_checks.project import inventory, records
from oms_checks.project.folder import Project
from oms_checks.project.starting import CHANGED

_ROLES = ("sample_area", "sample_rows", "sample_fraction")

NO_RUN_ID = Code.failure("run_id_missing", "The report names no run.")
NO_RECORD = Code.failure("run_record_missing", "A run that is named has no record.")
UNREADABLE = Code.failure("run_record_unreadable", "The record is not a JSON object.")
NO_INVENTORY = Code.failure("hash_inventory_missing", "The record lists no files.")
BAD_INVENTORY = Code.failure("hash_inventory_invalid", "A listed file is malformed or absent.")
MISMATCH = Code.failure("hash_mismatch", "A digest is not that of the files on disk.")
INCOMPLETE = Code.failure("hash_inventory_incomplete", "A required file is not listed.")
NO_HASH = Code.failure("hash_missing", "The inputs' or outputs' digest is missing.")
DISAGREE = Code.failure("run_records_disagree", "The manifest, report and record disagree.")
DISTURBED = Code.failure("changed_during_run", "An input changed while the pipeline ran.")
THIN = Code.failure("run_record_incomplete", "The record lacks its times or environment.")


class RecordArgs(ReportArgs):
    runs_dir: str = records.RUNS_FOLDER


@check(
    "validation.run_record_matches",
    applies=with_report,
    planned="always",
    codes=[
        NO_RUN_ID,
        NO_RECORD,
        NO_INVENTORY,
        BAD_INVENTORY,
        MISMATCH,
        INCOMPLETE,
        NO_HASH,
        DISAGREE,
        DISTURBED,
        THIN,
    ],
    errors={records.RecordUnreadable: UNREADABLE},
    reads=["runs"],
)
def run_record_matches(project: Project, args: RecordArgs) -> Outcome:
    """The manifest, report and run record name one run, and its digests match the files on disk.

    Why: it shows that no input or output was touched after the run.

    Limits: whoever edits an output can edit its digest too. Only a rerun shows that the pipeline
    made it.
    """
    report, latest = records.read_report(project, args.report_path), project.document.runs.latest
    if not is_present(run_id := report.content.get("run_id")):
        return NO_RUN_ID.found("the report has no run_id", fix=RUN_AGAIN, where=[report.place])
    in_manifest = project.manifest.place("runs", "latest")
    for named, place in ((run_id, report.place), (latest.id or run_id, in_manifest)):
        name = records.record_path(project, named, args.runs_dir)
        if not project.path(name).is_file():
            message = f"run {named} has no record at {name}"
            return NO_RECORD.found(message, fix=RUN_AGAIN, where=[place])
    name = records.record_path(project, run_id, args.runs_dir)
    record = records.read_record(project, name)
    if isinstance(changed := record.get(CHANGED), list) and changed:
        message = f"{listing(changed)} changed during the run, which may have used either version"
        return DISTURBED.found(message, fix=RUN_AGAIN, where=[Place(name)])
    copies = {
        in_manifest: {**latest.model_dump(), "run_id": latest.id},
        report.place: report.content,
        Place(name): record,
    }
    required = {
        "inputs": inventory.required_inputs(project),
        "outputs": inventory.required_outputs(project),
    }
    for side, needed in required.items():
        if finding := _inventory(project, Place(name), side, record.get(side), needed):
            return finding
    for side in required:
        actual = project.set_digest(item["path"] for item in record[side])
        if finding := _set_digest(f"{side}_hash", actual, copies):
            return finding
    for field in ("run_id", "status"):
        if len({str(copy.get(field)) for copy in copies.values()}) > 1:
            said = listing(f"{copy.get(field)} in {place.file}" for place, copy in copies.items())
            return DISAGREE.found(f"the {field} is {said}", fix=RUN_AGAIN, where=copies)
    wanted = ("started_at", "completed_at", "environment")
    if blank := [field for field in wanted if not is_present(record.get(field))]:
        return THIN.found(f"the record lacks {listing(blank)}", fix=RUN_AGAIN, where=[Place(name)])
    if not (is_present(latest.started_at) and is_present(latest.completed_at)):
        return THIN.found("runs.latest lacks its times", fix=RUN_AGAIN, where=[in_manifest])
    inputs, outputs = (plural(len(record[f"{side}s"]), side) for side in ("input", "output"))
    return passed(f"{inputs} and {outputs} are as the latest run recorded them")


def _inventory(
    project: Project, place: Place, side: str, listed: Any, needed: list[str]
) -> Outcome | None:
    if not listed or not isinstance(listed, list):
        return NO_INVENTORY.found(f"the record lists no {side}", fix=RUN_AGAIN, where=[place])
    digests: dict[str, str] = {}
    for index, item in enumerate(listed):
        path, digest = as_mapping(item).get("path"), as_mapping(item).get("sha256")
        if not isinstance(path, str) or not parse_digest(digest) or normalise(path) in digests:
            message = f"{side}[{index}] of the record repeats a path, or lacks a path or a digest"
            return BAD_INVENTORY.found(message, fix=RUN_AGAIN, where=[place])
        digests[normalise(path)] = str(parse_digest(digest))

    def about(code: Code, names: list[str], text: str, fix: str) -> Outcome:
        shown = listing(inventory.named_with_source(project, name) for name in names)
        return code.found(f"{text}: {shown}", fix=fix, where=[*map(Place, names[:20]), place])

    restore = f"restore the files; or, if the change is meant, {RUN_AGAIN}"
    if absent := [name for name in digests if not project.is_file(name)]:
        return about(
            BAD_INVENTORY, absent, f"recorded among the {side}, but not in the project", restore
        )
    if changed := [name for name, digest in digests.items() if project.digest(name) != digest]:
        if all(line_ends.differs_only_in_line_ends(project.file(x), digests[x]) for x in changed):
            return about(MISMATCH, changed, "only line ends changed since the run", line_ends.FIX)
        return about(MISMATCH, changed, "changed since the run", restore)
    if unlisted := [name for name in needed if name not in digests]:
        return about(INCOMPLETE, unlisted, f"not among the {side} that the run recorded", RUN_AGAIN)
    return None


def _set_digest(field: str, actual: str, copies: dict[Place, Json]) -> Outcome | None:
    stated = {place: parse_digest(copy.get(field)) for place, copy in copies.items()}
    if absent := [place for place, digest in stated.items() if not digest]:
        message = f"{field} is missing from {listing(place.file for place in absent)}"
        return NO_HASH.found(message, fix=RUN_AGAIN, where=absent)
    if wrong := [place for place, digest in stated.items() if digest != actual]:
        message = f"{field} in {listing(place.file for place in wrong)} is not that of the files"
        return MISMATCH.found(message, fix=RUN_AGAIN, where=wrong, recomputed=actual)
    return None


class RunsArgs(Args):
    runs_dir: str = records.RUNS_FOLDER


NO_RUNS = Code.untested("runs_dir_missing", "There is no run record to examine.")
PROMOTED = Code.failure("sampled_run_promoted", "The latest run is a sampled one.")
BAD_SAMPLE = Code.failure("sample_record_invalid", "A record's sampling is malformed.")


@check(
    "validation.sample_run_not_promoted",
    applies=always,
    codes=[NO_RUNS, PROMOTED, BAD_SAMPLE],
    errors={records.RecordUnreadable: UNREADABLE},
)
def sample_run_not_promoted(project: Project, args: RunsArgs) -> Outcome:
    """`runs.latest` is not a run over a sample, and sampled records say what they sampled."""
    latest = project.document.runs.latest.id
    current = normalise(records.record_path(project, latest, args.runs_dir))
    folder = normalise(args.runs_dir)
    beside = (name for name in project.files(folder) if name.rpartition("/")[0] == folder)
    names = sorted(
        {name for name in (*beside, current) if name.endswith(".json") and project.is_file(name)}
    )
    if not names:
        return NO_RUNS.found(f"there is no run record in {args.runs_dir}", fix="run the pipeline")
    found = {}
    for name in names:
        try:
            found[name] = records.read_record(project, name)
        except records.RecordUnreadable:
            if name == current:  # any other file here need not be a record
                raise
    for name, record in found.items():
        if record.get("mode") == "sampled" and (name == current or record.get("run_id") == latest):
            message = f"runs.latest is {latest}, which ran on a sample"
            return PROMOTED.found(
                message, fix="run the pipeline on all the data", where=[Place(name)]
            )
    problems = [
        Problem(f"{name} {fault}", Place(name))
        for name, record in found.items()
        for fault in _sampling_faults(record)
    ]
    if problems:
        return BAD_SAMPLE.listing(problems, fix="correct how the pipeline records a sampled run")
    return passed("runs.latest is not a sampled run")


def _sampling_faults(record: Json) -> Iterator[str]:
    mode, sample = record.get("mode") or "canonical", record.get("sample")
    if mode not in ("canonical", "sampled"):
        yield f"has the unknown mode {mode!r}"
    elif mode == "canonical":
        if sample is not None:
            yield "has a `sample`, but its mode is not `sampled`"
    elif not isinstance(sample, dict):
        yield "is sampled, but has no `sample`"
    else:
        requested, factor = sample.get("requested"), sample.get("scale_factor", 1)
        if not (isinstance(requested, dict) and requested and set(requested) <= set(_ROLES)):
            yield f"should key `sample.requested` by {listing(_ROLES)}"
        if not (isinstance(sample.get("realized"), dict) and sample["realized"]):
            yield "has no `sample.realized`"
        if factor is not None and (type(factor) not in (int, float) or not 0 < factor <= 1):
            yield "has a `scale_factor` outside (0, 1]"
