"""The ways in which we spoil a layer. Scenarios and `oms mutate` plant the same ones."""

import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from oms_checks.core.errors import OmsError
from oms_checks.datasets import arrays
from oms_checks.datasets.arrays import Floats
from oms_checks.datasets.location import crs
from oms_checks.datasets.rewriting import rewrite
from oms_checks.datasets.rewriting.edits import Edit
from oms_checks.project.addresses import Address
from oms_checks.project.folder import Project

SHIFT_M, FACTOR = 100, 2


class NotApplicable(OmsError):
    fix = "choose another defect, layer or column"


@dataclass(frozen=True)
class Defect:
    what: str
    edit: Edit
    row: int | None = None  # one of the rows that it changes, if it does not change all


def drop(layer: Address, _: str | None = None, by: Any = None) -> Defect:
    count = _rows(layer)
    row = count // 2
    return Defect(f"row {row} is dropped", Edit(np.delete(np.arange(count), row)), row)


def duplicate(layer: Address, _: str | None = None, by: Any = None) -> Defect:
    count = _rows(layer)
    row = count // 2
    return Defect(f"row {row} is there twice", Edit(np.append(np.arange(count), row)), row)


def shift(layer: Address, _: str | None = None, by: Any = None) -> Defect:
    metres = float(by or SHIFT_M)
    step = np.array([0, metres / crs.metres_per_unit(_require_geometry(layer).crs)])
    return Defect(f"every feature lies {metres:g} m further north", Edit(move=lambda xy: xy + step))


def swap_axes(layer: Address, _: str | None = None, by: Any = None) -> Defect:
    _require_geometry(layer)
    return Defect("x and y are exchanged", Edit(move=lambda xy: xy[:, ::-1]))


def twist(layer: Address, _: str | None = None, by: Any = None) -> Defect:
    if _require_geometry(layer).family != 2:
        raise NotApplicable(f"{layer} has no polygons")

    def move(xy: Floats) -> Floats:
        xy[[1, 2]] = xy[[2, 1]]
        return xy

    return Defect("the first polygon crosses itself", Edit(move=move), 0)


def relabel_crs(layer: Address, _: str | None = None, by: Any = None) -> Defect:
    _require_geometry(layer)
    edit = Edit(move=lambda xy: xy, crs=crs.from_text(by)[0])
    return Defect(f"its CRS is called {by}, and no coordinate is changed", edit)


def relabel(layer: Address, name: str | None = None, by: Any = None) -> Defect:
    """Exchange a column's values between the middle row and the next that differs from it."""
    name, values = _values(layer, name)
    filled = [row for row, value in enumerate(values) if value is not None]
    order = filled[len(filled) // 2 :] + filled[: len(filled) // 2]
    other = next((row for row in order if values[row] != values[order[0]]), None)
    if other is None:
        raise NotApplicable(f"column {name} of {layer} does not have two different values")
    one = order[0]
    cells = {name: {one: values[other], other: values[one]}}
    return Defect(f"rows {one} and {other} exchange their {name}", Edit(cells=cells), one)


def scale(layer: Address, name: str | None = None, by: Any = None) -> Defect:
    name, values = _values(layer, name)
    factor = by or FACTOR
    if not arrays.is_numeric(layer.layer.schema.field(name).type):
        raise NotApplicable(f"column {name} of {layer} does not hold numbers")
    scaled = {row: type(x)(x * factor) for row, x in enumerate(values) if x and x == x}
    if not scaled:
        raise NotApplicable(f"column {name} of {layer} is empty, or all zero")
    return Defect(f"{name} is multiplied by {factor:g}", Edit(cells={name: scaled}), min(scaled))


def overwrite(layer: Address, name: str | None = None, by: Any = None) -> Defect:
    name, values = _values(layer, name)
    row = len(values) // 2
    return Defect(f"{name} of row {row} is {by!r}", Edit(cells={name: {row: by}}), row)


DEFECTS: dict[str, Callable[[Address, str | None, Any], Defect]] = {
    make.__name__: make
    for make in (drop, duplicate, shift, swap_axes, twist, relabel_crs, relabel, scale, overwrite)
}


def plant(project: Project, path: str, edits: Mapping[str, Edit]) -> None:
    """Replace one of the project's datasets with its edited self. `edits` is by layer name."""
    original = project.data_path(path)
    with tempfile.TemporaryDirectory(dir=project.root.parent) as folder:
        rewrite(original, project.dataset(path), edits, Path(folder, original.name))
        for name in project.parts(path, indexes=True):
            project.path(name).unlink()
        for part in Path(folder).iterdir():
            part.replace(original.with_name(part.name))


def _rows(layer: Address) -> int:
    if not (count := layer.layer.count_rows()):
        raise NotApplicable(f"{layer} has no rows")
    return count


def _require_geometry(layer: Address) -> Address:
    if not (_rows(layer) and layer.is_placed):
        raise NotApplicable(f"{layer} has no geometry in a known CRS")
    return layer


def _values(layer: Address, name: str | None) -> tuple[str, list[Any]]:
    if not (_rows(layer) and name and (spelt := layer.layer.spelling(name))):
        raise NotApplicable(f"{layer} has no column {name!r}", fix="name one of its columns")
    return spelt, layer.layer.read_column(spelt).to_pylist()
