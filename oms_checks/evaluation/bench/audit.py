"""Recompute a study's report from its ledger, and hold the ledger against the files it names."""

import json
from collections.abc import Iterator

from oms_checks import __version__
from oms_checks.core.digests import file_digest
from oms_checks.core.errors import OmsError
from oms_checks.core.files import read_json
from oms_checks.core.findings import Json
from oms_checks.core.records.bench import Design, LedgerLine, StudyAudit
from oms_checks.evaluation.bench import arms, reporting, trials
from oms_checks.evaluation.bench.ledger import of_kind
from oms_checks.evaluation.bench.publishing import PAGE, REPORT
from oms_checks.evaluation.bench.study import Study
from oms_checks.render.evaluation.bench.page import render_page


def audit_study(study: Study, *, regrade: bool = False) -> StudyAudit:
    entries, faults = study.ledger.examine()
    design = None if faults else arms.frozen_design(entries)
    notes: list[str] = []
    if design:
        faults += _file_faults(study, entries)
        faults += _report_faults(study, entries)
        try:
            # Another checker or machine may audit; that only matters to a new grade.
            faults += arms.drift(study, design, ignoring=() if regrade else ("checker", "runtime"))
            if regrade and not faults:
                faults += _regrading_faults(study, design, entries)
        except OmsError as error:
            faults.append(str(error))
        for run in trials.ungraded_runs(study, entries):
            notes.append(f"{study.relative(run.folder)} is not graded yet")
    return {
        "schema": "oms-bench-audit/v1",
        "synthetic": bool(design and design["synthetic"]),
        "lines": len(entries),
        "trials": len(of_kind(entries, "trial")),
        "regraded": regrade,
        "sound": not faults,
        "faults": faults,
        "notes": notes,
    }


def _file_faults(study: Study, entries: list[LedgerLine]) -> Iterator[str]:
    for trial in of_kind(entries, "trial"):
        grade, folder = study.root / trial["grade"], study.root / trial["folder"]
        hashes = trial["hashes"]
        if not (grade.is_file() and file_digest(grade) == hashes["report"]):
            yield f"the grade {trial['grade']} of {trial['folder']} is missing or changed"
        if hashes["raw_output"] and trials.raw_digest(folder) != hashes["raw_output"]:
            yield f"the run {trial['folder']} is missing or changed"


def _report_faults(study: Study, entries: list[LedgerLine]) -> Iterator[str]:
    try:
        saved = read_json(study.root / REPORT)
        lines = int(saved["provenance"]["ledger"]["lines"])
    except (OSError, ValueError, KeyError, TypeError):
        yield f"{REPORT} is missing or cannot be read"
        return
    if lines != len(entries):
        yield f"{REPORT} is of {lines} ledger lines, and there are {len(entries)}"
    else:
        recomputed = json.loads(json.dumps(reporting.from_ledger(entries)))
        known = {name: value for name, value in recomputed.items() if name in saved}  # or is new
        for text in arms.differences(_rounded(known), _rounded(saved)).values():
            yield f"{REPORT} is not what the ledger gives, in {text}"
        arm, page = next(iter(recomputed["provenance"]["arms"].values())), study.root / PAGE
        is_ours = arm["checker"]["package_version"] == __version__  # another lays it out otherwise
        if is_ours and not (page.is_file() and page.read_bytes() == render_page(recomputed)):
            yield f"{PAGE} is not what the ledger gives"


def _rounded(report: Json) -> Json:
    """Another build of SciPy may differ in the last digits."""
    return dict(json.loads(json.dumps(report), parse_float=lambda text: round(float(text), 9)))


def _regrading_faults(study: Study, design: Design, entries: list[LedgerLine]) -> Iterator[str]:
    listed = of_kind(entries, "trial")
    for number, trial in enumerate(listed):
        if not trial["skipped"]:
            item = trials.UngradedRun(study.root / trial["folder"], trial["arm"], trial["task"])
            outcome = trials.grade_trial(study, item, design, listed[:number])["outcome"]
            if outcome != trial["outcome"]:
                yield f"the run {trial['folder']} was {trial['outcome']}, and is now {outcome}"
