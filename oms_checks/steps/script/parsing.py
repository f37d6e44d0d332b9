"""The pipeline's Python, as syntax trees with its constants worked out."""

import ast
import math
import operator
import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from oms_checks.steps.statements import numbers_in

_ARITHMETIC: dict[type, Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
}
_REPORTING = ("print", "debug", "info", "warning", "warn")
# Libraries that do no step of an analysis unless the script spells it out.
_GENERAL_LIBRARIES = (
    "affine duckdb exactextract fiona geopandas matplotlib networkx numpy oms_checks pandas "
    "pyarrow pyogrio pyproj rasterio rasterstats rioxarray scipy shapely skimage sklearn xarray"
)
_REACHES_OUT = re.compile(
    r"json\.load|toml|configparser|argv|parse_args|environ|getenv|subprocess|system\(|exec\("
    r"|read_text|\.parameter\(|\.manifest|\.(sql|sh|r|ya?ml|ini|cfg)'"
)


def name_of(node: ast.AST | None) -> str:
    """That of a variable, a column, an attribute or a called function. Otherwise it is empty."""
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
        case ast.Subscript(slice=ast.Constant(value=str() as name)):
            return name
        case ast.Call(func=called):
            return name_of(called)
    return ""


def argument(call: ast.Call, *names: str, place: int | None = None) -> ast.expr | None:
    """That with one of these keywords or at this place, or else a `**settings` that may hold it."""
    given = {item.arg: item.value for item in call.keywords}
    found = [given[name] for name in names if name in given]
    found += [] if place is None else call.args[place : place + 1]
    return found[0] if found else given.get(None)


class _WithoutReporting(ast.NodeTransformer):
    """Takes out imports, docstrings, messages, assertions and annotations."""

    def visit(self, node: ast.AST) -> Any:
        match node:
            case ast.Import() | ast.ImportFrom() | ast.Assert() | ast.Expr(value=ast.Constant()):
                return ast.Pass()
            case ast.If(body=[ast.Raise()], orelse=[]):
                return ast.Pass()
            case ast.Expr(value=ast.Call() as call) if name_of(call) in _REPORTING:
                return ast.Pass()
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                node = ast.copy_location(ast.Assign([target], value), node)
        return self.generic_visit(node)


class Script:
    def __init__(self, sources: Mapping[str, str | bytes], *, runs_others: bool = False) -> None:
        """`runs_others` says that a notebook has commands that are not Python."""
        with warnings.catch_warnings(action="ignore"):
            trees = {name: ast.parse(source) for name, source in sources.items()}
        everything = [node for tree in trees.values() for node in ast.walk(tree)]
        self.libraries = {name.partition(".")[0] for name in _imports(everything)}
        names_read = set(_names_read(everything))
        trees = {name: _WithoutReporting().visit(tree) for name, tree in trees.items()}
        self.text = "\n".join(map(ast.unparse, trees.values())).lower()
        self.files = {node: name for name, tree in trees.items() for node in ast.walk(tree)}
        self.parents = {part: node for node in self.files for part in ast.iter_child_nodes(node)}
        #: Assignments to a variable that nothing reads.
        self.unused = {
            node.targets[0].id: node
            for node in self.files
            if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)
            if len(node.targets) == 1 and node.targets[0].id not in names_read
        }
        constants = (x for x in self.unused.values() if isinstance(x.value, ast.Constant))
        idle = {part for node in constants for part in ast.walk(node)}
        self.nodes = [node for node in self.files if node not in idle]
        modules = {part.partition(".")[0] for name in sources for part in name.split("/")}
        is_general = self.libraries <= {
            *sys.stdlib_module_names,
            *_GENERAL_LIBRARIES.split(),
            *modules,
        }
        #: Whether what we do not find in it cannot be done or set anywhere else.
        self.is_complete = is_general and not (runs_others or _REACHES_OUT.search(self.text))
        self._values: dict[ast.AST, Any] = {}

    @cached_property
    def assigned(self) -> dict[str, list[ast.expr]]:
        """The values that are given each name: as a variable, a column, a keyword or a key."""
        found = defaultdict(list)
        for node in self.nodes:
            match node:
                case ast.Assign(targets=targets, value=value):
                    for target in targets:
                        found[name_of(target)].append(value)
                case ast.keyword(arg=str() as name, value=value):
                    found[name].append(value)
                case ast.Dict(keys=keys, values=values):
                    for key, value in zip(keys, values, strict=True):
                        if isinstance(key, ast.Constant):
                            found[str(key.value)].append(value)
        return dict(found)

    @cached_property
    def definitions(self) -> dict[str, ast.expr]:
        """The value of each variable that is set only once, and never changed in place."""
        settings: defaultdict[str, list[ast.AST | None]] = defaultdict(list)
        for node in self.nodes:
            match node:
                case ast.Name(id=name, ctx=ast.Store()):
                    settings[name].append(self.parents[node])
                case ast.arg(arg=name) | ast.Subscript(value=ast.Name(id=name), ctx=ast.Store()):
                    settings[name].append(None)
                case ast.Attribute(value=ast.Name(id=name), attr="append" | "extend" | "add"):
                    settings[name].append(None)
        once = {name: places[0] for name, places in settings.items() if len(places) == 1}
        return {name: x.value for name, x in once.items() if isinstance(x, ast.Assign)}

    def resolved(self, node: ast.expr) -> ast.expr:
        return self.definitions.get(node.id, node) if isinstance(node, ast.Name) else node

    def value(self, node: ast.AST) -> Any:
        """A number, a text, a flag or a list of them. None if only running the script can tell."""
        if node not in self._values:
            self._values[node] = None  # a variable may be defined by itself
            with suppress(ArithmeticError, ValueError):
                self._values[node] = self._work_out(node)
        return self._values[node]

    def number(self, node: ast.AST) -> float | None:
        return value if isinstance(value := self.value(node), float) else None

    def _work_out(self, node: ast.AST) -> Any:
        match node:
            case ast.Constant(value=bool() | str() as value):
                return value
            case ast.Constant(value=int() | float() as value):
                return float(value)
            case ast.Attribute(attr="inf" | "pi" as name):
                return getattr(math, name)
            case ast.Name(id=name) if name in self.definitions:
                return self.value(self.definitions[name])
            case ast.UnaryOp(op=ast.USub(), operand=operand) if number := self.number(operand):
                return -number
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _ARITHMETIC:
                first, second = self.number(left), self.number(right)
                if first is not None and second is not None:
                    return _ARITHMETIC[type(op)](first, second)
            case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
                values = [self.value(item) for item in items]
                return values if all(isinstance(x, float | str) for x in values) else None
        return None

    @cached_property
    def texts(self) -> set[str]:
        values = (self.value(node) for node in self.nodes)
        return {value.lower() for value in values if isinstance(value, str)}

    @cached_property
    def decimal_places(self) -> set[ast.AST]:
        last = (call.args[-1] for call in self.calls("round") if call.args)
        places = (node for node in last if isinstance(node, ast.Constant | ast.Dict))
        return {part for node in places for part in ast.walk(node)}

    @cached_property
    def numbers(self) -> set[float]:
        """Those that it works with, also inside a query."""
        found = (self.number(node) for node in self.nodes if node not in self.decimal_places)
        return {x for x in found if x is not None}.union(*map(numbers_in, self.texts))

    @cached_property
    def _calls(self) -> dict[str, list[ast.Call]]:
        found = defaultdict(list)
        for node in self.nodes:
            if isinstance(node, ast.Call):
                found[name_of(node)].append(node)
        return found

    def calls(self, pattern: str) -> list[ast.Call]:
        return [
            x for name, calls in self._calls.items() if re.fullmatch(pattern, name) for x in calls
        ]

    def statement_of(self, node: ast.AST) -> ast.AST:
        """The simple statement that it is in, or the condition of a block."""
        while (parent := self.parents.get(node)) and not hasattr(parent, "body"):
            node = parent
        return node


def _imports(nodes: Iterable[ast.AST]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (item.name for item in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from [node.module] if node.module else (item.name for item in node.names)


def _names_read(nodes: Iterable[ast.AST]) -> Iterator[str]:
    """A query may name a variable, as in `FROM roads` and `@LIMIT`."""
    for node in nodes:
        if isinstance(getattr(node, "ctx", None), ast.Load):
            yield name_of(node)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield from re.findall(r"(?i)(?:@|\b(?:from|join)\s+)(\w+)", node.value)
