"""A layer as the parts of an SVG map, within a budget of bytes.

A layer that fits is drawn as paths. A larger one is a picture, with paths only for the offending
features and their neighbours, so that the map is sharp where a finding leads.
"""

import base64
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import shapely

from oms_checks.datasets import arrays
from oms_checks.datasets.arrays import Floats, Objects, Rows
from oms_checks.render.disputes import Faults
from oms_checks.render.maps import picture
from oms_checks.render.maps.frame import SIDE, MapLayer
from oms_checks.render.maps.paths import FAMILIES, VERTEX_BYTES, Path, paths_of, simplify_to_budget
from oms_checks.render.maps.shading import COLOURS
from oms_checks.render.offences import Offence

_MOST_PATHS = 20_000  # features
_PICTURE_WIDTH = 2000
_NEIGHBOURS = 4000
_ACROSS = 7  # about how many features lie across the view of one


@dataclass(frozen=True)
class Mark:
    """A feature that a finding lists."""

    row: int
    paths: list[Path]
    middle: list[float]
    view: list[float]  # what to show: x and y of the middle, and the size
    faults: list[list[float]]  # the points at which it is wrong
    expected: list[Path]  # the shape that it should have
    expected_middle: list[float] | None


@dataclass
class Drawing:
    subject: MapLayer
    paths: list[Path] = field(default_factory=list)
    image: str | None = None  # base64 PNG, under the paths
    marks: list[Mark] = field(default_factory=list)
    faulty: list[Path] = field(default_factory=list)
    missing: list[Path] = field(default_factory=list)
    spots: dict[int, list[float]] = field(default_factory=dict)  # of listed rows, on a picture

    @property
    def views(self) -> Floats:
        return np.array([mark.view for mark in self.marks]).reshape(-1, 3)


def drawing(
    subject: MapLayer,
    offences: Sequence[Offence],
    faults: Faults,
    listed: Collection[int],
    budget: int,
) -> Drawing:
    """Each `listed` row gets a path of its own. Half of the budget is for the layer itself."""
    result = Drawing(subject, marks=_marks(subject, offences, faults, budget // 8))
    missing = subject.frame.shapes(faults.missing)
    result.missing = _simplest(missing, budget // 8, SIDE / 2000)
    if subject.rows <= _MOST_PATHS and not subject.address.is_raster:
        found = [(subject.frame.shapes(batch.geometry), n) for batch, n in subject.batches()]
        shapes, classes = (np.concatenate(side) for side in zip(*found, strict=True))
        room = int(budget / 2 / (1 + len(faults.rows) / len(shapes)))  # those are drawn twice
        if (simple := simplify_to_budget(shapes, room, coarsest=SIDE / 2000)) is not None:
            result.paths = _coloured(subject, simple, classes, np.arange(len(simple)), listed)
            result.faulty = paths_of(simple[faults.rows[faults.rows < len(simple)]])
            return result
    width, room = _PICTURE_WIDTH, budget * 3 // 8  # base64 adds a third
    # Drawn again and not resized, which would lose features of one pixel.
    while True:
        png = picture.png(picture.paint_layer(subject, width, faults.rows), clear=True)
        width = int(0.9 * width * (room / len(png)) ** 0.5)
        if len(png) <= room or width < 32:
            break
    result.image = base64.b64encode(png).decode()
    spots = _shapes_of(subject, listed).items()
    result.spots = {row: _middle(shape) for row, shape in spots if shape is not None}
    if result.marks:
        shapes, classes, rows = _neighbours(subject, result.views, budget // 4)
        if (simple := simplify_to_budget(shapes, budget // 4, coarsest=SIDE / 2000)) is not None:
            result.paths = _coloured(subject, simple, classes, rows, listed)
            result.faulty = paths_of(simple[np.isin(rows, faults.rows)])
    return result


def _view(subject: MapLayer, box: Sequence[float]) -> list[float]:
    """Wide enough to show the box among its neighbours."""
    west, south, east, north = box
    size = max(2.5 * max(east - west, north - south), SIDE * _ACROSS / np.sqrt(subject.rows))
    size = min(size, 0.75 * SIDE)
    return [round(float(x), 2) for x in ((west + east) / 2, (south + north) / 2, size)]


def _middle(shape: shapely.Geometry) -> list[float]:
    return list(np.reshape(shape.bounds, (2, 2)).mean(axis=0).round(2).tolist())


def _simplest(shapes: Objects, budget: int, coarsest: float) -> list[Path]:
    simple = simplify_to_budget(shapes, budget, coarsest)
    return paths_of(shapely.envelope(shapes) if simple is None else simple)


def _shapes_of(subject: MapLayer, wanted: Collection[int]) -> dict[int, shapely.Geometry | None]:
    """By row, in the frame's units. No other geometry is decoded."""
    rows, column = np.array(sorted(wanted), np.int64), subject.address.layer.geometry
    found: dict[int, shapely.Geometry | None] = {}
    if not len(rows):
        return found
    for batch in subject.address.layer.batches(geometry=True):
        if len(here := rows[(rows >= batch.start) & (rows < batch.start + len(batch))]):
            stored = arrays.take(batch.column(column.name), here - batch.start)
            shapes = subject.frame.shapes(column.decode(stored).geometries)
            found |= zip(here.tolist(), shapes, strict=True)
        if len(found) == len(rows):
            break
    return found


def _marks(subject: MapLayer, offences: Sequence[Offence], faults: Faults, room: int) -> list[Mark]:
    shapes, marks = _shapes_of(subject, {offence.row for offence in offences}), []
    for row, delivered in shapes.items():
        [expected] = subject.frame.shapes(arrays.objects([faults.expected.get(row)]))
        if delivered is None and expected is None:
            continue
        pair = arrays.objects([delivered, expected])
        view = _view(subject, shapely.total_bounds(pair))
        own, other = (_simplest(pair[[n]], room // len(shapes), view[2] / 200) for n in (0, 1))
        places = [x.at for x in offences if x.row == row and len(x.at or ()) == 2]
        points = subject.frame.points(np.array(places, float).reshape(-1, 2)).round(2).tolist()
        middle = _middle(expected if delivered is None else delivered)
        beside = None if expected is None else _middle(expected)
        marks.append(Mark(row, own, middle, view, points, other, beside))
    return marks


def _neighbours(subject: MapLayer, views: Floats, budget: int) -> tuple[Objects, Rows, Rows]:
    """For each view, a fair share of the features nearest to it: their shapes, classes and rows."""
    x, y, size = views.T
    windows = shapely.STRtree(shapely.box(x - size, y - size, x + size, y + size))
    share = max(1, min(_NEIGHBOURS, budget // (8 * VERTEX_BYTES)) // len(views))
    kept: list[np.ndarray] = [np.empty(0, t) for t in (np.int64, float, np.int64, object, np.int64)]
    for batch, classes in subject.batches():
        corners = subject.frame.points(shapely.bounds(batch.geometry).reshape(-1, 2)).reshape(-1, 4)
        placed = np.flatnonzero(np.isfinite(corners).all(axis=1))
        near, mark = windows.query(shapely.box(*corners[placed].T))
        rows = placed[near]
        away = np.hypot(*((corners[rows, :2] + corners[rows, 2:]) / 2 - np.c_[x, y][mark]).T)
        new = (mark, away, rows + batch.start, batch.geometry[rows], classes[rows])
        kept = [np.concatenate(pair) for pair in zip(kept, new, strict=True)]
        order = np.lexsort((kept[1], kept[0]))
        rank = np.arange(len(order)) - np.searchsorted(kept[0][order], kept[0][order])
        kept = [item[order[rank < share]] for item in kept]
    rows, once = np.unique(kept[2], return_index=True)
    return subject.frame.shapes(kept[3][once]), kept[4][once], rows


def _coloured(
    subject: MapLayer, shapes: Objects, classes: Rows, rows: Rows, listed: Collection[int]
) -> list[Path]:
    """Polygons come first and large symbols before small ones, so that none hides another."""
    is_listed = np.isin(rows, list(listed))
    own = np.flatnonzero(is_listed & ~shapely.is_missing(shapes))
    own = own[np.argsort(-shapely.area(shapes[own]), kind="stable")]
    groups = [(n, paths_of(shapes[(classes == n) & ~is_listed])) for n in np.unique(classes)]
    for n in own:
        row, middle = int(rows[n]), _middle(shapes[n])
        alone = [replace(path, row=row, middle=middle) for path in paths_of(shapes[[n]])]
        groups.append((classes[n], alone))
    paths = [
        replace(path, colour=COLOURS[n], width=subject.shading.width(COLOURS[n]))
        for n, members in groups
        for path in members
    ]
    return sorted(paths, key=_depth)


def _depth(path: Path) -> tuple[int, float]:
    return -FAMILIES.index(path.family), -path.width if path.family == "points" else 0
