"""A formula or a statistic that a step states, beside the script's of the same name."""

import ast
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from oms_checks.core.errors import OmsError
from oms_checks.datasets.expressions import syntax
from oms_checks.datasets.expressions.database import numbers_from
from oms_checks.steps.script.context import Context, Contradiction
from oms_checks.steps.script.parsing import Script, name_of
from oms_checks.steps.statements import CLOSE, Statement, numbers_in

_SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^"}
# Methods that leave a valid number as it is, or nearly.
_KEEP_VALUES = ("astype", "round", "where", "fillna", "filled", "replace", "to_numpy", "copy")
_FUNCTIONS = ("sqrt", "exp", "abs")
_STATISTICS = {
    **dict.fromkeys(["mean", "average", "avg"], "mean"),
    **dict.fromkeys(["sum", "total"], "sum"),
    **dict.fromkeys(["max", "maximum"], "maximum"),
    **dict.fromkeys(["min", "minimum"], "minimum"),
    "median": "median",
}
_OPENS_WITH_A_STATISTIC = re.compile(rf"(?:the )?(?:\S*weighted )?({'|'.join(_STATISTICS)})\b")
_IS_WEIGHTED = re.compile(r"\bweighted (by|mean|average)")
_COUNTS = re.compile(r"^len\(|'(count|size)'\)?$|\.(count|size)(\(\))?$")
_DEEPEST = 12  # variables that are defined by each other


class _NotArithmetic(Exception):
    """The script's value is not plain arithmetic on the stated operands."""


def _unwrapped(node: ast.expr, script: Script) -> ast.expr:
    """Without the calls around it that only round it, or mask its invalid values."""
    match node:
        case ast.Call(func=ast.Name(id="round" | "float" | "int"), args=[value, *_]):
            return _unwrapped(value, script)
        case ast.Call(func=ast.Attribute(value=ast.Name(id="np" | "numpy"), attr="where")):
            values = [x for x in node.args[1:] if script.number(x) is None and name_of(x) != "nan"]
            return _unwrapped(values[0], script) if len(values) == 1 else node
        case ast.Call(func=ast.Attribute(value=ast.Name(id="np" | "numpy"))):
            return node
        case ast.Call(func=ast.Attribute(value=owner, attr=method)) if method in _KEEP_VALUES:
            return _unwrapped(owner, script)
    return node


def _as_formula(node: ast.expr, script: Script, operands: set[str], depth: int = 0) -> str:
    """The script's value, with its constants and its other variables written out."""

    def inner(part: ast.expr) -> str:
        return _as_formula(part, script, operands, depth + 1)

    node = _unwrapped(node, script)
    if name_of(node).lower() in operands and not isinstance(node, ast.Call):
        return name_of(node).lower()
    if (number := script.number(node)) is not None and math.isfinite(number):
        return f"({number!r})"
    match node if depth < _DEEPEST else None:
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _SIGNS:
            return f"({inner(left)} {_SIGNS[type(op)]} {inner(right)})"
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return f"(-{inner(operand)})"
        case ast.Name(id=name) if name in script.definitions:
            return inner(script.definitions[name])
        case ast.Call(args=[value]) if name_of(node) in _FUNCTIONS:
            return f"{name_of(node)}({inner(value)})"
    raise _NotArithmetic


def _is_made_in_stages(name: str, script: Script) -> bool:
    values = (_unwrapped(value, script) for value in script.assigned.get(name, []))
    parts = (part for value in values for part in ast.walk(value) if part is not value)
    changes = (node.target for node in script.nodes if isinstance(node, ast.AugAssign))
    return any(name_of(node) == name for node in (*parts, *changes))


def other_formula(statement: Statement, context: Context) -> Iterator[Contradiction]:
    """Both formulas are worked out on the same made-up numbers, so their spelling is no matter."""
    script, definition = context.script, statement.definition
    if not definition or _is_made_in_stages(definition.name, script):
        return
    name, stated = definition
    made_up = np.random.default_rng(0).uniform(1, 2, (len(stated.columns), 8))
    operands = {x.lower(): row for x, row in zip(stated.columns, made_up, strict=True)}
    differing = []
    for value in script.assigned.get(name, []):
        with suppress(_NotArithmetic, OmsError), np.errstate(all="ignore"):
            written = syntax.formula(_as_formula(value, script, set(operands)))
            if len(written.columns) == len(operands):
                ratios = numbers_from(written, operands) / numbers_from(stated, operands)
                # A formula with no number in it may leave its units unsaid.
                expected = 1 if numbers_in(stated.text) else abs(ratios[0])
                if np.allclose(ratios[np.isfinite(ratios)], expected, rtol=CLOSE):
                    return
                differing.append(value)
    yield from (context.quoting(value, name) for value in differing)


class _Statistic(NamedTuple):
    kind: str
    may_have_weights: bool


def _is_count(value: ast.expr, script: Script) -> bool:
    values = script.assigned.get(name_of(value)) if name_of(value) else None
    return any(_COUNTS.search(ast.unparse(item)) for item in values or [value])


def _statistic_in(value: ast.expr, script: Script) -> _Statistic | None:
    """The one statistic that is the whole of a value."""
    may_have_weights = False
    match value := _unwrapped(script.resolved(_unwrapped(value, script)), script):
        case ast.Constant(value=str() as name) | ast.Tuple([_, ast.Constant(value=str() as name)]):
            pass  # as in `agg(people=("pop", "sum"))`
        case ast.BinOp(op=ast.Div(), right=divisor) if _is_count(divisor, script):
            name = "mean"
        case ast.Call(args=[*_, ast.Constant(value=str() as name)]) if name in _STATISTICS:
            may_have_weights = True  # it may be a function of the script's own
        case ast.Call(args=arguments):
            name = name_of(value).removeprefix("nan")
            may_have_weights = len(arguments) > 1 or "weight" in ast.unparse(value)
        case _:
            return None
    return _Statistic(_STATISTICS[name], may_have_weights) if name in _STATISTICS else None


def other_statistic(statement: Statement, context: Context) -> Iterator[Contradiction]:
    """A column is stated as one statistic, and the script takes another, or takes no weights."""
    script, said = context.script, statement.affirmed.partition(": ")[2]
    opening = _OPENS_WITH_A_STATISTIC.match(said)
    if not opening or re.search(r"[/*]| per |divid", said):
        return
    stated, is_weighted = _STATISTICS[opening[1]], _IS_WEIGHTED.search(said)
    found = {
        value: _statistic_in(value, script) for value in script.assigned.get(statement.name, [])
    }
    contradictions = []
    for value, statistic in found.items():
        if statistic is None or (is_weighted and statistic.kind == "sum"):  # of shares of a whole
            return
        if statistic.kind != stated:
            contradictions.append(Contradiction(f"takes the {statistic.kind}", value))
        elif is_weighted and not statistic.may_have_weights:
            contradictions.append(Contradiction(f"takes the {stated} without weights", value))
        else:
            return
    yield from contradictions
