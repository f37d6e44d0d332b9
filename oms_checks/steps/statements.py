"""What a step says in its author's own words, taken apart without knowing its operation."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from oms_checks.core.errors import ExpressionRefused
from oms_checks.steps.graph import Node
from oms_checks.steps.operations.base import snake
from oms_checks.steps.reading import settings_of
from oms_checks.steps.settings import gist

if TYPE_CHECKING:
    from oms_checks.datasets.expressions.syntax import Expression

NUMBER = r"(?<![\w.])-?(?:\d{1,3}(?:,\d{3})+(?![\d,])|\d+)(?:\.\d+)?(?:e-?\d+)?"
ROUNDING = re.compile(r"\bround|decimal|precision")  # in a setting's name
CLOSE = 2e-3  # a step may give a factor to three figures
EITHER_SIDE = "change the script, or the step if the script is right"
_LONGEST = 2_000  # characters of one statement
_NAMES_THE_COLUMN = ("output_field", "output_column", "into", "as", "field", "column", "name")
_ASSIGNMENT = re.compile(r"\s*([A-Za-z_]\w*)\s*=(?!=)(.+)")
_ARITHMETIC = re.compile(r"[*/+]| - ")
# What may follow a formula without changing the values that it gives.
_REMARK = re.compile(r"[,;] *\(?(rounded|to \d decimal|null|nodata|no data|empty|blank)\b.*")
# With one of these in its step, a formula may be only a part of the truth. Angles and logarithms
# each have two usual meanings.
_QUALIFIES_A_FORMULA = re.compile(
    r"(?i)\b(cap|capped|clip|clamp|floor|ceil|negative|then|first|units?|per 1|publish|signific)"
    r"|scal(ed|ing)|normali|round\w*:? (up|down|to the|-)|nearest \d|\b(sin|cos|tan|log)\("
)
_DENIAL = re.compile(r"\b(no|not|never|without|ignor\w+|rather than|instead of|regardless)\b")


def words_in(text: object) -> frozenset[str]:
    return gist(snake(text)[:_LONGEST])


def numbers_in(text: str) -> list[float]:
    return [float(item.replace(",", "")) for item in re.findall(NUMBER, text)]


class Definition(NamedTuple):
    name: str
    formula: "Expression"


@dataclass(frozen=True, eq=False)
class Statement:
    """One setting of a step, or one entry of a setting that is a mapping."""

    node: Node
    setting: str
    name: str  # of the entry, or else of the setting
    value: Any

    def __str__(self) -> str:
        return f"{self.name}: {self.written}"

    @cached_property
    def written(self) -> str:
        value = str(self.value).lower() if isinstance(self.value, bool) else self.value
        return " ".join(str(value)[:_LONGEST].split())

    @cached_property
    def topic(self) -> str:
        """The names that say what it is about, such as "warp raster; resampling"."""
        names = (self.node.step.operation, self.setting, self.name)
        return "; ".join(snake(name).replace("_", " ") for name in names)

    @cached_property
    def amount(self) -> float | None:
        """Its number, if it is just that or a number with a unit. Decimal places are no amount."""
        is_amount = re.fullmatch(rf"{NUMBER}( ?[^\W\d]\S*)?", self.written)
        return (
            numbers_in(self.written)[0] if is_amount and not ROUNDING.search(self.setting) else None
        )

    @cached_property
    def affirmed(self) -> str:
        """In lower case, with spaces for underscores, and without the clauses that deny a thing."""
        clauses = re.split(r"[.;,] |[()]| but ", str(self).lower().replace("_", " "))
        return "; ".join(clause for clause in clauses if not _DENIAL.search(clause))

    @cached_property
    def definition(self) -> Definition | None:
        """The column that it gives a formula for, if that is plain arithmetic on each row."""
        from oms_checks.datasets.expressions.syntax import formula

        name, text = self.name, _REMARK.sub("", self.written)
        if not (isinstance(self.value, str) and _ARITHMETIC.search(text)):
            return None
        if _QUALIFIES_A_FORMULA.search(text_of(self.node)):
            return None
        if assignment := _ASSIGNMENT.fullmatch(text):
            name, text = assignment.groups()
        elif name in ("expression", "formula"):
            settings = map(settings_of(self.node.step).get, _NAMES_THE_COLUMN)
            named = (value for value in settings if isinstance(value, str))
            name = next(iter((*self.node.writes, *named, *self.node.step.writes)), name)
        with suppress(ExpressionRefused):
            found = formula(text)
            is_arithmetic = found.columns and found.is_row_by_row and not found.is_condition
            return Definition(name, found) if is_arithmetic and name not in found.columns else None
        return None


def statements_of(node: Node) -> list[Statement]:
    """Its operation and its settings. A description is too free to hold a script to."""
    settings = {"operation": node.step.operation} | settings_of(node.step)
    return [
        Statement(node, setting, name, value)
        for setting, whole in settings.items()
        for name, value in _entries(setting, whole)
    ]


def text_of(node: Node) -> str:
    """All that a step says, with its notes."""
    notes = (str(node.step.extra(name) or "")[:_LONGEST] for name in ("description", "note"))
    return "\n".join([*map(str, statements_of(node)), *notes])


def _entries(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _entries(str(key), item)
    elif isinstance(value, list) and any(map(_is_compound, value)):
        for item in value:
            yield from _entries(name, item)
    elif value is not None:
        yield name, value


def _is_compound(item: object) -> bool:
    return isinstance(item, dict | list) or bool(re.search("[<>=]", str(item)))
