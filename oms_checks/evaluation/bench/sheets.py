"""Small CSV files that people fill in, as their spreadsheets save them."""

import csv
import io
from collections.abc import Iterator, Sequence
from pathlib import Path

from oms_checks.core.encodings import encoding_of
from oms_checks.core.errors import OmsError
from oms_checks.core.text import listing, shorten
from oms_checks.datasets.readers.tables.csv_dialect import sniff
from oms_checks.datasets.readers.text import CHUNK

_YES = ("true", "1", "1.0", "1,0", "yes", "y", "t", "pass", "passed")
_NO = ("false", "0", "0.0", "0,0", "no", "n", "f", "fail", "failed")
_BLANK = ("", "na", "n/a", "nan", "null", "none")
Row = dict[str, str]


def rows(path: Path, needed: Sequence[str]) -> Iterator[tuple[int, Row]]:
    """Each row with its line. Cells stay text, so the task 1.10 is not the task 1.1."""
    fix = f"give a CSV file with the columns {listing(needed)}"
    if not path.is_file():
        raise OmsError(f"there is no file {path}", fix=fix)
    text = path.read_bytes().decode(encoding_of(path).name, "replace")
    try:
        dialect = sniff(text[:CHUNK])
    except OmsError as error:
        raise OmsError(f"{path}: {error}", fix=fix) from None
    names = [name.strip().lower() for name in dialect.names]
    if absent := [name for name in needed if names.count(name) != 1]:
        raise OmsError(f"{path} lacks or repeats the column {listing(absent)}", fix=fix)
    reader = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=dialect.separator,
        skipinitialspace=True,
        strict=True,
    )
    try:
        for cells in reader:
            cells = [cell.strip().strip("\x1a") for cell in cells]
            if reader.line_num > dialect.lines and any(cells):
                if any(cells[len(names) :]):
                    raise csv.Error("it has more cells than the header")
                row = dict.fromkeys(names, "") | dict(zip(names, cells, strict=False))
                yield reader.line_num, row
    except csv.Error as error:
        raise OmsError(f"{path}, line {reader.line_num}: {error}", fix="mend that line") from None


def yes_or_no(path: Path, line: int, row: Row, column: str) -> bool | None:
    """None for a blank."""
    if (word := row[column].lower()) not in (*_YES, *_NO, *_BLANK):
        message = f"{path}, line {line}: {column} is {shorten(word, 30)!r}"
        raise OmsError(message, fix="write true or false, yes or no, or 1 or 0")
    return None if word in _BLANK else word in _YES


def csv_bytes(table: Sequence[Sequence[str]]) -> bytes:
    """A cell that a spreadsheet would take for a formula gets a leading apostrophe."""
    stream = io.StringIO()
    safe = ([f"'{x}" if x.lstrip()[:1] in tuple("=+-@") else x for x in row] for row in table)
    csv.writer(stream).writerows(safe)
    return stream.getvalue().encode("utf-8-sig", "replace")
