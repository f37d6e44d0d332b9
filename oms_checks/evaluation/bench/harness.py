"""Launch the operator's harness command, behind the gate and under the ceiling.

Each launch is in the ledger before it starts, at its full budget, so a kill cannot hide its cost.
"""

import json
import os
import re
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress

from oms_checks.core import progress
from oms_checks.core.errors import OmsError
from oms_checks.core.locks import file_lock
from oms_checks.core.records.bench import EndedLaunch, Launch, LaunchEnd, LedgerLine
from oms_checks.core.secrets import environment_redactor
from oms_checks.core.signals import signals_unwind
from oms_checks.core.text import listing
from oms_checks.evaluation.bench import arms, gate
from oms_checks.evaluation.bench.ledger import of_kind
from oms_checks.evaluation.bench.runs import BenchmarkRun, run_folders
from oms_checks.evaluation.bench.study import Study
from oms_checks.evaluation.bench.tasks import TASK_FILE, Task
from oms_checks.execution import process

_GRACE_S = 120  # beyond the agent's own limit, for the harness to set up and write its manifest


def run_study(
    study: Study,
    tasks: Collection[str] = (),
    names: Collection[str] = (),
    on_end: Callable[[EndedLaunch], None] = lambda _: None,
) -> str | None:
    """Run each live task in each arm, as often as `limits.repetitions` says; or just these.

    Returns why it stopped early, if the ceiling was reached. A task is started only if there is
    room for it in every arm, so that no pair is left half done.
    """
    with signals_unwind(), _exclusive_run(study):
        demands = gate.gate(study)["demands"]
        if faults := [f"{name}: {fault}" for name in demands for fault in demands[name]]:
            message = f"the gate is closed: {listing(faults, most=4, separator='; ')}"
            raise OmsError(message, fix="see `oms bench gate`")
        live = [task for task in study.tasks.live if not tasks or task.id in tasks]
        chosen = [name for name in study.plan.arms if not names or name in names]
        if not (live and chosen):
            raise OmsError("no live task and arm is selected", fix="see `oms bench tasks`")
        for _ in range(study.plan.settings(study.plan.control).limits.repetitions or 1):
            for task in live:
                entries = study.ledger.read()
                if fault := gate.over_ceiling_reason(study, entries, chosen):
                    return fault
                arms.require_unchanged(Study(study.root), arms.frozen_design(entries))
                # The arms take turns to go first, so that neither always meets a warmer cache.
                is_odd_turn = _launch_count(entries, task, chosen[0]) % 2
                for name in reversed(chosen) if is_odd_turn else chosen:
                    on_end(end := _launch(study, task, name))
                    if not end["runs"]:
                        fix = f"see {end['folder']}/harness.log; nothing more was launched"
                        raise OmsError(f"the harness {end['how']}, and left no run", fix=fix)
                    if faults := list(gate.accounting_faults(study.ledger.read())):
                        raise OmsError(faults[0], fix="nothing more was launched")
    return None


@contextmanager
def _exclusive_run(study: Study) -> Iterator[None]:
    """With the lock held, a launch that has no end was abandoned."""
    study.plan  # noqa: B018 - so that no file is made in a folder that is no study
    with file_lock(study.root / "run.lock", wait=False) as is_taken:
        if not is_taken:
            raise OmsError("this study is being run already", fix="wait for that to end")
        entries = study.ledger.read()
        ended = {entry["folder"] for entry in of_kind(entries, "launch_end")}
        for launch in of_kind(entries, "launch"):
            if launch["folder"] not in ended:
                _record_end(study, launch, "was interrupted")
        yield


def _launch_count(entries: list[LedgerLine], task: Task, arm: str) -> int:
    return sum((x["task"], x["arm"]) == (task.id, arm) for x in of_kind(entries, "launch"))


def _launch(study: Study, task: Task, arm: str) -> EndedLaunch:
    settings = study.plan.settings(arm)
    with study.ledger.locked() as entries:
        number = _launch_count(entries, task, arm) + 1
        folder = f"runs/{arm}/{len(entries) + 1:04}-{re.sub(r'[^A-Za-z0-9_-]', '_', task.id)}"
        about: Launch = {
            "folder": folder,
            "task": task.id,
            "arm": arm,
            "repetition": number,
            "budget_usd": settings.limits.budget_usd or 0,
            "synthetic": study.plan.synthetic,
        }
        launch = study.ledger.add(entries, "launch", about)
    (root := study.root / folder).mkdir(parents=True)
    progress.tell(f"running {task.id} in arm {arm}, trial {number}")
    values = _placeholder_values(study, task, launch, entries)
    # Not also as variables: the agent inherits those, and would learn where the answer is.
    command = [
        re.sub(r"\{oms\.(\w+)\}", lambda found: values.get(found[1], found[0]), word)
        for word in study.plan.harness.command
    ]
    how, limit = "was interrupted", (settings.limits.timeout_s or 0) + _GRACE_S
    try:
        done = process.run(command, study.root, os.environ, limit, environment_redactor())
        how = "timed out" if done.returncode is None else f"exited with code {done.returncode}"
        (root / "harness.log").write_text(done.stdout + done.stderr, "utf-8")
    except OSError as error:
        how = f"could not be started: {error.strerror}"
        raise OmsError(
            f"the harness {how}", fix="correct harness.command, in a new study"
        ) from None
    finally:
        end = _record_end(study, launch, how)
    return {**launch, **end}


def _placeholder_values(
    study: Study, task: Task, launch: Launch, entries: list[LedgerLine]
) -> dict[str, str]:
    settings = study.plan.settings(launch["arm"])
    upstream = {
        entry["task"]: str(folder)
        for entry in of_kind(entries, "launch")
        if entry["task"] in task.spec.metadata.depends_on
        and (entry["arm"], entry["repetition"]) == (launch["arm"], launch["repetition"])
        for folder in run_folders(study.root / entry["folder"])
    }
    values = {
        "python": sys.executable,
        "task_file": task.folder.root / TASK_FILE,
        "reference": task.folder.root / task.reference,
        "run_root": study.root / launch["folder"],
        "arm": launch["arm"],
        "arm_file": study.arm_file(launch["arm"]),
        "skill": study.root / settings.skill if settings.skill else "",
        "system_prompt": study.root / settings.system_prompt if settings.system_prompt else "",
        "model": settings.model.get("id"),
        "timeout_s": f"{settings.limits.timeout_s:g}",
        "repetition": launch["repetition"],
        "upstream": json.dumps(upstream),
    }
    return {name: str(value) for name, value in values.items()}


def _record_end(study: Study, launch: Launch, how: str) -> LaunchEnd:
    runs, model = [], study.plan.settings(launch["arm"]).model.get("id")
    for folder in run_folders(study.root / launch["folder"]):
        with suppress(OmsError):
            runs.append(BenchmarkRun.read(folder))
    prices = study.plan.prices
    costs = [prices.cost(run.manifest.token_usage, model) if prices else None for run in runs]
    known = [cost for cost in costs if cost] if runs and all(costs) else []
    facts: LaunchEnd = {
        "folder": launch["folder"],
        "how": how,
        "cost_usd": sum(high for _, high in known) if known else None,
        "least_usd": sum(low for low, _ in known),
        "runs": len(runs),
        "unaccounted": any(
            r.manifest.exit_code == 0 and not c for r, c in zip(runs, costs, strict=True)
        ),
    }
    return study.ledger.append("launch_end", facts)
