"""The encoding of a Shapefile's `.dbf` table."""

from typing import IO

from oms_checks.core.encodings import (
    Encoding,
    assumed_encoding,
    blocks,
    codec_name,
    encoding_in,
    first_non_ascii_block,
)

_ENTRY = 32  # the size of the file's header, and of each column's description
_SYSTEM_CODE_PAGE = 0x57  # "whichever Windows uses", which names no encoding
_AS_GEOPANDAS = "iso8859-1"


def table_encoding(
    table: IO[bytes], declared: str | None, *, has_cpg: bool, is_known_to_gdal: bool
) -> Encoding | None:
    """The encoding to read it in; or None to leave that to the `.cpg` file or the table's header.

    Where neither tells, GeoPandas takes Latin-1. So do we, unless the text is UTF-8.
    """
    if declared:
        return Encoding(codec_name(declared))
    header = table.read(_ENTRY)
    if is_known_to_gdal and (has_cpg or header[29] != _SYSTEM_CODE_PAGE):
        return None
    columns = table.read(max(0, int.from_bytes(header[8:10], "little") - _ENTRY))
    names = (columns[at : at + 11].partition(b"\0")[0] for at in range(0, len(columns), _ENTRY))
    text = b" ".join([*names, first_non_ascii_block(blocks(table))]).replace(b"\0", b" ")
    if not is_known_to_gdal and encoding_in(text).name == "utf-8":
        return Encoding("utf-8")
    return assumed_encoding(_AS_GEOPANDAS, text)
