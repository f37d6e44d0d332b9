"""Markdown, for Dagster and for CI, in which a project's text must stay text."""

import base64
import re
from collections.abc import Sequence

from oms_checks.core.text import printable


def literal(text: object) -> str:
    """One line with no markup in it. Ordinary punctuation is left, for whoever reads it raw."""
    line = printable(" ".join(str(text).split()))
    return re.sub(
        r"[\\`*\[\]<>&~|$!]|(?<![^\W_])_|_(?![^\W_])|^[#+=-]", lambda m: f"\\{m[0]}", line
    )


def picture(title: str, png: bytes) -> str:
    return f"![{title}](data:image/png;base64,{base64.b64encode(png).decode()})"


def table(rows: Sequence[Sequence[object]]) -> list[str]:
    """The first row is the header."""
    lines = [f"| {' | '.join(map(literal, row))} |" for row in rows]
    return [lines[0], "|" + "---|" * len(rows[0]), *lines[1:]]
