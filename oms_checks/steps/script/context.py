"""What each rule is given, and what it reports."""

import ast
import copy
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar, cast

from oms_checks.steps.script.parsing import Script
from oms_checks.steps.statements import CLOSE, Statement, numbers_in

T = TypeVar("T")
# One amount in two units: per cent, kilometres, hectares, minutes, km/h, feet and miles.
_UNIT_FACTORS = (1, 100, 1e3, 1e4, 1e6, 60, 3600, 3.6, 0.3048, 1609.344)


def is_same_amount(first: float, second: float) -> bool:
    pairs = (pair for x in _UNIT_FACTORS for pair in ((first * x, second), (first, second * x)))
    return any(math.isclose(*pair, rel_tol=CLOSE) for pair in pairs)


@dataclass(frozen=True)
class Contradiction:
    instead: str  # what the script does, as in "resamples by nearest"
    code: ast.expr | ast.stmt | None = None  # where, unless it is something that the script lacks


@dataclass(frozen=True)
class Context:
    script: Script
    statements: list[Statement]  # of all steps, since another may ask for what the script does
    stated_text: str  # all that the steps say, in lower case
    columns: frozenset[str]  # of the sources, without those that an output carries
    _memory: dict[Any, Any] = field(default_factory=dict)

    def once(self, derive: Callable[["Context"], T]) -> T:
        """What many statements are compared with is worked out for the first."""
        if derive not in self._memory:
            self._memory[derive] = derive(self)
        return cast(T, self._memory[derive])

    @cached_property
    def _stated_numbers(self) -> set[float]:
        return set(numbers_in(self.stated_text))

    def steps_state(self, number: float) -> bool:
        return any(is_same_amount(number, stated) for stated in self._stated_numbers)

    def script_uses(self, number: float) -> bool:
        """In any unit, and as a factor or as a divisor."""
        used = {abs(item) for item in self.script.numbers} - {0, 1}
        is_inverse = any(math.isclose(abs(number) * item, 1, rel_tol=CLOSE) for item in used)
        is_converted = any(is_same_amount(abs(number), item) for item in used)
        return number in self.script.numbers or is_inverse or is_converted

    def quoting(self, code: ast.expr, name: str = "") -> Contradiction:
        """The code with its numbers filled in. A text in it could be a secret, and is left out."""
        shown = ast.unparse(_ForShowing(self.script).visit(code))
        return Contradiction(f"has `{name} = {shown}`" if name else f"has `{shown}`", code)


class _ForShowing(ast.NodeTransformer):
    def __init__(self, script: Script) -> None:
        self.script = script

    def visit(self, node: ast.AST) -> Any:
        match node:
            case ast.Name() if (number := self.script.number(node)) is not None:
                return ast.Name(f"{number:.10g}")
            case ast.Subscript(slice=ast.Constant(value=str() as column)) if column.isidentifier():
                return ast.Name(column)
            case ast.Constant(value=str() | bytes()) | ast.JoinedStr():
                return ast.Constant(...)
        duplicate = copy.copy(node)  # the script's own tree must stay as it is
        for name, value in ast.iter_fields(node):
            setattr(duplicate, name, list(value) if isinstance(value, list) else value)
        return self.generic_visit(duplicate)
