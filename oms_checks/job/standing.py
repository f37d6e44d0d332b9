"""Keep the results of a rerun and of the relations, until the files that they tested change.

Only the job does this. Plain `oms verify` uses no earlier verdict.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from oms_checks.checks.rerun.outputs import comparable_report
from oms_checks.core.digests import bytes_digest
from oms_checks.core.errors import OmsError
from oms_checks.core.files import json_bytes, read_json, write_atomically
from oms_checks.core.findings import Json
from oms_checks.core.jsonable import jsonable
from oms_checks.core.records.reports import CheckRecord, KeptEvidence
from oms_checks.core.records.runs import CleanRerun
from oms_checks.core.text import now
from oms_checks.job.outline import RERUN, Asset, CheckId, Outline
from oms_checks.project import inventory, records
from oms_checks.project.folder import Project
from oms_checks.verify.provenance import section_digests

FILE = "evidence.json"
_DESCRIPTIVE = ("provider", "dataset", "source_url", "rationale", "license", "description", "notes")
_ALWAYS_RECHECKED = ("validation.expectations", "validation.metamorphic", "validation.suites")


@dataclass(frozen=True)
class EarlierResults:
    """Each record has `as_of`, the time at which it was made."""

    records: dict[CheckId, list[CheckRecord]] = field(default_factory=dict)
    clean_rerun: CleanRerun | None = None


def keep(
    folder: Path,
    project: Project,
    outline: Outline,
    results: Mapping[CheckId, list[CheckRecord]],
    clean_rerun: CleanRerun,
    run_id: str,
) -> None:
    """Nothing is kept if a file changed meanwhile, since we cannot say which version was run."""
    (folder / FILE).unlink(missing_ok=True)
    try:
        basis = _input_digests(project, clean_rerun)
    except (OmsError, OSError):
        return
    if project.changed():
        return
    evidence: KeptEvidence = {
        "schema": "oms-evidence/v1",
        "made_at": now(),
        "run": run_id,
        "basis": basis,
        "clean_rerun": clean_rerun,
        "results": [
            {"check": check, "declaration": _declaration(project, outline, check), "records": found}
            for check, found in results.items()
            if outline.runs_code(check)
        ],
    }
    write_atomically(folder / FILE, json_bytes(evidence))


def still_valid_results(folder: Path, project: Project, outline: Outline) -> EarlierResults:
    """The rerun's checks are all valid, or none is. A relation also expires when it is edited."""
    try:
        evidence: KeptEvidence = read_json(folder / FILE)
        msgspec.convert(evidence, KeptEvidence)
        if evidence["basis"] != _input_digests(project, evidence["clean_rerun"]):
            return EarlierResults()
    except (OmsError, OSError, ValueError):
        return EarlierResults()
    found = {}
    for result in evidence["results"]:
        asset, name = result["check"]
        check = CheckId(Asset(*asset), name)
        if not outline.runs_code(check):
            continue
        if result["declaration"] == _declaration(project, outline, check):
            found[check] = [x | {"as_of": evidence["made_at"]} for x in result["records"]]
    if all(check in found for check in outline.checks if check.asset == RERUN):
        return EarlierResults(found, evidence["clean_rerun"])
    return EarlierResults({check: item for check, item in found.items() if check.asset != RERUN})


def _input_digests(project: Project, clean_rerun: CleanRerun) -> dict[str, str]:
    """The digests of all that could change what a rerun finds."""
    names = {*inventory.required_inputs(project), *inventory.output_files(project)}
    files = {name: project.digest(name) for name in filter(project.is_file, sorted(names))}
    others: Json = {"path": str(project.manifest_path), "aoi": project.document.project.aoi}
    others["sources"] = {
        key: source.model_dump(exclude=set(_DESCRIPTIVE), warnings=False)
        for key, source in project.document.sources.items()
    }
    with suppress(OmsError):
        report = records.read_report(project, records.report_path(project))
        others["report"] = comparable_report(report)
    if clean_rerun.get("stage") == "artifact_validation":  # any fault of the manifest fails that
        others |= {"whole": project.manifest.raw, "readme": project.is_file("README.md")}
    sections = {k: x for k, x in section_digests(project).items() if k not in _ALWAYS_RECHECKED}
    basis = {f"file {project.redactor.text(name)}": digest for name, digest in files.items()}
    basis |= {f"manifest {name}": digest for name, digest in sections.items()}
    return basis | {f"manifest {name}": _digest(project, value) for name, value in others.items()}


def _declaration(project: Project, outline: Outline, check: CheckId) -> str:
    entry = outline.checks[check]
    declared: Any = project.manifest.raw if check.asset != RERUN else None
    with suppress(LookupError, TypeError):
        for part in entry.target.key:
            declared = declared[part]
    return _digest(project, [entry.name, declared])


def _digest(project: Project, value: object) -> str:
    hidden = project.redactor.document(jsonable(value))  # a digest would give a weak secret away
    return bytes_digest(json.dumps(hidden, sort_keys=True).encode())
