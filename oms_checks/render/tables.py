"""Rows of text in columns, which are never wrapped or cut.

rich says how wide a cell is on a terminal. Its `Table` is not used, since that takes 0.3 ms of CPU
time for each row, and a listing of the store can have many thousands.
"""

from collections.abc import Sequence

from oms_checks.core.text import printable


def padded(table: Sequence[Sequence[object]]) -> list[list[str]]:
    """Each cell made safe for a terminal, and as wide as its column. None shows as a dash."""
    from rich.cells import cell_len, set_cell_size  # `oms verify` prints no table

    cells = [[printable("-" if cell is None else str(cell)) for cell in row] for row in table]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    return [list(map(set_cell_size, row, widths)) for row in cells]


def aligned(table: Sequence[Sequence[object]]) -> list[str]:
    return ["  ".join(row).rstrip() for row in padded(table)]
