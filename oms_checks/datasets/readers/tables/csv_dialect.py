"""Find a CSV file's separator and header row, below any title or blank rows."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass

from oms_checks.core.errors import DatasetUnreadable
from oms_checks.datasets.readers.tables.csv_styles import NO_VALUE

_SEPARATORS = ",;\t|"
_ROWS = 200
_FIGURE = re.compile(r"[-+]?[\d.,]+")


@dataclass(frozen=True)
class Dialect:
    separator: str
    names: list[str]
    lines: int  # physical lines up to and including the header
    fit: tuple[bool, float, int, int]  # the best separator is the one for which this is largest


def sniff(head: str) -> Dialect:
    """`head` is the start of the file."""
    stated = re.match(r'"?sep=(.)"?\r?\n', head)  # Excel's own hint
    tried = [_dialect(head, mark, bool(stated)) for mark in (stated[1] if stated else _SEPARATORS)]
    if not any(tried):
        raise DatasetUnreadable("it has no header row")
    return max(filter(None, tried), key=lambda dialect: dialect.fit)


def _dialect(head: str, separator: str, hinted: bool) -> Dialect | None:
    reader = csv.reader(io.StringIO(head, newline=""), delimiter=separator, skipinitialspace=True)
    rows: list[tuple[list[str], int]] = []
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells) and not (hinted and reader.line_num == 1):
                rows.append((cells, reader.line_num))
            if len(rows) == _ROWS:
                break
    except csv.Error:  # a cell too long for this module; what came before it is enough
        pass
    if not rows:
        return None
    index = header_index([cells for cells, _ in rows])
    names, lines = rows[index]
    share = sum(len(cells) == len(names) for cells, _ in rows[index:]) / len(rows[index:])
    unquoted = not any('"' in name for name in names)
    return Dialect(
        separator, names, lines, (len(names) > 1 and unquoted, share, -index, len(names))
    )


def header_index(rows: list[list[str]]) -> int:
    """Which of a table's first rows names its columns. Only titles may stand above it."""
    widths = Counter(map(len, rows))
    usual = max(widths, key=lambda width: (widths[width], width))
    index = next((i for i, cells in enumerate(rows) if _is_header(cells, usual)), 0)
    if not all(_is_title(cells, usual) for cells in rows[:index]):
        return 0
    return index + 1 if _is_above_the_header(rows[index:]) else index


def _is_above_the_header(rows: list[list[str]]) -> bool:
    """The first row may label groups of columns. Then a column of figures is named below it."""
    if len(rows) < 4 or not all(rows[1]) or len(set(rows[1])) != len(rows[0]):
        return False
    return any(
        not above and not _FIGURE.fullmatch(name) and all(map(_FIGURE.fullmatch, cells))
        for above, name, *cells in zip(*rows, strict=False)
        if name[0].isalpha() and not re.fullmatch(NO_VALUE, name)
    )


def _is_header(cells: list[str], width: int) -> bool:
    filled = [cell for cell in cells if cell]
    named = not all(map(_FIGURE.fullmatch, filled))
    return len(cells) == width and named and not _is_title(cells, width)


def _is_title(cells: list[str], width: int) -> bool:
    """A line of prose, perhaps padded with separators to the table's width."""
    filled = sum(map(bool, cells))
    is_sparse = filled == 1 or 2 * filled < width or len(cells) < width - 1
    return width > 1 and bool(cells[0]) and is_sparse
