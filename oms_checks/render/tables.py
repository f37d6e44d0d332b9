"""Rows of text in columns."""

from collections.abc import Sequence

from oms_checks.core.text import printable


def padded(table: Sequence[Sequence[object]]) -> list[list[str]]:
    """Each cell made safe for a terminal, and as wide as its column. None shows as a dash."""
    cells = [[printable("-" if cell is None else str(cell)) for cell in row] for row in table]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [list(map(str.ljust, row, widths)) for row in cells]


def aligned(table: Sequence[Sequence[object]]) -> list[str]:
    return ["  ".join(row).rstrip() for row in padded(table)]
