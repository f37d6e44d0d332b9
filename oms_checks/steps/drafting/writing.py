"""Give each planned step an id, and a name to its inputs and its result."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from oms_checks.core.findings import Json
from oms_checks.steps.drafting.plans import StepPlan
from oms_checks.steps.explanation.subject import Chain, Subject
from oms_checks.steps.explanation.tables import NamedTable
from oms_checks.steps.operations.base import snake

_INPUTS = ("input", "target", "network")


@dataclass
class Writer:
    """An output that another needs is written as far as it had been explained at that time."""

    plans: Mapping[Subject, StepPlan]
    taken: set[str]  # the ids and the names that the manifest has
    steps: list[Json] = field(default_factory=list)
    _results: dict[Subject, list[str]] = field(default_factory=dict)  # after each of its steps
    _busy: set[Subject] = field(default_factory=set)

    def maker_of(self, result: str) -> str | None:
        return next((step["id"] for step in self.steps if step["output"] == result), None)

    def result(self, subject: Subject, found: int | None = None) -> str:
        if subject not in self.plans:
            return subject.product.origin.name
        plan = self.plans[subject]
        earlier = (n + 1 for n, x in enumerate(plan.steps) if found is None or x.found < found)
        count = max(earlier, default=0)
        if subject not in self._busy:
            self._busy.add(subject)
            if subject not in self._results:
                first = min((item.found for item in plan.steps if item.found >= 0), default=None)
                self._results[subject] = [self._name_of(plan.start, subject, first)]
            results = self._results[subject]
            for item in plan.steps[len(results) - 1 : count]:
                results.append(self._write({"input": subject} | item.step, subject, item.found))
            self._busy.remove(subject)
            return results[count]
        return self._results.get(subject, [subject.name])[-1]

    def _name_of(self, table: NamedTable | Chain | str, owner: Subject, found: int | None) -> str:
        if isinstance(table, Chain):
            return self._write({"input": table.start} | table.step, owner, found)
        if isinstance(table, Subject):
            return self.result(table, found)
        return table if isinstance(table, str) else table.name

    def _write(self, step: Json, owner: Subject, found: int | None) -> str:
        inputs = {x: self._name_of(step[x], owner, found) for x in _INPUTS if x in step}
        settings = {"operation": step["operation"], **inputs} | step | inputs
        if settings["operation"] == "nearest":
            settings.setdefault("columns", [])
        if isinstance(formulas := settings.get("expression"), dict) and len(formulas) == 1:
            [(name, formula)] = formulas.items()
            settings["expression"] = f"{name} = {formula}" if name.isidentifier() else formulas
        for other in self.steps:
            if {x: other[x] for x in other if x not in ("id", "output", "drafted")} == settings:
                return str(other["output"])
        own = snake(owner.name) or "result"
        name, result = self.fresh(f"{step['operation']}_{own}"), self.fresh(f"{own}_1")
        self.steps.append({"id": name, **settings, "output": result, "drafted": True})
        return result

    def fresh(self, name: str) -> str:
        stem = name.removesuffix("_1")
        names: Iterable[str] = (name, *(f"{stem}_{n}" for n in range(2, len(self.taken) + 3)))
        found = next(item for item in names if item not in self.taken)
        self.taken.add(found)
        return found
