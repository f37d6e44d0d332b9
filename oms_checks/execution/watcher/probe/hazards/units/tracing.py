"""Read a script up to a line, statement by statement, and collect the units that disagree."""

from __future__ import annotations

import ast
from contextlib import suppress
from typing import Any, NamedTuple

from ... import source
from ...source import column_in, index_of
from ...targets import ROUTES
from . import algebra
from .algebra import PERCENT, PLAIN, Unit
from .expressions import Expressions

_DEEPEST, _MOST_STATEMENTS = 4, 5000
_NAMING_COLUMNS = ("assign", "add_edge", "dict")
_KEEPING_STATISTICS = ("sum", "mean", "median", "min", "max", "first")


class Mismatch(NamedTuple):
    node: Any
    found: Unit
    wanted: Unit
    name: str | None  # the name that states the wanted unit; None where two values meet


class _Reached(Exception):
    """The script has got no further than this statement."""


class Tracer(Expressions):
    def __init__(self, file: str, measured: dict[int, Unit | None], last_line: int) -> None:
        super().__init__(file, measured)
        self._last_line, self._depth, self._left = last_line, 0, _MOST_STATEMENTS
        self._functions: dict[str, Any] = {}
        self._found: dict[object, Mismatch] = {}
        self._returned: list[Any] = []

    def mismatches(self) -> list[Mismatch]:
        with suppress(_Reached):
            self._run(source.parsed(self.file)[1].body)
        factors = [x**sign for x in self.unseen_conversions for sign in (1, -1)]
        return [
            item
            for item in self._found.values()
            if not any(algebra.is_near(item.found.size / item.wanted.size, x) for x in factors)
        ]

    def compare(self, node: Any, one: Any, other: Any) -> None:
        if _are_comparable(one, other) and not one.measures_like(PLAIN):
            if not algebra.is_near(one.size, other.size) and not self.names_read & set(self._found):
                self._found[node] = Mismatch(node, one, other, None)

    def store(self, known: dict[str, Any], name: str, value: Any, node: Any) -> None:
        named, is_changed = algebra.unit_named(name), name in self.names_read
        if is_changed and known.get(name) is None and self.look_up(known, name):
            value = None  # only its name said what it was before, and that is being put right
        elif known is self.columns and not is_changed and known.get(name) not in (None, value):
            value = None  # another table has a column of this name
        if isinstance(value, float) and named and not algebra.is_name_of_a_factor(name):
            value = None if isinstance(getattr(node, "value", node), ast.Constant) else value
        elif named and isinstance(value, Unit) and not value.measures_like(named):
            value = None
        known[name] = value
        earlier = self._found.pop(name, None)
        if not named or not _are_comparable(value, named):
            return
        misnamed = self.names_read & set(self._found)
        if algebra.is_near(value.size, named.size):
            for other in misnamed - set(self.columns):  # a variable that was only badly named
                del self._found[other]
        elif not misnamed and not _may_be_meant(self.file, name, value, named, node):
            self._found[name] = Mismatch(earlier.node if earlier else node, value, named, name)

    def call_own(self, node: ast.Call, arguments: list[Any], keywords: dict[Any, Any]) -> Any:
        name = source.called_name(node)
        written = {item.arg: item.value for item in node.keywords}
        if name in self._functions and isinstance(node.func, ast.Name):
            return self._enter(self._functions[name], node, arguments, keywords)
        if name in ROUTES.split() or name == "path_weight":
            given = (
                written.get("weight") or written.get("distance") or next(reversed(node.args), None)
            )
            weight = getattr(given, "value", None)
            unit = self.look_up(self.columns, weight) if isinstance(weight, str) else None
            self.compare(node, unit, keywords.get("cutoff") or keywords.get("radius"))
            return unit if name.endswith(("length", "weight")) else None
        if name in ("buffer", "dwithin", "sjoin", "sjoin_nearest"):
            reach = keywords.get("distance") or keywords.get("max_distance")
            reach = reach or (arguments[-1] if arguments and "join" not in name else None)
            self.compare(node, self.crs_unit(node, node.func), reach)
            if isinstance(column := getattr(written.get("distance_col"), "value", None), str):
                self.store(self.columns, column, self.crs_unit(node, node.func), node)
        elif name in _NAMING_COLUMNS:
            for column in filter(None, keywords):
                self.store(self.columns, column, keywords[column], written[column])
        elif name == "agg":
            for column, how in written.items():
                old, function = [getattr(x, "value", None) for x in getattr(how, "elts", [0, 0])]
                if column and isinstance(old, str) and function in _KEEPING_STATISTICS:
                    self.store(self.columns, column, self.look_up(self.columns, old), how)
        return None

    def _enter(self, function: Any, node: Any, arguments: list[Any], keywords: Any) -> Any:
        if self._depth >= _DEEPEST:
            return None
        outside = self.variables, self._returned, set(self.names_read)
        self.variables, self._returned, self.names_read = dict(self.variables), [], set()
        names = [item.arg for item in function.args.args]
        given = {**dict(zip(names, arguments)), **keywords}
        for name in names:
            self.store(self.variables, name, given.get(name), node)
        self._depth += 1
        self._run(function.body)
        self._depth -= 1
        results = [value for value in self._returned if isinstance(value, (Unit, list))]
        self.variables, self._returned, self.names_read = outside
        return results[0] if results and results.count(results[0]) == len(results) else None

    def _run(self, statements: list[Any]) -> None:
        for statement in statements:
            self.names_read, self._left = set(), self._left - 1
            if isinstance(statement, ast.FunctionDef):
                self._functions[statement.name] = statement
            elif hasattr(statement, "body"):
                self._run_block(statement)
            else:
                self._run_simple(statement)
                if self._left <= 0 or statement.lineno <= self._last_line <= statement.end_lineno:
                    raise _Reached

    def _run_block(self, statement: Any) -> None:
        if isinstance(statement, ast.For):
            self.bind_each(statement.target, statement.iter)
        if not isinstance(statement, ast.If) or "__main__" in ast.dump(statement.test):
            self._run([] if isinstance(statement, ast.ClassDef) else statement.body)
            return
        self.of(statement.test)
        for branch in (statement.body, statement.orelse):
            before = dict(self.variables), dict(self.columns)
            self._run(branch)
            for known, old in zip((self.variables, self.columns), before):
                for name in [x for x in old if old[x] is not None and known.get(x) != old[x]]:
                    known[name] = None  # we cannot tell which branch was taken
                    self._found.pop(name, None)

    def _run_simple(self, statement: Any) -> None:
        if isinstance(statement, ast.AugAssign):
            change = ast.BinOp(statement.target, statement.op, statement.value)
            self._assign(statement.target, self.of(ast.copy_location(change, statement)), statement)
        elif isinstance(statement, (ast.Assign, ast.AnnAssign)) and statement.value:
            value = self.of(statement.value)
            for target in getattr(statement, "targets", None) or [statement.target]:  # type: ignore[union-attr]
                self._assign(target, value, statement)
        elif isinstance(statement, ast.Return) and statement.value:
            self._returned.append(self.of(statement.value))
        elif isinstance(statement, ast.Expr) and source.called_name(statement.value) != "print":
            self.of(statement.value)

    def _assign(self, target: Any, value: Any, statement: Any) -> None:
        is_of_some_rows = column_in(target) and isinstance(index_of(target), ast.Tuple)
        self.bind(target, None if is_of_some_rows else value, statement)


def _are_comparable(one: Any, other: Any) -> bool:
    return isinstance(one, Unit) and isinstance(other, Unit) and one.measures_like(other)


def _may_be_meant(file: str, name: str, value: Unit, named: Unit, node: Any) -> bool:
    """A fraction that is called a percentage, a hundredth of a length, or a least time."""
    is_hundredfold = any(algebra.is_near(value.size / named.size, x) for x in (100, 0.01))
    has_twin = source.mentions("^(quantile|percentile)$") or f"{name[:-3]}max" in source.whole(file)
    is_least = name.endswith("min") and (
        has_twin or "min" in map(source.called_name, ast.walk(node))
    )
    return is_least or (is_hundredfold and (named == PERCENT or named.length == 1))
