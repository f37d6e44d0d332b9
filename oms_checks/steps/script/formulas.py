"""A formula or a statistic that a step states, beside the script's of the same name."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from oms_checks.core.errors import OmsError
from oms_checks.datasets.expressions import syntax
from oms_checks.datasets.expressions.database import numbers_from
from oms_checks.steps.script.evidence import Contradiction, Sides
from oms_checks.steps.script.parsing import Script, name_of
from oms_checks.steps.statements import Statement

_SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^"}
# Methods that leave a valid number as it is, or nearly.
_KEEP_VALUES = ("astype", "round", "where", "fillna", "filled", "replace", "to_numpy", "copy")
_FUNCTIONS = ("sqrt", "exp", "log", "log10", "abs", "sin", "cos", "tan", "radians", "degrees")
_STATISTICS = {
    "mean": "mean|average|avg",
    "median": "median",
    "sum": "sum|total",
    "maximum": "max|maximum|highest|largest",
    "minimum": "min|minimum|lowest|smallest",
}
_STATISTIC_NAMES = "|".join(_STATISTICS.values()).split("|")
_DEEPEST = 12  # variables that are defined by each other


class _Opaque(Exception):
    """The script's value is not arithmetic on the stated operands."""


def _spelt(node: ast.expr, script: Script, operands: set[str], depth: int = 0) -> str:
    """The script's value as a formula, with its constants and its other variables written out."""

    def inner(part: ast.expr) -> str:
        return _spelt(part, script, operands, depth + 1)

    if depth > _DEEPEST:
        raise _Opaque
    if name_of(node).lower() in operands and not isinstance(node, ast.Call):
        return name_of(node).lower()
    if (number := script.number(node)) is not None:
        return f"({number!r})"
    match node:
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _SIGNS:
            return f"({inner(left)} {_SIGNS[type(op)]} {inner(right)})"
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return f"(-{inner(operand)})"
        case ast.Name(id=name) if name in script.definitions:
            return inner(script.definitions[name])
        case ast.Call(args=[value]) if name_of(node) in _FUNCTIONS:
            return f"{name_of(node)}({inner(value)})"
        case ast.Call(func=ast.Name(id="round" | "float"), args=[value, *_]):
            return inner(value)
        case ast.Call(
            func=ast.Attribute(value=ast.Name(id="np"), attr="where"), args=[_, one, other]
        ):
            is_filler = script.number(one) is not None or name_of(one) == "nan"
            return inner(other if is_filler else one)
        case ast.Call(func=ast.Attribute(value=owner, attr=method)) if method in _KEEP_VALUES:
            return inner(owner)
    raise _Opaque


def formulas(statement: Statement, sides: Sides) -> Iterator[Contradiction]:
    """Both formulas are worked out on the same made-up numbers, so their spelling is no matter."""
    if not statement.formula:
        return
    script, (name, stated) = sides.script, statement.formula
    made_up = np.random.default_rng(0).uniform(1, 2, (len(stated.columns), 8))
    operands = {x.lower(): row for x, row in zip(stated.columns, made_up, strict=True)}
    values = [value for own, value in script.assigned if own.lower() == name.lower()]
    changes = (x.target for x in script.nodes if isinstance(x, ast.AugAssign))
    if any(name_of(target).lower() in (name.lower(), *operands) for target in changes):
        return
    with suppress(OmsError):
        expected, differing = numbers_from(stated, operands), []
        for value in values:
            try:
                own = syntax.formula(_spelt(value, script, {name.lower(), *operands}))
            except _Opaque:
                continue
            if name.lower() in own.columns and own.text != name.lower():
                return  # it is worked out in stages
            if own.columns and name.lower() not in own.columns:
                if np.allclose(numbers_from(own, operands), expected, rtol=2e-3, equal_nan=True):
                    return
                differing += [value] if len(own.columns) == len(operands) else []
        yield from (sides.quoting(value, name) for value in differing)


def _is_count(value: ast.expr, script: Script) -> bool:
    named = [own for name, own in script.assigned if name == name_of(value) and name]
    texts = map(ast.unparse, named or [value])
    return any(re.search(r"^len\(|'(count|size)'\)?$|\.(count|size)(\(\))?$", x) for x in texts)


def _statistic_in(value: ast.expr, script: Script) -> tuple[str, bool] | None:
    """The one statistic that is the whole of a value, and whether it may have weights."""
    value = script.resolved(value)
    match value:
        case ast.Call(func=ast.Name(id="round" | "float" | "int"), args=[inner, *_]):
            return _statistic_in(inner, script)
        case ast.Call(func=ast.Attribute(value=owner, attr=method)) if method in _KEEP_VALUES:
            return _statistic_in(owner, script)
        case ast.Tuple(elts=[_, ast.Constant(value=str() as name)]):  # as in `agg(a=("b", "sum"))`
            is_plain = True
        case ast.Constant(value=str() as name):
            is_plain = True
        case ast.BinOp(op=ast.Div(), right=divisor) if _is_count(divisor, script):
            name, is_plain = "mean", True
        case ast.Call(args=[*_, ast.Constant(value=str() as name)]) if name in _STATISTIC_NAMES:
            is_plain = False  # as in `agg("sum")`, or a function of the script's own
        case ast.Call(args=arguments):
            name = name_of(value).removeprefix("nan")
            is_plain = len(arguments) < 2 and "weight" not in ast.unparse(value)
        case _:
            return None
    kinds = (kind for kind, spellings in _STATISTICS.items() if re.fullmatch(spellings, name))
    return next(((kind, not is_plain) for kind in kinds), None)


def statistics(statement: Statement, sides: Sides) -> Iterator[Contradiction]:
    """A column is stated as one statistic, and the script takes another, or takes no weights."""
    script, said = sides.script, statement.affirmed.partition(": ")[2]
    stated = [kind for kind, names in _STATISTICS.items() if re.search(rf"\b({names})\b", said)]
    values = [value for name, value in script.assigned if name == statement.name]
    found = [_statistic_in(value, script) for value in values]
    if len(stated) != 1 or not found or not all(found) or re.search(r"[/*]| per |divid", said):
        return
    for kind, has_weights in filter(None, found):
        if kind in stated and (has_weights or "weighted" not in said or kind != "mean"):
            return
        if kind == "sum" and "weighted" in said:  # the weights may add up to one
            return
    yield sides.quoting(values[0], statement.name)
