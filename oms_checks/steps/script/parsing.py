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
_TAKES_SETTINGS = re.compile(
    r"json\.load|toml|configparser|argv|parse_args|environ|getenv|subprocess|system\(|exec\("
    r"|read_text|\.parameter\(|\.manifest|\.(sql|sh|r|ya?ml|ini|cfg)'"
)
# One amount in two units: per cent, kilometres, hectares, minutes, km/h, feet and miles.
_UNIT_FACTORS = (1, 100, 1e3, 1e4, 1e6, 60, 3600, 3.6, 0.3048, 1609.344)


def is_same_amount(first: float, second: float) -> bool:
    pairs = (pair for x in _UNIT_FACTORS for pair in ((first * x, second), (first, second * x)))
    return any(_is_close(*pair) for pair in pairs)


def _is_close(first: float, second: float) -> bool:
    return math.isclose(first, second, rel_tol=2e-3)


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


class _Work(ast.NodeTransformer):
    """Leaves what a script does, without its imports, docstrings, messages and assertions."""

    def visit(self, node: ast.AST) -> Any:
        match node:
            case ast.Import() | ast.ImportFrom() | ast.Assert() | ast.Expr(value=ast.Constant()):
                return ast.Pass()
            case ast.If(body=[ast.Raise()], orelse=[]):
                return ast.Pass()
            case ast.Expr(value=ast.Call() as call) if name_of(call) in _REPORTING:
                return ast.Pass()
        return self.generic_visit(node)


class Script:
    def __init__(self, sources: Mapping[str, str | bytes]) -> None:
        with warnings.catch_warnings(action="ignore"):
            trees = {name: ast.parse(source) for name, source in sources.items()}
        whole = [node for tree in trees.values() for node in ast.walk(tree)]
        loaded = {name_of(x) for x in whole if isinstance(getattr(x, "ctx", None), ast.Load)}
        self.files = {
            x: name for name, tree in trees.items() for x in ast.walk(_Work().visit(tree))
        }
        self.unused = {
            node.targets[0].id: node
            for node in self.files
            if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)
            if node.targets[0].id not in loaded
        }
        idle = {part for node in self.unused.values() for part in ast.walk(node)}
        self.nodes = [node for node in self.files if node not in idle]
        self.parents = {x: node for node in self.nodes for x in ast.iter_child_nodes(node)}
        self.text = "\n".join(map(ast.unparse, trees.values())).lower()
        own = {part.partition(".")[0] for name in sources for part in name.split("/")}
        known = {*sys.stdlib_module_names, *_GENERAL_LIBRARIES.split(), *own}
        self.libraries = {name.partition(".")[0] for name in _imports(whole)}
        #: Whether something that we do not find in it cannot be done or set elsewhere.
        self.is_complete = self.libraries <= known and not _TAKES_SETTINGS.search(self.text)
        self._values: dict[ast.AST, Any] = {}

    @cached_property
    def assigned(self) -> list[tuple[str, ast.expr]]:
        """Each value that is given a name: as a variable, a column, a keyword or a key."""
        found: list[tuple[str, ast.expr]] = []
        for node in self.nodes:
            match node:
                case ast.Assign(targets=targets, value=value):
                    found += [(name_of(target), value) for target in targets]
                case ast.keyword(arg=str() as name, value=value):
                    found.append((name, value))
                case ast.Dict(keys=keys, values=values):
                    pairs = zip(keys, values, strict=True)
                    found += [(str(k.value), v) for k, v in pairs if isinstance(k, ast.Constant)]
        return found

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
    def numbers(self) -> set[float]:
        """Those that it works with, also inside a query. Decimal places are not among them."""
        places = {call.args[-1] for call in self.calls("round") if call.args}
        found = (self.number(node) for node in self.nodes if node not in places)
        return {x for x in found if x is not None}.union(*map(numbers_in, self.texts))

    def uses(self, number: float) -> bool:
        """In any unit, and as a factor or as a divisor."""
        owns = {abs(own) for own in self.numbers} - {0, 1}
        is_there = any(is_same_amount(abs(number), own) for own in owns)
        return (
            is_there or number in self.numbers or any(_is_close(abs(number), 1 / x) for x in owns)
        )

    def calls(self, pattern: str) -> list[ast.Call]:
        calls = (node for node in self.nodes if isinstance(node, ast.Call))
        return [call for call in calls if re.fullmatch(pattern, name_of(call))]

    def statement_of(self, node: ast.AST) -> ast.AST:
        """The simple statement that it is in, or the condition of a block."""
        while (parent := self.parents.get(node)) and not hasattr(parent, "body"):
            node = parent
        return node


def _imports(nodes: Iterable[ast.AST]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (item.name for item in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module


def keyword(call: ast.Call, *names: str) -> ast.expr | None:
    """The value of one of these keywords, or else of a `**settings` that may hold it."""
    given = {item.arg: item.value for item in call.keywords}
    return next((given[name] for name in (*names, None) if name in given), None)
