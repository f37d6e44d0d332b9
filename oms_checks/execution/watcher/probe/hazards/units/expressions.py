"""Work out the unit of an expression in the project's code, without evaluating any of it.

A value is a `Unit`, a constant number, a list of values for a tuple, or None if we cannot tell.
"""

from __future__ import annotations

import ast
import re
from typing import Any

from ... import source
from ...source import column_in, index_of
from ..names import is_amount
from . import algebra
from .algebra import METRE, PERCENT, PLAIN, Unit

_KEEPING = (  # the functions and methods whose result has the unit of what they are given
    "sum mean median min max std quantile percentile cumsum average nansum nanmean nanmedian "
    "nanmin nanmax round abs float int astype array asarray to_numpy tolist list Series item copy "
    "fillna dropna clip reindex groupby sort_values get values hypot minimum maximum ravel dict"
)
_KEEPS_UNIT = frozenset(_KEEPING.split())
_GIVES_PLAIN = frozenset(
    ["len", "count", "size", "nunique", "count_nonzero", "sin", "cos", "arcsin", "asin", "arctan2"]
) | {"atan2", "arccos", "acos", "radians", "deg2rad"}
_MEASURED_BY_GEOD = {
    "inv": [None, None, METRE],
    "geometry_length": METRE,
    "line_length": METRE,
    "geometry_area_perimeter": [METRE.power(2), METRE],
}
_MODULES = ("np", "numpy", "pd", "pandas", "math")
_A_SHAPE = re.compile(r"geom|line|seg|poly|shape|point|\bpt|union|\)$", re.I)
_SCALED = re.compile(r"(?i)(^|_)(k|m|mn|thousands?|millions?|1000s?)$")
_MULTIPLIERS = (0.5, 1, 2, 3, 4)


class Expressions:
    """`measured` has the unit of the CRS on each line that measured, and under 0 that of all."""

    def __init__(self, file: str, measured: dict[int, Unit | None]) -> None:
        self.file, self.measured = file, measured
        self.variables: dict[str, Any] = {}
        self.columns: dict[str, Any] = {}  # of any table: they are told apart only by name
        self.names_read: set[str] = set()
        self.unseen_conversions: list[float] = []  # of things that may be whole tables

    def compare(self, node: Any, one: Any, other: Any) -> None:
        """Called with two values that must have the same unit."""

    def store(self, known: dict[str, Any], name: str, value: Any, node: Any) -> None:
        """Called when a value gets a name."""

    def call_own(self, node: ast.Call, arguments: list[Any], keywords: dict[Any, Any]) -> Any:
        """Called for a function that is not known here."""

    def of(self, node: Any) -> Any:
        return getattr(self, f"_{type(node).__name__.lower()}", self._other)(node)

    def look_up(self, known: dict[str, Any], name: str) -> Any:
        self.names_read.add(name)
        if known.get(name) is not None:
            return known[name]
        if unit := algebra.unit_named(name):
            return None if unit == PERCENT else unit  # a source's percentage may be a fraction
        is_count = is_amount(name) or name.startswith(("n_", "num_")) or name.endswith("cells")
        return PLAIN if is_count and not _SCALED.search(name) and "area" not in name else None

    def bind(self, target: Any, value: Any, node: Any) -> None:
        if isinstance(target, (ast.Tuple, ast.List)):
            is_each = isinstance(value, list) and len(value) == len(target.elts)
            for place, item in enumerate(target.elts):
                self.bind(item, value[place] if is_each else None, node)
        elif isinstance(target, ast.Name):
            self.store(self.variables, target.id, value, node)
        elif name := column_in(target):
            self.store(self.columns, name, value, node)

    def bind_each(self, target: Any, iterable: Any) -> None:
        name = source.called_name(iterable)
        if name == "zip":
            value = [self.of(item) for item in iterable.args]
        else:
            value = [None, self.of(iterable.func)] if name == "items" else self.of(iterable)
        self.bind(target, value if name or isinstance(value, Unit) else None, target)

    def crs_unit(self, node: Any, receiver: Any) -> Unit | None:
        for line in range(node.lineno, node.end_lineno + 1):
            if line in self.measured:
                return self.measured[line]
        is_shape = _A_SHAPE.search(source.segment(self.file, receiver))
        return self.measured.get(0) if is_shape else None

    def _other(self, node: Any) -> None:
        for child in ast.iter_child_nodes(node):
            self.of(child)

    def _constant(self, node: Any) -> Any:
        if type(node.value) not in (int, float):
            return None
        return float(node.value)

    def _name(self, node: Any) -> Any:
        return self.look_up(self.variables, node.id)

    def _tuple(self, node: Any) -> Any:
        return [self.of(item) for item in node.elts]

    def _unaryop(self, node: Any) -> Any:
        return self.of(node.operand)

    def _ifexp(self, node: Any) -> Any:
        self.of(node.test)
        return _common(self.of(node.body), self.of(node.orelse))

    def _listcomp(self, node: Any) -> Any:
        for generator in node.generators:
            self.bind_each(generator.target, generator.iter)
            self._other(ast.Tuple(generator.ifs, ast.Load()))
        return self.of(node.value if isinstance(node, ast.DictComp) else node.elt)

    _generatorexp = _dictcomp = _listcomp

    def _dict(self, node: Any) -> None:
        for key, item in zip(node.keys, node.values):
            value = self.of(item)
            if isinstance(getattr(key, "value", None), str) and isinstance(value, Unit):
                self.store(self.columns, key.value, value, item)

    def _compare(self, node: Any) -> Any:
        self.compare(node, self.of(node.left), self.of(node.comparators[0]))
        return PLAIN

    def _attribute(self, node: Any) -> Any:
        inner = self.of(node.value)
        if node.attr in ("area", "length") and (unit := self.crs_unit(node, node.value)):
            return unit.power(2 if node.attr == "area" else 1)
        if node.attr == "res" and (unit := self.measured.get(0)):
            return [unit, unit]
        if node.attr in ("a", "e") and "transform" in source.segment(self.file, node.value):
            return self.measured.get(0)
        if node.attr in ("values", "loc", "iloc", "at", "items"):
            return inner
        return PLAIN if node.attr in ("pi", "size") else self.look_up(self.columns, node.attr)

    def _subscript(self, node: Any) -> Any:
        inner, index = self.of(node.value), self.of(index_of(node))
        if name := column_in(node):
            return self.look_up(self.columns, name)
        if isinstance(inner, list):
            return inner[int(index)] if index in range(-len(inner), len(inner)) else None
        return inner

    def _binop(self, node: Any) -> Any:
        left, right, kind = self.of(node.left), self.of(node.right), type(node.op)
        if isinstance(left, list) or isinstance(right, list):
            return None
        if kind in (ast.Add, ast.Sub):
            self.compare(node, left, right)
            return _common(left, right)
        if kind is ast.Pow and isinstance(right, float) and left and abs(right) < 10:
            return left.power(right) if isinstance(left, Unit) else abs(left) ** right
        if kind in (ast.BitAnd, ast.BitOr):
            return PLAIN
        if kind is ast.Mult and left == right == PLAIN and column_in(node.left):
            if column_in(node.right):  # two counts are not multiplied, so one is a rate
                return None
        if kind is ast.Div and right:
            right = right.power(-1) if isinstance(right, Unit) else 1 / right
        elif kind not in (ast.Mult, ast.Div):
            return None
        if kind is ast.Mult and source.mentions("^(arc|a)(sin|cos|tan2)$"):
            left, right = (algebra.as_earth_radius(side) for side in (left, right))
        is_named = isinstance(node.left, ast.Name) or column_in(node.left)
        if kind is ast.Div and left is None and is_named and not isinstance(right, float):
            return right or PLAIN  # an amount per something, whatever it is an amount of
        for one, other, written in ((left, right, node.left), (right, left, node.right)):
            if isinstance(other, float) and not isinstance(one, float):
                return self._scaled(one, other, written)
        if isinstance(left, Unit) and isinstance(right, Unit):
            return left.times(right)
        return left * right if isinstance(left, float) and isinstance(right, float) else None

    def _scaled(self, value: Unit | None, factor: float, written: Any) -> Unit | None:
        if not algebra.is_conversion(factor):
            return value if factor in _MULTIPLIERS or (factor and 1 / factor in (3, 4)) else None
        if value is None and not column_in(written):
            self.unseen_conversions.append(factor)
        return value and value.times(Unit(1 / factor))

    def _call(self, node: Any) -> Any:
        name, receiver = source.called_name(node), getattr(node.func, "value", None)
        arguments = [self.of(item) for item in node.args]
        keywords = {item.arg: self.of(item.value) for item in node.keywords}
        if receiver is None or getattr(receiver, "id", "") in _MODULES:
            subject = arguments[0] if arguments else None
        else:
            subject = self.of(receiver)
        if name in ("div", "divide", "mul", "multiply") and arguments:
            self.unseen_conversions += [x for x in arguments if isinstance(x, float) and x]
        if name == "distance" and receiver is not None:
            return self.crs_unit(node, receiver)
        if name in _GIVES_PLAIN:
            return PLAIN
        if name in _MEASURED_BY_GEOD and arguments:
            return _MEASURED_BY_GEOD[name]
        if name == "sqrt" and isinstance(subject, Unit):
            return subject.power(0.5)
        if name == "map" and len(arguments) == 1:
            return arguments[0]
        if name in _KEEPS_UNIT and isinstance(subject, (Unit, float)):
            return subject
        return self.call_own(node, arguments, keywords)


def _common(one: Any, other: Any) -> Unit | None:
    units = {value for value in (one, other) if isinstance(value, Unit)}
    return units.pop() if len(units) == 1 and None not in (one, other) else None
