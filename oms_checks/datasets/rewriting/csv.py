"""CSV. Each row is copied as it was written, with its quotes and spelling."""

import csv
import io
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from oms_checks.core.errors import CannotRewrite
from oms_checks.datasets.model import Dataset
from oms_checks.datasets.readers.tables.csv_dialect import sniff
from oms_checks.datasets.readers.text import CHUNK
from oms_checks.datasets.rewriting.edits import Edit


def write(path: Path, dataset: Dataset, edits: Mapping[str, Edit], target: Path) -> None:
    [edit], encoding = edits.values(), dataset.encoding.name
    with path.open(encoding=encoding, newline="") as stream:
        lines = list(stream)
    if not lines[-1].endswith(("\n", "\r")):
        lines[-1] += "\r\n" if lines[0].endswith("\r\n") else "\n"
    dialect = sniff("".join(lines)[:CHUNK])
    head, body = lines[: dialect.lines], lines[dialect.lines :]
    reader, rows, start = csv.reader(body, delimiter=dialect.separator), [], 0
    limit = csv.field_size_limit(2**31 - 1)
    try:
        for cells in reader:
            if any(cell.strip().strip("\x1a") for cell in cells):  # as our reader counts rows
                rows.append("".join(body[start : reader.line_num]))
            start = reader.line_num
    finally:
        csv.field_size_limit(limit)
    if len(rows) != dataset.layers[0].count_rows():
        raise CannotRewrite("its rows cannot be told apart with certainty", fix="mend its quotes")
    for name, changes in edit.cells.items():
        _set_cells(rows, dataset.layers[0].header.index(name), changes, dialect.separator)
    target.write_text("".join(head + edit.pick(rows)), encoding, newline="")


def _set_cells(rows: list[str], index: int, changes: Mapping[int, Any], separator: str) -> None:
    """Numbers get a decimal comma if their column has one."""
    table = [next(csv.reader([row], delimiter=separator)) for row in rows]
    comma = any(re.search(r",(\d\d?|\d{4,})$", cells[index].strip()) for cells in table)
    for row, value in changes.items():
        is_number = isinstance(value, int | float)
        table[row][index] = str(value).replace(".", ",") if comma and is_number else str(value)
        line, end = io.StringIO(), "\r\n" if rows[row].endswith("\r\n") else "\n"
        csv.writer(line, delimiter=separator, lineterminator=end).writerow(table[row])
        rows[row] = line.getvalue()
