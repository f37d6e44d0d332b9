"""A text that is put together from fixed words and a row's other values, as an id may be."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from oms_checks.datasets import arrays
from oms_checks.datasets.arrays import Floats
from oms_checks.steps.explanation.budget import WorkCost
from oms_checks.steps.explanation.rules.rule import Rule, Values, calculating
from oms_checks.steps.explanation.setting import Setting, spelt_name
from oms_checks.steps.explanation.subject import RowSelection, Subject
from oms_checks.steps.explanation.tables import MOST_COLUMNS, NamedTable, as_numbers
from oms_checks.steps.operations.formulas import literal

_NUMBER = re.compile(r"(\d+)")
Part = Callable[[RowSelection], Floats]


def texts(_: Setting, subject: Subject, __: Sequence[NamedTable]) -> Iterator[Rule]:
    for name in [item for item in subject.open if not subject.is_numeric(item)]:
        cells = subject.cells(name, subject.sample.rows).to_pylist()
        if not all(isinstance(item, str) for item in cells):
            continue
        pieces = [_NUMBER.split(item) for item in cells]
        words = {tuple(item[::2]) for item in pieces}
        if len(words) > 1 or not 3 <= len(pieces[0]) <= 7 or max(map(len, cells)) > 60:
            continue
        numbers = np.array([item[1::2] for item in pieces], float).T
        found = [_part_with(subject, values) for values in numbers]
        if len(parts := [item for item in found if item]) == len(found):
            yield _rule(subject, name, pieces[0][::2], parts)


def _part_with(subject: Subject, values: Floats) -> tuple[str, Part] | None:
    """The first column or grid index that has these values in the sample."""
    own = [name for name in subject.usable if subject.is_numeric(name) and subject.is_label(name)]
    found: dict[str, Part] = {name: partial(subject.values, name) for name in own[:MOST_COLUMNS]}
    if subject.cell:
        found["grid_column"], found["grid_row"] = (partial(_place, subject, n) for n in (0, 1))
    return next((x for x in found.items() if np.array_equal(x[1](subject.sample), values)), None)


def _place(subject: Subject, axis: int, view: RowSelection) -> Floats:
    assert subject.own and subject.cell
    return np.asarray(np.round(subject.own.shapes(view).boxes[:, axis] / subject.cell))


def _rule(subject: Subject, name: str, words: list[str], parts: list[tuple[str, Part]]) -> Rule:
    def values(view: RowSelection) -> Values:
        subject.budget.spend(len(view), WorkCost.SHAPE)
        pattern = "{:.0f}".join(word.replace("{", "{{").replace("}", "}}") for word in words)
        rows = zip(*(part(view).tolist() for _, part in parts), strict=True)
        return Values.exactly(as_numbers(arrays.from_texts([pattern.format(*x) for x in rows])))

    terms = [literal(words[0])]
    for (column, _), word in zip(parts, words[1:], strict=True):
        terms += [spelt_name(column), literal(word)]
    formula = f"concat({', '.join(term for term in terms if term != literal(''))})"
    return Rule(formula, values, partial(calculating, formula), 1, is_text=True, only_for=name)
