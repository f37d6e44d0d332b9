"""Shapefile, zipped or not, edited record by record so that every attribute keeps its bytes."""

import struct
import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from oms_checks.datasets.arrays import Floats
from oms_checks.datasets.formats import INDEXES, Format, companions, zipped_shapefiles
from oms_checks.datasets.model import Dataset
from oms_checks.datasets.rewriting import dbase
from oms_checks.datasets.rewriting.edits import Edit

_HEADER = 100
_POINT, _MULTIPOINT, _MULTIPATCH = 1, 8, 31


def write(path: Path, dataset: Dataset, edits: Mapping[str, Edit], target: Path) -> None:
    if dataset.format is Format.SHAPEFILE:
        [edit], files = edits.values(), {**companions(path), ".shp": path}
        parts = _edited({end: part.read_bytes() for end, part in files.items()}, edit)
        for end, content in parts.items():
            target.with_suffix(files[end].suffix if end in files else end).write_bytes(content)
        return
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
        stems = [name[:-4] for name in zipped_shapefiles(archive)]
    for stem, layer in zip(stems, dataset.layers, strict=True):
        if layer.name in edits:
            mine = (name for name in members if name.lower().startswith(f"{stem.lower()}."))
            names = {name[len(stem) :].lower(): name for name in mine}
            parts = _edited({end: members.pop(n) for end, n in names.items()}, edits[layer.name])
            members |= {names.get(end, stem + end): content for end, content in parts.items()}
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def _edited(parts: dict[str, bytes], edit: Edit) -> dict[str, bytes]:
    """`parts` and the result are by suffix."""
    main, table = parts[".shp"], parts[".dbf"]
    count, start, width = struct.unpack_from("<IHH", table, 4)
    index = 2 * np.frombuffer(parts[".shx"], ">i4", 2 * count, _HEADER).astype(np.int64)
    stored = (main[at + 8 : at + 8 + size] for at, size in index.reshape(-1, 2).tolist())
    cells = (table[at : at + width] for at in range(start, start + count * width, width))
    records = [x for x in zip(stored, cells, strict=True) if x[1][:1] != b"*"]  # not deleted
    for name, changes in edit.cells.items():
        column = dbase.column(table[:start], parts.get(".cpg", b""), name)
        for row, value in changes.items():
            records[row] = records[row][0], column.written(records[row][1], value)
    records = edit.pick(records)
    shapes, header = [bytearray(shape) for shape, _ in records], bytearray(main[:_HEADER])
    if edit.move:
        _move(shapes, header, edit)

    body, offsets = bytearray(), bytearray()
    for number, shape in enumerate(shapes, 1):
        offsets += struct.pack(">ii", (_HEADER + len(body)) // 2, len(shape) // 2)
        body += struct.pack(">ii", number, len(shape) // 2) + shape
    result = {end: content for end, content in parts.items() if end not in INDEXES}
    for end, content in ((".shp", body), (".shx", offsets)):
        struct.pack_into(">i", header, 24, (_HEADER + len(content)) // 2)
        result[end] = bytes(header + content)
    rows = b"".join(row for _, row in records)
    result[".dbf"] = table[:4] + struct.pack("<I", len(records)) + table[8:start] + rows + b"\x1a"
    if edit.crs:
        result[".prj"] = edit.crs.to_wkt("WKT1_ESRI").encode()
    return result


def _move(shapes: list[bytearray], header: bytearray, edit: Edit) -> None:
    assert edit.move
    views = [(shape, view) for shape in shapes if len(view := _vertices(shape))]
    if not views:
        return
    moved = edit.move(np.concatenate([view for _, view in views]))
    struct.pack_into("<4d", header, 36, *moved.min(0), *moved.max(0))
    start = 0
    for shape, view in views:
        view[:] = moved[start : start + len(view)]
        start += len(view)
        if shape[0] % 10 != _POINT or shape[0] == _MULTIPATCH:
            struct.pack_into("<4d", shape, 4, *view.min(0), *view.max(0))


def _vertices(shape: bytearray) -> Floats:
    """A writable view of a record's x and y. Types with Z or M are 10 or 20 above the plain one."""
    kind = shape[0] if shape else 0
    if not kind:
        start, count = 0, 0
    elif kind % 10 == _POINT and kind != _MULTIPATCH:
        start, count = 4, 1
    elif kind % 10 == _MULTIPOINT:
        start, count = 40, struct.unpack_from("<i", shape, 36)[0]
    else:
        parts, count = struct.unpack_from("<ii", shape, 36)
        start = 44 + parts * (8 if kind == _MULTIPATCH else 4)
    return np.frombuffer(shape, "<f8", 2 * count, start).reshape(-1, 2)
