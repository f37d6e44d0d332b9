"""The ways in which people write numbers and dates in a CSV column, and how to read each.

A style is used only if every value of the column fits it. A column that fits two styles with
different meanings, such as 1,234 or 01/02/2024, stays text: a check that needs it says so.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from oms_checks.datasets import arrays

NO_VALUE = r"^(NA|N/A|n/a|#N/A|NaN|nan|NULL|null|None|\\N)$"
_INTEGER = r"[+-]?(0|[1-9]\d{0,17})"  # no leading zeros: those mark a code
_SPACE = "[ \u00a0\u202f'\u2019]"
_DAY, _MONTH = r"(0?[1-9]|[12]\d|3[01])", r"(0?[1-9]|1[0-2])"
_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NAME = rf"(?i:({'|'.join(_NAMES)})[a-z]*)\.?"
_NUMBERED = tuple((f"(?i){name}", f"{number:02}") for number, name in enumerate(_NAMES, 1))
_PAD = ((r"-(\d)(-|$)", r"-0\1\2"),) * 2


@dataclass(frozen=True)
class Style:
    pattern: str
    kind: Any
    rewrites: tuple[tuple[str, str], ...] = ()

    def read(self, cells: Any) -> Any:
        cells = _without_markers(cells)
        for old, new in (*self.rewrites, (r"^\+", "")):
            cells = pc.replace_substring_regex(cells, old, new)
        return cells.cast(self.kind)


def _number(decimal: str, thousands: str) -> Style:
    whole = rf"({_INTEGER}|[+-]?[1-9]\d{{0,2}}({thousands}\d{{3}})+)"
    pattern = rf"({whole}({decimal}\d*)?|[+-]?{decimal}\d+)([eE][+-]?\d+)?|[+-]?(?i:inf|infinity)"
    return Style(pattern, pa.float64(), ((thousands, ""), (decimal, ".")))


def _date(pattern: str, order: str) -> Style:
    named = _NUMBERED if _NAME in pattern else ()
    return Style(pattern, pa.string(), ((f"^{pattern}$", order), *named, *_PAD))


WHOLE = Style(_INTEGER, pa.int64())
POINT = _number(r"\.", _SPACE)
POINT_GROUPED = _number(r"\.", ",")
COMMA = _number(",", _SPACE)
COMMA_GROUPED = _number(",", r"\.")
DOTTED = _date(rf"{_DAY}\.{_MONTH}\.(\d{{4}})", r"\3-\2-\1")
YEAR_FIRST = _date(rf"(\d{{4}})[/.]{_MONTH}[/.]{_DAY}", r"\1-\2-\3")
DAY_FIRST = _date(rf"{_DAY}[/-]{_MONTH}[/-](\d{{4}})", r"\3-\2-\1")
MONTH_FIRST = _date(rf"{_MONTH}[/-]{_DAY}[/-](\d{{4}})", r"\3-\1-\2")
DAY_NAME = _date(rf"{_DAY}[ -]{_NAME}[ -](\d{{4}})", r"\3-\2-\1")
NAME_DAY = _date(rf"{_NAME} {_DAY},? (\d{{4}})", r"\3-\1-\2")
_NUMBERS = (WHOLE, POINT, POINT_GROUPED, COMMA, COMMA_GROUPED)
_ALL = (*_NUMBERS, DAY_NAME, NAME_DAY, DOTTED, YEAR_FIRST, DAY_FIRST, MONTH_FIRST)


def choose(batches: Iterable[list[Any]], width: int, separator: str) -> list[Style | None]:
    """The style of each column, or None for text."""
    fitting: list[list[Style] | None] = [None] * width
    for columns in batches:
        for index, column in enumerate(columns):
            if fitting[index] != [] and len(cells := _without_markers(column).drop_null()):
                fitting[index] = [style for style in fitting[index] or _ALL if _fits(cells, style)]
    found = [set(styles or ()) for styles in fitting]
    # Columns that can be read in only one way show how the file's author writes.
    commas = any(COMMA_GROUPED in s or COMMA in s for s in found if not s & {POINT, POINT_GROUPED})
    points = any(POINT_GROUPED in s or POINT in s for s in found if not s & {COMMA, COMMA_GROUPED})
    return [
        _pick(styles, commas and not points, points and not commas, separator) for styles in found
    ]


def _pick(styles: set[Style], commas: bool, points: bool, separator: str) -> Style | None:
    point = next((style for style in (POINT, POINT_GROUPED) if style in styles), None)
    comma = next((style for style in (COMMA, COMMA_GROUPED) if style in styles), None)
    if WHOLE in styles:
        return WHOLE
    if point and comma:
        if commas or (separator == ";" and not points and comma is COMMA):
            return comma
        return point if points or point is POINT else None
    return point or comma or (next(iter(styles)) if len(styles) == 1 else None)


def _fits(cells: Any, style: Style) -> bool:
    pattern = f"^(?:{style.pattern})$"
    return all(
        pc.all(pc.match_substring_regex(part, pattern)).as_py() for part in (cells[:1], cells)
    )


def blank_where(cells: Any, pattern: str) -> Any:
    return pc.if_else(pc.match_substring_regex(cells, pattern), pa.nulls(1, cells.type)[0], cells)


def _without_markers(cells: Any) -> Any:
    return blank_where(arrays.plain(cells), NO_VALUE)
