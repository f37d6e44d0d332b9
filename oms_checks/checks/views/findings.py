"""The written findings are those of the latest run, and cite the files as they are now."""

from collections.abc import Iterator

from oms_checks.checks.registry import Args, check, when
from oms_checks.checks.shared import UNAVAILABLE, value_at_key
from oms_checks.core.errors import FileMissing, ReportMissing, ReportUnreadable
from oms_checks.core.findings import Code, Outcome, Place, Problem, passed
from oms_checks.core.jsonable import jsonable
from oms_checks.core.paths import normalise
from oms_checks.core.text import listing, plural
from oms_checks.manifest import sections
from oms_checks.manifest.processing import Output
from oms_checks.project import meaning, records
from oms_checks.project.folder import Project
from oms_checks.views.findings import (
    CitedOutput,
    FindingsUnreadable,
    FrontMatter,
    markdown_fault,
    read_findings,
)

UNDECLARED = Code.failure("findings_undeclared", "The manifest has no `findings`.")
INCONSISTENT = Code.failure(
    "findings_inconsistent", "The findings are absent, malformed or out of date."
)
_UNREADABLE = (
    sections.SectionInvalid,
    FindingsUnreadable,
    FileMissing,
    ReportMissing,
    ReportUnreadable,
)


def _is_declared(project: Project) -> bool:
    return project.manifest.raw.get("findings") is not None


@check(
    "findings.artifact_matches",
    applies=when(_is_declared, "findings"),
    planned="`findings` is declared",
    codes=[UNDECLARED, INCONSISTENT],
    errors={sections.OtherVersion: UNAVAILABLE, **dict.fromkeys(_UNREADABLE, INCONSISTENT)},
)
def artifact_matches(project: Project, args: Args) -> Outcome:
    """The findings belong to the latest run, and have the digest of each file that they cite.

    Their Markdown says what their front matter says, and nothing more.

    Limits: whether a statement is true is not tested.
    """
    if not _is_declared(project):
        fix = f"add `findings: {{schema: {sections.FINDINGS}, output: KEY}}`"
        return UNDECLARED.found("the manifest declares no findings", fix=fix)
    name = _document_path(project)
    front, markdown = read_findings(project, name)
    faults = [*_run_faults(project, front), *_citation_faults(project, front)]
    if not faults and (fault := markdown_fault(project, name, front, markdown)):
        faults.append(fault)
    if faults:
        problems = [Problem(f"{name}: {fault}", Place(name)) for fault in faults]
        return INCONSISTENT.listing(problems, fix=FindingsUnreadable.fix)
    counted = plural(len(front.findings), "finding")
    return passed(f"{name} has {counted}, and fits the latest run and the files that it cites")


def _document_path(project: Project) -> str:
    manifest, outputs = project.manifest, project.document.outputs
    key = sections.read_versioned(manifest, "findings", sections.Findings, sections.FINDINGS).output
    output = outputs.get(key, Output())
    path = normalise(output.path or ".")
    owners = [item for item in outputs.values() if normalise(item.path or ".") == path]
    if output.kind != "document" or not path.lower().endswith(".md") or len(owners) > 1:
        message = "findings.output should name a .md output of kind `document`, with its own file"
        raise sections.SectionInvalid(message, place=manifest.place("findings", "output"))
    return path


def _run_faults(project: Project, front: FrontMatter) -> Iterator[str]:
    document, raw = project.document, jsonable(project.manifest.raw)
    assumptions = value_at_key(raw, ("interpretation", "assumptions"))
    assumptions = assumptions if document.interpretation.assumptions else []
    report_name = records.report_path(project)
    pairs = {
        "project_id": (front.project_id, document.project.id),
        "question": (front.question, document.project.question),
        "run_id": (front.run_id, document.runs.latest.id),
        "validation.status": (front.validation.status, document.runs.latest.status),
        "validation_report": (normalise(front.validation_report), normalise(report_name)),
        "assumptions": (front.assumptions, assumptions),
        "warnings": (front.warnings, raw.get("warnings") or []),
    }
    if different := [name for name, (said, known) in pairs.items() if said != known]:
        yield f"it differs from the manifest in {listing(different)}"
    if front.context_sha256 not in meaning.context_digests(project):
        yield "the manifest's analysis has changed since context_sha256 was written"
    report = records.read_report(project, report_name)
    reported = [(str(item.get("id")), item.get("status")) for item in report.checks]
    quoted = [(item.id, item.status) for item in front.validation.checks]
    if (quoted, front.validation.status) != (reported, report.status):
        yield f"its validation results are not those of {report.name}"
    if front.run_id != str(report.content.get("run_id")):
        yield f"{report.name} is of another run"


def _citation_faults(project: Project, front: FrontMatter) -> Iterator[str]:
    if len({claim.id for claim in front.findings}) < len(front.findings):
        yield "two findings have the same id"
    cited = {key for claim in front.findings for key in claim.evidence}
    if absent := sorted(cited - front.evidence.keys()):
        yield f"`evidence` lacks {listing(absent)}, which a finding cites"
    if unused := sorted(front.evidence.keys() - cited):
        yield f"no finding cites {listing(unused)}"
    for key, entry in front.evidence.items():
        if key in meaning.analytical_outputs(project):
            yield from _file_faults(project, key, entry)
        else:
            yield f"it cites {key}, which is not an output of geodata or a table"


def _file_faults(project: Project, key: str, entry: CitedOutput) -> Iterator[str]:
    output = project.document.outputs[key]
    if entry.definition != jsonable(project.manifest.raw["outputs"][key]):
        yield f"its definition of output {key} is not the manifest's"
    primary = normalise(output.path or ".")
    declared = {primary, *output.download_paths}
    if {normalise(file.path) for file in entry.files} != declared:
        yield f"the files of output {key} should be {listing(sorted(declared))}"
        return
    for file in entry.files:
        is_primary = normalise(file.path) == primary
        digest = meaning.output_digest(project, key) if is_primary else project.digest(file.path)
        if file.sha256 != digest:
            yield f"{file.path} has changed since it was cited"
