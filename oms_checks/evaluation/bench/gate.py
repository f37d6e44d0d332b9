"""What must hold before any paid run."""

from collections.abc import Callable, Iterator

from oms_checks.checks.registry import all_checks
from oms_checks.core import progress
from oms_checks.core.errors import OmsError
from oms_checks.core.records.bench import Gate, LedgerLine
from oms_checks.core.text import is_present, listing
from oms_checks.evaluation.bench import arms, recipes
from oms_checks.evaluation.bench.grading import TrialOutcome, reference_faults
from oms_checks.evaluation.bench.ledger import of_kind
from oms_checks.evaluation.bench.study import Study
from oms_checks.evaluation.bench.tasks import Task
from oms_checks.verify.catalogue import negotiate


def gate(study: Study) -> Gate:
    """Every demand is tested, so that all faults show at once."""
    study.plan  # noqa: B018 - a file that cannot be read is an error, and no closed gate
    demands: dict[str, Callable[[Study], Iterator[str]]] = {
        "frozen_arms": _frozen_arm_faults,
        "eligible_tasks": _eligibility_faults,
        "pinned_inputs": _input_pin_faults,
        "reference_passes": _reference_faults,
        "checkers_available": _checker_faults,
        "accounting": _cost_tracking_faults,
        "open_question": _question_faults,
        "cost_ceiling": _ceiling_faults,
    }
    found = {}
    for name, demand in demands.items():
        try:
            found[name] = list(demand(study))
        except OmsError as error:
            found[name] = [error.one_line()]
    return {
        "schema": "oms-gate/v1",
        "open": not any(found.values()),
        "synthetic": study.plan.synthetic,
        "demands": found,
    }


def task_faults(task: Task, run_code: bool = False) -> list[str]:
    """Its references pass their own steps, and so does its recipe, if it has one."""
    progress.tell(f"proving {task.id}")
    if (faults := reference_faults(task)) or not task.folder.is_file(recipes.RECIPE):
        return faults
    found = recipes.prove(task, run_code=run_code)
    is_fine = found["outcome"] in (TrialOutcome.PASSED, TrialOutcome.NEEDS_REVIEW)
    return [] if is_fine else [f"{task.id}: its recipe does not pass: {found['reason']}"]


def most_spent(entries: list[LedgerLine]) -> float:
    """The most that the launched runs can have cost. One of unknown cost counts as its budget."""
    known = {entry["folder"]: entry["cost_usd"] for entry in of_kind(entries, "launch_end")}
    launches = ((known.get(x["folder"]), x["budget_usd"]) for x in of_kind(entries, "launch"))
    return float(sum(budget if cost is None else cost for cost, budget in launches))


def over_ceiling_reason(study: Study, entries: list[LedgerLine], names: list[str]) -> str | None:
    """Why one more trial in each of these arms could pass the ceiling."""
    if not (ceiling := study.plan.ceiling_usd):
        return "the operator has set no ceiling_usd"
    needed = sum(study.plan.settings(name).limits.budget_usd or 0 for name in names)
    if (so_far := most_spent(entries)) + needed > ceiling + 1e-9:
        return (
            f"${so_far:.2f} of ${ceiling:.2f} is spent, and the next trials may cost ${needed:.2f}"
        )
    return None


def accounting_faults(entries: list[LedgerLine]) -> Iterator[str]:
    budgets = {entry["folder"]: entry["budget_usd"] for entry in of_kind(entries, "launch")}
    for entry in of_kind(entries, "launch_end"):
        if entry["unaccounted"]:
            yield f"{entry['folder']} has no token counts; mend the harness, in a new study"
        elif entry["least_usd"] > budgets[entry["folder"]] + 1e-9:
            yield f"{entry['folder']} cost more than limits.budget_usd; raise that, in a new study"


def _frozen_arm_faults(study: Study) -> Iterator[str]:
    design = arms.frozen_design(study.ledger.read())
    yield from arms.drift(study, design)
    yield from arms.incomparable(design)
    for name, arm in design["arms"].items():
        if unknown := arms.missing_fields(arm):
            yield f"arm {name} does not give {listing(unknown, most=15)}"
        if arm["harness"]["dirty"]:
            yield "the harness has changes that are not committed"


def _eligibility_faults(study: Study) -> Iterator[str]:
    live = {task.id: task for task in study.tasks.live}
    if not live:
        yield "no task declares live mode, under metadata.modes"
    for task in live.values():
        if absent := [name for name in task.spec.metadata.depends_on if name not in live]:
            yield f"{task.id} depends on {listing(absent)}, which is not live"
    if not study.plan.harness.command:
        yield "harness.command is not given"


def _input_pin_faults(study: Study) -> Iterator[str]:
    for task in study.tasks.tasks.values():
        yield from task.unpinned()


def _reference_faults(study: Study) -> Iterator[str]:
    for task in study.tasks.live:
        yield from task_faults(task, study.plan.run_code)


def _checker_faults(study: Study) -> Iterator[str]:
    names = {item.check for task in study.tasks.tasks.values() for item in task.grading.checks}
    yield from negotiate(required_checks=names)["problems"]
    for check in (all_checks()[name] for name in sorted(names & all_checks().keys())):
        if check.needs and not study.plan.run_code:
            yield f"{check.name} runs the agent's code, which needs `run_code: true`"


def _cost_tracking_faults(study: Study) -> Iterator[str]:
    plan = study.plan
    for name in plan.arms:
        model = plan.settings(name).model.get("id")
        if not (plan.prices and model in plan.prices.per_million_usd):
            yield f"arm {name}: there is no dated price for the model {model}"
        if not plan.settings(name).limits.budget_usd:
            yield f"arm {name}: limits.budget_usd does not say what a trial may cost"
    yield from accounting_faults(study.ledger.read())


def _question_faults(study: Study) -> Iterator[str]:
    """Whether a check could answer it is the operator's judgement, so it must be written down."""
    if not is_present(study.plan.question):
        yield "`question` does not say what is asked"
    if not is_present(study.plan.why_not_deterministic):
        yield "`why_not_deterministic` does not say why our checks alone cannot answer it"


def _ceiling_faults(study: Study) -> Iterator[str]:
    if fault := over_ceiling_reason(study, study.ledger.read(), list(study.plan.arms)):
        yield fault
