"""A report from trial outcomes that were recorded elsewhere. Their provenance is unknown."""

import re
from pathlib import Path

from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Json
from oms_checks.core.records.bench import BenchReport
from oms_checks.core.secrets import Redactor
from oms_checks.core.text import listing
from oms_checks.evaluation.bench import reporting, sheets

_CONTROL = re.compile(r"plain|control|base(line)?|(no|without)[ _-]?skills?", re.IGNORECASE)


def report_of(path: Path, control: str | None) -> BenchReport:
    """Without `control`, it is the arm that is named like one, or else the first in the file."""
    trials, hide = [], Redactor()
    for line, row in sheets.rows(path, ("task", "arm", "passed")):
        if not (row["task"] and row["arm"]):
            raise OmsError(f"{path}, line {line}: the task or the arm is blank", fix="fill it in")
        passed = sheets.yes_or_no(path, line, row, "passed")
        outcome = {True: "passed", False: "failed", None: "not_recorded"}[passed]
        synthetic = "synthetic" in row and sheets.yes_or_no(path, line, row, "synthetic")
        trial: Json = {"task": hide.text(row["task"]), "arm": hide.text(row["arm"])}
        trial |= {"run": f"line {line}", "outcome": outcome, "reason": "it is blank"}
        trials.append(trial | {"synthetic": bool(synthetic)})
    if all(trial["outcome"] == "not_recorded" for trial in trials):
        raise OmsError(f"{path} has no outcome", fix="add a row for each trial")
    names, tasks = (list(dict.fromkeys(str(x[key]) for x in trials)) for key in ("arm", "task"))
    if len({name.casefold() for name in names}) < len(names):
        message = f"{path} has arms that differ only in letter case: {listing(names)}"
        raise OmsError(message, fix="spell each arm one way")
    chosen = control or next(filter(_CONTROL.fullmatch, names), names[0])
    if chosen not in names:
        raise OmsError(f"{path} has no arm {control!r}", fix=f"name one of {listing(names)}")
    control_first = [chosen, *(name for name in names if name != chosen)]
    report = reporting.from_trials(trials, control_first, chosen, tasks)
    is_guessed = len(names) > 1 and not (control or _CONTROL.fullmatch(chosen))
    return report | {"control_guessed": is_guessed}
