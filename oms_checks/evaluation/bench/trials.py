"""Find a study's finished runs, grade each exactly once, and add it to the ledger."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from oms_checks.core import progress
from oms_checks.core.digests import bytes_digest
from oms_checks.core.errors import OmsError
from oms_checks.core.files import json_bytes, write_atomically
from oms_checks.core.findings import Json
from oms_checks.core.records.bench import Design, Grade, LedgerLine, TrialLine
from oms_checks.core.text import listing
from oms_checks.evaluation.bench import arms, isolation
from oms_checks.evaluation.bench.grading import TrialOutcome, blank_grade, grade
from oms_checks.evaluation.bench.ledger import digest_of, of_kind
from oms_checks.evaluation.bench.runs import RUN_FILE, BenchmarkRun, run_folders, skipped_tasks
from oms_checks.evaluation.bench.study import Study
from oms_checks.evaluation.bench.tasks import TaskSet
from oms_checks.project.folder import Folder

_SETTLE_S = 60  # after which a manifest that cannot be read is taken as finished


@dataclass(frozen=True)
class UngradedRun:
    folder: Path
    arm: str
    task: str | None = None
    repetition: int | None = None
    fault: str | None = None  # why there is no run in it


def ungraded_runs(study: Study, entries: list[LedgerLine]) -> list[UngradedRun]:
    """A run's arm is the name of its folder below `runs/`."""
    ended = {entry["folder"]: entry for entry in of_kind(entries, "launch_end")}
    launches = {study.root / entry["folder"]: entry for entry in of_kind(entries, "launch")}
    found = []
    for root, launch in launches.items():
        if end := ended.get(launch["folder"]):
            about = launch["arm"], launch["task"], launch["repetition"]
            left = [UngradedRun(folder, *about) for folder in run_folders(root)]
            found += left or [
                UngradedRun(root, *about, f"the harness left no run: it {end['how']}")
            ]
    for arm in arms.frozen_design(entries)["arms"]:
        others = runs_below(study.runs / arm, arm, settled=True)
        found += [x for x in others if launches.keys().isdisjoint([x.folder, *x.folder.parents])]
    done = {(x["folder"], x["skipped"]) for x in of_kind(entries, "trial")}
    return [item for item in found if _identity(study, item) not in done]


def runs_below(top: Path, arm: str, *, settled: bool = False) -> Iterator[UngradedRun]:
    """The runs at or below a folder, and the tasks that a batch there skipped."""
    for folder in run_folders(top):
        try:
            yield UngradedRun(folder, arm, BenchmarkRun.read(folder).manifest.task_id)
        except OmsError:
            if not settled or time.time() - (folder / RUN_FILE).lstat().st_mtime > _SETTLE_S:
                yield UngradedRun(folder, arm)
    for folder, task, reason in skipped_tasks(top):
        yield UngradedRun(folder, arm, task, fault=f"the harness skipped it: {reason}")


def _identity(study: Study, item: UngradedRun) -> tuple[str, str | None]:
    return study.relative(item.folder), item.task if item.fault else None


def raw_digest(folder: Path) -> str:
    files = Folder(folder.resolve())
    return files.set_digest(filter(files.is_file, files.files(".")))


def record(study: Study, items: Sequence[UngradedRun]) -> list[Grade]:
    """The grades of those that the ledger does not have yet."""
    design, grades = arms.frozen_design(study.ledger.read()), []
    arms.require_unchanged(study, design)
    if unknown := sorted({item.arm for item in items} - design["arms"].keys()):
        raise OmsError(
            f"the study has no arm {listing(unknown)}", fix=f"name {listing(design['arms'])}"
        )
    for number, item in enumerate(items):
        progress.count(number, len(items), "runs")
        folder, skipped = _identity(study, item)
        with study.ledger.locked() as entries:
            trials = of_kind(entries, "trial")
            if any((x["folder"], x["skipped"]) == (folder, skipped) for x in trials):
                continue
            found = grade_trial(study, item, design, trials)
            content, name = json_bytes(found), f"grades/{digest_of([folder, skipped])[7:23]}.json"
            write_atomically(study.root / name, content)
            task = study.tasks.tasks.get(found["task"] or "")
            hashes = {
                "input": digest_of([design["arms"][item.arm], task and task.hashes]),
                "raw_output": None if skipped else raw_digest(item.folder),
                "report": bytes_digest(content),
            }
            earlier = sum((x["task"], x["arm"]) == (found["task"], item.arm) for x in trials)
            about: Json = {"folder": folder, "skipped": skipped, "grade": name, "hashes": hashes}
            about["repetition"] = item.repetition or earlier + 1
            study.ledger.add(entries, "trial", about | _summary(found))
        grades.append(found)
    return grades


def grade_trial(
    within: Study | TaskSet,
    item: UngradedRun,
    design: Design | None = None,
    earlier: Sequence[TrialLine] = (),
) -> Grade:
    """Without a study's design, nothing shows that the run is of its arm."""
    tasks, skills = (within.tasks, within.skills) if isinstance(within, Study) else (within, {})
    try:
        if item.fault:
            raise OmsError(item.fault)
        run = BenchmarkRun.read(item.folder)
        name = run.manifest.task_id
        if not (task := tasks.tasks.get(name)) or name != (item.task or name):
            raise OmsError(
                f"it is a run of {name}, which is not the task that was meant, or is not in the set"
            )
        if twins := [x["folder"] for x in earlier if x["run"] == run.manifest.run_id]:
            raise OmsError(f"it repeats the run in {twins[0]}")
        excluded = isolation.exclusion(run, design, item.arm, skills) if design else None
        found = grade(run, task, excluded, run_code=bool(design and design["run_code"]))
    except OmsError as error:
        found = blank_grade(item.folder.name, item.task, TrialOutcome.SETUP_FAILURE, str(error))
    is_synthetic = found["synthetic"] or bool(design and design["synthetic"])
    return found | {"arm": item.arm, "synthetic": is_synthetic}


def _summary(found: Grade) -> Json:
    """What a report is computed from."""
    left_out = ("schema", "steps", "checks", "other_evidence", "conduct")
    results = (*found["steps"], *found["checks"], *found["other_evidence"])
    evidence: dict[str, dict[str, int]] = {}
    for result in results:
        counts = evidence.setdefault(result["evidence"], {"passed": 0, "of": 0})
        counts["of"] += 1
        counts["passed"] += result["status"] == "passed"
    return {name: value for name, value in found.items() if name not in left_out} | {
        "conduct": {name: score["held"] for name, score in (found["conduct"] or {}).items()},
        "evidence": evidence,
        "differences": [
            f"{step['step']}: {item['id']}: {item['detail']}"
            for step in found["steps"]
            for item in step["items"]
            if not item["held"]
        ],
    }
