"""A formula in a step that we cannot follow, checked against the output's own columns."""

import re

import numpy as np

from oms_checks.core.text import spelling
from oms_checks.datasets import keyed
from oms_checks.datasets.expressions.database import numbers_from
from oms_checks.datasets.expressions.syntax import Expression
from oms_checks.project.folder import Project, remembered
from oms_checks.steps.explanation.budget import WorkCost
from oms_checks.steps.explanation.setting import Setting
from oms_checks.steps.explanation.subject import Subject
from oms_checks.steps.graph import Node
from oms_checks.steps.statements import (
    CLOSE,
    EITHER_SIDE,
    ROUNDING,
    Statement,
    statements_of,
    text_of,
)

_ABOUT_NULLS = re.compile(
    r"(?i)\b(fill|default|zero|coalesce|imput|skip|suppress|missing|nodata|0\b)"
)


@remembered
def _statements(_: Project, node: Node) -> list[Statement]:
    """Every column asks for them, and each formula is parsed only once."""
    return [item for item in statements_of(node) if not ROUNDING.search(item.setting)]


def _last_definition(subject: Subject, name: str) -> tuple[Statement, Expression] | None:
    """None if a later step is unknown, or names the column or an operand: it may change them."""
    later = ""
    for node in reversed(subject.product.nodes):
        statements = _statements(subject.product.graph.project, node)
        for item in statements:
            if item.definition and item.definition.name == name:
                formula = item.definition.formula
                names = "|".join(map(re.escape, (name, *formula.columns)))
                return None if re.search(rf"(?i)\b({names})\b", later) else (item, formula)
        if node.obstacle or node.reading.is_guess or any(x.regroups for x in node.operations):
            return None
        if not node.exports:
            later += "".join(f" {item}" for item in statements if "sort" not in item.setting)
    return None


def formula_broken(setting: Setting, subject: Subject, name: str) -> None:
    if not (found := _last_definition(subject, name)):
        return
    statement, formula = found
    columns = {x.lower(): spelling(x, subject.columns) or "" for x in formula.columns}
    if not all(own and subject.is_numeric(own) for own in columns.values()):
        return
    setting.budget.spend(subject.size * len(columns), WorkCost.SORT)
    operands = {x: subject.numbers(own) for x, own in columns.items()}
    right, delivered = numbers_from(formula, operands), subject.numbers(name)
    room = keyed.rounding_error(delivered) + CLOSE * np.abs(right)
    for operand, values in operands.items():
        rounding = keyed.rounding_error(values)  # it may have been rounded after it was used
        for sign in (-1, 1):
            moved = operands | {operand: values + sign * rounding}
            room = room + np.abs(numbers_from(formula, moved) - right)
    is_wrong = np.abs(delivered - right) > room
    # A few rows may be exceptions that the step states in words.
    is_wrong &= is_wrong.sum() > np.isfinite(right + delivered).sum() / 2
    later = subject.product.nodes[subject.product.nodes.index(statement.node) :]
    if not any(_ABOUT_NULLS.search(text_of(node)) for node in later):
        is_wrong |= np.isnan(sum(operands.values())) & np.isnan(right) & ~np.isnan(delivered)
    if len(rows := np.flatnonzero(is_wrong)):
        message = f"{name} is not {formula.text}, as step {statement.node.name} says, in "

        def say(row: int) -> str:
            expected = "no value" if np.isnan(right[row]) else f"{right[row]:,.6g}"
            return f"{name} is {subject.text_at(name, row)}, and that gives {expected}"

        subject.suspect(
            "values_break_rule", name, message + subject.share(rows), EITHER_SIDE, rows, say
        )
