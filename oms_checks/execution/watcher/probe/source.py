"""Read the project's own code: the statement that made a call, and what the code mentions."""

from __future__ import annotations

import ast
import functools
import re
import sys
import tokenize
import warnings
from typing import Any

from . import journal, notebooks
from .journal import Site

_REPORTING = ("print", "debug", "info", "warning")
_HALVES = re.compile(r"/ ?2\b|[-+] ?0?\.5\b(?! \* \w+ ?\*\*)|\* ?0?\.5\b|half|cap_style")
_PARSED_AS = "<oms source>"
_IGNORED = ("ignore", None, Warning, re.compile(_PARSED_AS), 0)


@functools.lru_cache(maxsize=None)
def parsed(file: str) -> tuple[list[str], ast.Module]:
    """The lines and the tree of a file. Both are empty if it cannot be read."""
    try:
        if notebooks.is_notebook(file):
            text = notebooks.as_script(journal.cells_of(file))
        else:
            with tokenize.open(journal.full_path(file)) as stream:
                text = stream.read()
        return text.split("\n"), _parse_quietly(text)
    except (OSError, SyntaxError, ValueError):
        return [], ast.parse("")


@functools.lru_cache(maxsize=None)
def whole(file: str) -> str:
    return "\n".join(parsed(file)[0])


def _parse_quietly(text: str) -> ast.Module:
    """`catch_warnings` would make Python repeat the warnings that it has shown once."""
    filters: Any = warnings.filters
    filters.insert(0, _IGNORED)
    try:
        return ast.parse(text, _PARSED_AS)
    finally:
        filters.remove(_IGNORED)


@functools.lru_cache(maxsize=None)
def nodes(file: str) -> list[Any]:
    return list(ast.walk(parsed(file)[1]))


@functools.lru_cache(maxsize=None)
def _statements(file: str) -> dict[int, Any]:
    simple = [x for x in nodes(file) if isinstance(x, ast.stmt) and not hasattr(x, "body")]
    return {n: x for x in reversed(simple) for n in range(x.lineno, (x.end_lineno or 0) + 1)}


def statement(site: Site) -> Any:
    """The simple statement on that line, or None on a line such as `if` or `with`."""
    return _statements(site.file).get(site.line)


def text(site: Site) -> str:
    """The whole statement on one line, with its comments."""
    node = statement(site)
    first, last = (node.lineno, node.end_lineno) if node else (site.line, site.line)
    return " ".join(line.strip() for line in parsed(site.file)[0][first - 1 : last])


def after(site: Site) -> str:
    """The rest of the file, from the next line on."""
    return "\n".join(parsed(site.file)[0][site.line :])


def segment(file: str, node: Any) -> str:
    lines = [line.encode() for line in parsed(file)[0][node.lineno - 1 : node.end_lineno]]
    lines[-1] = lines[-1][: node.end_col_offset]
    lines[0] = lines[0][node.col_offset :]
    return " ".join(line.decode().strip() for line in lines)


def called_name(node: Any) -> str:
    """The last name of what a call calls; empty for any other node."""
    function = node.func if isinstance(node, ast.Call) else None
    return str(getattr(function, "attr", None) or getattr(function, "id", ""))


def is_operation(node: Any, operator: type) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, operator)


def index_of(node: Any) -> Any:
    """What stands in a subscript's brackets. Python 3.8 wraps it in a node of its own."""
    return node.slice.value if type(node.slice).__name__ == "Index" else node.slice


def column_in(node: Any) -> str | None:
    """The name in `table["name"]` or in `table.loc[rows, "name"]`."""
    if not isinstance(node, ast.Subscript):
        return None
    index = index_of(node)
    name = getattr(index.elts[-1] if isinstance(index, ast.Tuple) else index, "value", None)
    return name if isinstance(name, str) else None


def assigned_name(node: Any) -> str:
    """The variable or the column that an assignment sets; empty for any other target."""
    return column_in(node.targets[0]) or str(getattr(node.targets[0], "id", ""))


@functools.lru_cache(maxsize=None)
def call_node(site: Site) -> Any:
    """The call itself, if the line has just one of that name."""
    found = [
        node
        for node in nodes(site.file)
        if called_name(node) == site.call and node.lineno <= site.line <= node.end_lineno
    ]
    return found[0] if len(found) == 1 else None


def arguments(site: Site) -> list[str]:
    """The positional arguments of the call, as they are written."""
    node = call_node(site)
    return [segment(site.file, item) for item in node.args] if node else []


def words(code: str) -> list[str]:
    """The parts of the names in some code: `maxDist_m` gives max, dist and m."""
    return re.findall(r"[a-z]+\d*", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", code).lower())


@functools.lru_cache(maxsize=None)
def _vocabulary(file: str) -> tuple[str, list[float]]:
    """A file's names and short texts, and its numbers. Comments and prose do not count."""
    names, numbers = [], []
    for node in nodes(file):
        value = node.value if isinstance(node, ast.Constant) else None
        if isinstance(value, (int, float)):
            numbers.append(value)
        elif isinstance(value, str) and _is_code(value):
            names.append(value)
        names += [getattr(node, part, None) or "" for part in ("id", "attr", "arg")]
    return "\n".join(filter(None, names)), numbers


def _is_code(value: str) -> bool:
    """A name or a query, as opposed to a sentence."""
    return len(value.split()) < 4 or bool(re.search("[=<>]", value))


@functools.lru_cache(maxsize=None)
def _factors(file: str) -> list[float]:
    """The numbers that are in arithmetic, or that are given a name."""
    found = []
    for node in nodes(file):
        parts: list[Any] = [node.left, node.right] if isinstance(node, ast.BinOp) else []
        if isinstance(node, (ast.Assign, ast.AnnAssign, ast.AugAssign, ast.keyword)):
            inner = [*getattr(node.value, "elts", ()), *getattr(node.value, "values", ())]
            parts = [node.value, *inner]
        elif isinstance(node, ast.arguments):
            parts = list(node.defaults)
        found += [getattr(getattr(part, "operand", part), "value", None) for part in parts]
    return [value for value in found if isinstance(value, (int, float))]


def _files() -> list[str]:
    return [file for file in list(journal.own_files.values()) if file]


def mentions(pattern: str) -> bool:
    """Whether a name or a text in the project's code that has run so far matches."""
    return any(re.search(pattern, _vocabulary(file)[0], re.I | re.M) for file in _files())


def has_number(value: float) -> bool:
    """Whether that code spells out this number, with either sign."""
    return any(abs(value) in _vocabulary(file)[1] for file in _files())


def computes_with(*values: float, within: float = 1e-6) -> bool:
    """Whether that code has one of these numbers as a factor, a term or a constant."""
    numbers = [number for file in _files() for number in _factors(file)]
    return any(abs(abs(n) - abs(value)) <= within * abs(value) for n in numbers for value in values)


def has_text(value: object) -> bool:
    return any(f"\n{value}\n" in f"\n{_vocabulary(file)[0]}\n" for file in _files())


def tests_for(nodata: float | None) -> bool:
    """Whether the code has a test that is true for nodata and for something else."""
    spelt = re.escape(f"{nodata or 0:g}")
    pattern = re.compile(rf"==\s*([\w.]*nodata\w*|{spelt})\s*\)\s*\|", re.I)
    return any(pattern.search(line) for file in _files() for line in parsed(file)[0])


def takes_a_half(file: str) -> bool:
    """Whether the code may move something by half a cell."""
    return bool(_HALVES.search(whole(file)))


def only_reports(site: Site) -> bool:
    """Whether the statement only prints, logs or asserts, so that no result depends on it."""
    node = statement(site)
    name = called_name(node.value) if isinstance(node, ast.Expr) else ""
    if notebooks.is_notebook(site.file) and isinstance(node, ast.Expr):  # it is only displayed
        return not re.search(r"\.(to_(?!crs)\w+|write\w*)\(|inplace", text(site))
    return isinstance(node, ast.Assert) or (name in _REPORTING and "file=" not in text(site))


def warn_unless_reported(code: str, site: Site, effect: str, fix: str) -> None:
    """A value that is only printed spoils no result."""
    if not only_reports(site):
        journal.warn(code, site, effect, fix)


def is_imported(file: str) -> bool:
    """Whether it is a module, whose names another file may use."""
    main = getattr(sys.modules.get("__main__"), "__file__", None)
    return bool(journal.own_files[main or "<"] != file)
