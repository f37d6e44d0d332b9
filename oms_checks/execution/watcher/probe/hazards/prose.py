"""What the script says of itself, in its docstrings and comments."""

from __future__ import annotations

import ast
import functools
import io
import re
import tokenize

from .. import source
from ..journal import Site

_DOCUMENTED = (ast.Module, ast.FunctionDef, ast.ClassDef)


@functools.lru_cache(maxsize=None)
def of(file: str, is_general: bool = False) -> str:
    """On one line, in lower case, and with no commas inside its numbers.

    `is_general` leaves out the comments at the ends of lines, which speak only of their own line.
    """
    tokens = tokenize.generate_tokens(io.StringIO(source.whole(file)).readline)
    parts = [ast.get_docstring(x) or "" for x in source.nodes(file) if isinstance(x, _DOCUMENTED)]
    for comment in (token for token in tokens if token.type == tokenize.COMMENT):
        if not is_general or comment.line.lstrip().startswith("#"):
            parts.append(comment.string.lstrip("#"))
    text = " ".join(" . ".join(parts).lower().split())
    return re.sub(r"(?<=\d),(?=\d{3}\b)", "", text)


@functools.lru_cache(maxsize=None)
def find(file: str, pattern: str) -> str | None:
    """The first words that match. A warning may quote them, so no pattern matches free text."""
    found = re.search(pattern, of(file))
    return found[0] if found else None


def number(value: float) -> str:
    """A pattern for this number, and not for a part of a longer one."""
    return rf"(?<![\d.]){re.escape(f'{value:.10g}')}(?:\.0+)?(?!\.?\d)"


def is_annotated(site: Site) -> bool:
    """Whether the statement has a sentence of its own, which outranks what is said elsewhere."""
    return bool(re.search(r"  # \S+ \S", source.text(site)))
