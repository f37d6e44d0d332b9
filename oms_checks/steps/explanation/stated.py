"""A formula in a step that we cannot follow, checked against the output's own columns."""

import re

import numpy as np

from oms_checks.core.text import spelling
from oms_checks.datasets import keyed
from oms_checks.datasets.expressions.database import numbers_from
from oms_checks.datasets.expressions.syntax import Expression
from oms_checks.steps.explanation.budget import WorkCost
from oms_checks.steps.explanation.setting import Setting
from oms_checks.steps.explanation.subject import Subject
from oms_checks.steps.statements import Statement, statements_of

_FILLS = re.compile(r"(?i)fill|default|zero|coalesce|\b(as|is|are|gets?|or|else|otherwise|:) 0\b")


def _last_formula(subject: Subject, name: str) -> tuple[Statement, Expression] | None:
    """None if a later step names the column or an operand, since it may change them."""
    later = ""
    for node in reversed(subject.product.nodes):
        statements = [item for item in statements_of(node) if "round" not in item.setting]
        for item in statements:
            if item.formula and item.formula[0] == name:
                names = "|".join(map(re.escape, (name, *item.formula[1].columns)))
                return None if re.search(rf"\b({names})\b", later) else (item, item.formula[1])
        if not node.exports:
            later += " ".join(f" {item}" for item in statements if "sort" not in item.setting)
    return None


def formula_broken(setting: Setting, subject: Subject, name: str) -> None:
    if not (found := _last_formula(subject, name)):
        return
    statement, formula = found
    columns = {x.lower(): spelling(x, subject.columns) or "" for x in formula.columns}
    if not all(own and subject.is_numeric(own) for own in columns.values()):
        return
    setting.budget.spend(subject.size * len(columns), WorkCost.SORT)
    operands = {x: subject.numbers(own) for x, own in columns.items()}
    right, delivered = numbers_from(formula, operands), subject.numbers(name)
    room = keyed.rounding_error(delivered) + 1e-6 * np.abs(right)
    for operand, values in operands.items():
        for sign in (-1, 1):  # the operands may have been rounded after they were used
            moved = operands | {operand: values + sign * keyed.rounding_error(values)}
            room = room + np.abs(numbers_from(formula, moved) - right)
    is_wrong = np.abs(delivered - right) > room
    # A few rows may be exceptions that the step states in words.
    is_wrong &= is_wrong.sum() > np.isfinite(right + delivered).sum() / 2
    said = " ".join(str(item) for node in subject.product.nodes for item in statements_of(node))
    if not _FILLS.search(said):
        is_wrong |= np.isnan(sum(operands.values())) & np.isnan(right) & ~np.isnan(delivered)
    if len(rows := np.flatnonzero(is_wrong)):
        message = f"{name} is not {formula.text}, as step {statement.node.name} says, in "

        def say(row: int) -> str:
            expected = "no value" if np.isnan(right[row]) else f"{right[row]:,.6g}"
            return f"{name} is {subject.text_at(name, row)}, and that gives {expected}"

        fix = "change the script, or the step if the script is right"
        subject.suspect("values_break_rule", name, message + subject.share(rows), fix, rows, say)
