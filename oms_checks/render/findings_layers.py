"""Write offending features, fault locations and expected rows as a GeoPackage, for QGIS."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import shapely
from pyogrio import raw

from oms_checks.core.errors import OmsError
from oms_checks.core.files import write_atomically
from oms_checks.core.findings import Place
from oms_checks.core.limits import FINDING_ROWS
from oms_checks.core.records.reports import VerifyReport
from oms_checks.core.scratch import held_folder
from oms_checks.core.status import Status
from oms_checks.core.text import listing
from oms_checks.datasets import arrays, values
from oms_checks.datasets.arrays import Rows
from oms_checks.datasets.location import crs
from oms_checks.datasets.model import Layer
from oms_checks.project.folder import Project
from oms_checks.render.disputes import comparison_of, disputed_layers, missing_rows
from oms_checks.render.offences import Offence, layer_of, offences
from oms_checks.steps.compare.cells import ColumnPair
from oms_checks.steps.compare.comparison import Comparison
from oms_checks.steps.products import Product

_FINDING_FIELDS = ("check", "status", "code", "message", "fix")
_KINDS = {"points": "MultiPoint", "lines": "MultiLineString", "polygons": "MultiPolygon"}
_MULTI = (shapely.multipoints, shapely.multilinestrings, shapely.multipolygons)
_COLLECTION, _GEOMETRY = 7, "geom"


def write_findings(project: Project, report: VerifyReport, target: Path) -> int:
    """The file is replaced whole. Returns how many offending rows it has."""
    checks = [check for check in report["checks"] if check["status"] != Status.PASSED]
    index = {name: [check.get(name) for check in checks] for name in _FINDING_FIELDS}
    index["where"] = ["; ".join(str(Place(**p)) for p in c.get("where", [])) for c in checks]
    taken, written = {"findings"}, 0
    with held_folder("findings") as folder:
        draft = Path(folder, "findings.gpkg")
        _write(draft, "findings", pa.table({k: _texts(v) for k, v in index.items()}))
        for part, found in offences(project, checks).items():
            with suppress(OmsError):  # a layer that breaks off has a finding of its own
                layer = layer_of(project, part)
                for suffix, table, kind in _tables(project, layer, part[0], found):
                    _add_layer(draft, layer, suffix, table, kind, taken)
                written += len(found)
        for product in disputed_layers(project, checks):
            with suppress(OmsError):
                layer = product.address.layer
                for suffix, table, kind in _expected_tables(project, product):
                    _add_layer(draft, layer, f"expected_{suffix}", table, kind, taken)
        write_atomically(target, draft.read_bytes())
    return written


def _add_layer(
    path: Path, layer: Layer, suffix: str, table: Any, kind: str | None, taken: set[str]
) -> None:
    name = re.sub(r"\W+", "_", f"{layer.name[:60]}_{suffix}")
    if layer.name.lower().startswith(("gpkg", "sqlite", "rtree")):  # these names are reserved
        name = f"_{name}"
    _write(path, _unused_name(name, taken), table, kind, _crs(layer) if kind else None)


def _expected_tables(project: Project, product: Product) -> Iterator[tuple[str, Any, str | None]]:
    """Our own rows where the output's differ or are missing, under its names and in its CRS."""
    if not (found := comparison_of(project, product)):
        return
    ours, theirs, reasons = _expected_rows(found)
    if not len(ours):
        return
    columns = {
        "oms_reason": _texts([project.redactor.text(reason) for reason in reasons]),
        "oms_file": _texts([project.redactor.text(product.address.path)] * len(ours)),
        "oms_row": arrays.take_or_null(arrays.from_numpy(np.arange(found.delivered.size)), theirs),
    }
    taken, shapes = {"fid", _GEOMETRY, *columns}, np.full(len(ours), None)
    for name, part in found.parts.items():
        if isinstance(part.pair, ColumnPair):
            cells = arrays.take(part.pair.values, ours)
            columns[_unused_name(name, taken)] = _storable(project, cells)
        elif product.address.is_vector:
            shapes = part.pair.expected.get(ours)
    yield from _by_family(pa.table(columns), shapes)


def _expected_rows(found: Comparison) -> tuple[Rows, Rows, list[str]]:
    """Our rows, the output's row for each (-1 for none), and what is wrong with that."""
    parts = [x for x in found.parts.values() if len(x.differing) and found.is_decisive(x)]
    missing = missing_rows(found)[:FINDING_ROWS]
    differing = np.unique(np.concatenate([missing[:0], *(part.differing for part in parts)]))
    differing = differing[: FINDING_ROWS - len(missing)]
    names = np.array([part.name for part in parts])
    wrong = np.array([np.isin(differing, part.differing) for part in parts]).T
    reasons = [f"the output differs in {listing(names[row].tolist())}" for row in wrong]
    return (
        np.concatenate([missing, found.pairing.partner[differing]]),
        np.concatenate([np.full(len(missing), -1), differing]),
        ["it is missing from the output"] * len(missing) + reasons,
    )


def _tables(
    project: Project, layer: Layer, path: str, found: Sequence[Offence]
) -> Iterator[tuple[str, Any, str | None]]:
    found = sorted(found, key=lambda offence: offence.row)
    rows, chunks, parts = np.array([offence.row for offence in found]), [], []
    names = [name for name in layer.columns if layer.columns.count(name) == 1]
    for batch in layer.batches(names, geometry=True):
        here = rows[(rows >= batch.start) & (rows < batch.start + len(batch))] - batch.start
        if len(here):
            chunks.append([arrays.take(batch.column(name), here) for name in names])
            parts.append(batch.geometry[here] if layer.geometries else np.full(len(here), None))
    if not parts:
        return
    shapes = np.concatenate(parts)
    found = found[: len(shapes)]
    columns = {
        f"oms_{name}": _texts([x.check.get(name) for x in found]) for name in _FINDING_FIELDS
    }
    columns["oms_reason"] = _texts([offence.sample.get("reason") for offence in found])
    columns["oms_file"] = _texts([project.redactor.text(path)] * len(found))
    columns["oms_row"] = arrays.from_numpy(rows[: len(found)])
    taken = {"fid", _GEOMETRY, *columns}
    for name, cells in zip(names, zip(*chunks, strict=True), strict=True):
        columns[_unused_name(name, taken)] = _storable(project, pa.concat_arrays(cells))
    table = pa.table(columns)
    yield from _by_family(table, shapes)
    if len(chosen := np.flatnonzero([bool(offence.at) for offence in found])):
        points = shapely.points([found[n].at for n in chosen])
        yield "faults", _with_geometry(table, chosen, points), "Point"


def _by_family(table: Any, shapes: Any) -> Iterator[tuple[str, Any, str | None]]:
    """One table for each family of geometry, since QGIS styles a layer by one."""
    family = np.where(shapely.is_empty(shapes), -1, shapely.get_dimensions(shapes))
    mixed = (shapely.get_type_id(shapes) == _COLLECTION) & (family >= 0)
    for dimension, (suffix, kind) in enumerate(_KINDS.items()):
        if len(chosen := np.flatnonzero((family == dimension) & ~mixed)):
            pieces, owner = shapely.get_parts(shapes[chosen], return_index=True)
            multiparts = _MULTI[dimension](pieces, indices=owner)
            yield suffix, _with_geometry(table, chosen, multiparts), kind
    if len(chosen := np.flatnonzero(mixed)):
        yield "collections", _with_geometry(table, chosen, shapes[chosen]), "GeometryCollection"
    if len(chosen := np.flatnonzero(family < 0)):
        yield "rows", arrays.take(table, chosen), None


def _with_geometry(table: Any, rows: Any, shapes: Any) -> Any:
    encoded = arrays.from_bytes(shapely.to_wkb(shapes, output_dimension=2).tolist())
    return arrays.take(table, rows).append_column(_GEOMETRY, encoded.cast(pa.binary()))


def _texts(items: Sequence[object]) -> Any:
    return arrays.from_texts([None if item is None else str(item) for item in items])


def _storable(project: Project, cells: Any) -> Any:
    kind = cells.type
    if pa.types.is_signed_integer(kind) or pa.types.is_float64(kind) or pa.types.is_boolean(kind):
        return cells
    texts = values.as_text(cells).to_pylist()
    return arrays.from_texts([text and project.redactor.text(text) for text in texts])


def _unused_name(name: str, taken: set[str]) -> str:
    """SQLite does not tell letter cases apart."""
    while name.lower() in taken:
        name += "_"
    taken.add(name.lower())
    return name


def _crs(layer: Layer) -> str | None:
    with suppress(OmsError):
        if system := crs.from_file(layer.geometry.crs):
            code = crs.code(crs.horizontal(system))
            return "EPSG:4326" if code == "OGC:CRS84" else code or system.to_wkt()
    return None


def _write(
    path: Path, name: str, table: Any, kind: str | None = None, system: str | None = None
) -> None:
    spatial = {"geometry_name": _GEOMETRY, "geometry_type": kind, "crs": system} if kind else {}
    with warnings.catch_warnings(action="ignore"):  # that a layer has no CRS
        raw.write_arrow(table, str(path), layer=name, driver="GPKG", **spatial)
