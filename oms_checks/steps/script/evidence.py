"""The two sides that each rule compares, and what a rule reports."""

import ast
from dataclasses import dataclass
from functools import cached_property

from oms_checks.core.text import shorten
from oms_checks.steps.script.parsing import Script, is_same_amount
from oms_checks.steps.statements import Statement, numbers_in


@dataclass(frozen=True)
class Contradiction:
    instead: str  # what the script does, as in "has `slope > 20`"
    code: ast.expr | ast.stmt | None = None  # where, unless it is something that the script lacks


@dataclass(frozen=True)
class Sides:
    script: Script
    statements: list[Statement]  # of all steps, since another may ask for what the script does
    columns: frozenset[str]  # of the sources, without those that an output carries

    @cached_property
    def stated_text(self) -> str:
        return "\n".join(map(str, self.statements)).lower()

    @cached_property
    def _stated_numbers(self) -> set[float]:
        return set(numbers_in(self.stated_text))

    def is_stated(self, number: float) -> bool:
        return any(is_same_amount(number, stated) for stated in self._stated_numbers)

    def quoting(self, code: ast.expr, name: str = "") -> Contradiction:
        """The code itself, and the value of each constant in it."""
        if isinstance(code, ast.Name) and not name:
            name, code = code.id, self.script.resolved(code)
        names = (x for x in ast.walk(code) if isinstance(x, ast.Name))
        known = {x.id: self.script.resolved(x) for x in names if self.script.value(x) is not None}
        values = "".join(f", where `{x}` is `{shorten(ast.unparse(y))}`" for x, y in known.items())
        shown = shorten(ast.unparse(code))
        return Contradiction(f"has `{name}{' = ' if name else ''}{shown}`{values}", code)
