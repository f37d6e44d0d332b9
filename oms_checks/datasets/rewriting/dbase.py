"""Write one value into a row of a Shapefile's `.dbf` table."""

import codecs
from dataclasses import dataclass
from typing import Any

from oms_checks.core.errors import CannotRewrite

_ENTRY = 32  # the size of the file's header, and of each column's description


@dataclass(frozen=True)
class DbaseColumn:
    name: str
    start: int
    width: int
    decimals: int
    encoding: str

    def written(self, row: bytes, value: Any) -> bytes:
        if isinstance(value, str):
            cell = value.encode(self.encoding, "replace").ljust(self.width)
        else:
            spelt = (f"{value:.{places}f}" for places in range(self.decimals, -1, -1))
            text = next((item for item in spelt if len(item) <= self.width), str(value))
            cell = text.encode().rjust(self.width)
        if len(cell) > self.width:
            raise CannotRewrite(f"column {self.name} is too narrow for the new values")
        return row[: self.start] + cell + row[self.start + self.width :]


def column(header: bytes, code_page: bytes, name: str) -> DbaseColumn:
    """`code_page` is the content of the `.cpg` file. Without one, GDAL takes Latin-1."""
    try:
        encoding = codecs.lookup(code_page.decode("latin-1").strip()).name
    except (LookupError, ValueError):
        encoding = "latin-1"
    start = 1  # after the mark of a deleted row
    for at in range(_ENTRY, len(header) - _ENTRY + 1, _ENTRY):
        label, width, decimals = header[at : at + 11], header[at + 16], header[at + 17]
        if label.partition(b"\0")[0].decode(encoding, "replace").strip() == name:
            return DbaseColumn(name, start, width, decimals, encoding)
        start += width
    raise CannotRewrite(f"its .dbf file has no column {name!r}")
