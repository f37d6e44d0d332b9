"""A layer as the parts of an SVG map, within a budget of bytes.

A layer that fits is drawn as paths. A larger one is a picture, with paths only for the offending
features and their neighbours, so that the map is sharp where a finding leads.
"""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import shapely

from oms_checks.datasets.arrays import Floats, Objects, Rows
from oms_checks.render.maps import picture
from oms_checks.render.maps.frame import COLOURS, SIDE, Subject, simple_parts
from oms_checks.render.offences import Offence

_MOST_PATHS = 20_000  # features
_PICTURE_WIDTH = 2000
_NEIGHBOURS = 4000
_VERTEX_BYTES = 16
_FAMILIES = ("points", "lines", "polygons")


@dataclass(frozen=True)
class Path:
    family: str
    data: str
    colour: str = ""


@dataclass(frozen=True)
class Mark:
    offence: Offence
    paths: list[Path]
    view: list[float]  # what to show: x and y of the middle, and the size
    at: list[float] | None


@dataclass
class Drawing:
    subject: Subject
    paths: list[Path] = field(default_factory=list)
    image: str | None = None  # base64 PNG, under the paths
    marks: list[Mark] = field(default_factory=list)


def drawing(subject: Subject, offences: Sequence[Offence], budget: int) -> Drawing:
    """Half of the budget is for the layer, and the rest for marks and their surroundings."""
    result = Drawing(subject, marks=_marks(subject, offences, budget // 4))
    if subject.rows <= _MOST_PATHS and not subject.address.is_raster:
        found = [(subject.frame.shapes(batch.geometry), n) for batch, n in subject.batches()]
        shapes, classes = (np.concatenate(side) for side in zip(*found, strict=True))
        if (fitted := _fitted(shapes, budget // 2, coarsest=SIDE / 2000)) is not None:
            result.paths = _coloured(fitted, classes)
            return result
    width, room = _PICTURE_WIDTH, budget * 3 / 8  # base64 adds a third
    # Drawn again and not resized, which would lose features of one pixel.
    while len(content := picture.png(picture.painted(subject, width), clear=True)) > room:
        if (width := int(0.9 * width * (room / len(content)) ** 0.5)) < 32:
            break
    result.image = base64.b64encode(content).decode()
    result.paths = _neighbours(subject, result.marks, budget // 4) if result.marks else []
    return result


def _marks(subject: Subject, offences: Sequence[Offence], budget: int) -> list[Mark]:
    if not offences:
        return []
    marks, frame = [], subject.frame
    for batch in subject.address.layer.batches(geometry=True):
        for offence in (x for x in offences if 0 <= x.row - batch.start < len(batch)):
            shape = frame.shapes(batch.geometry[[offence.row - batch.start]])
            at = frame.points(np.array(offence.at)).round(2).tolist() if offence.at else None
            if shape[0] is not None:
                west, south, east, north = shape[0].bounds
                size = max(east - west, north - south)
                fitted = _fitted(shape, budget // len(offences), coarsest=size / 20)
                paths = _paths(shapely.envelope(shape) if fitted is None else fitted)
                least = 4 if size else SIDE / 4 / np.sqrt(subject.rows)
                view = [(west + east) / 2, (south + north) / 2, max(size * 5, least)]
                marks.append(Mark(offence, paths, np.round(view, 2).tolist(), at))
    return marks


def _neighbours(subject: Subject, marks: list[Mark], budget: int) -> list[Path]:
    """For each mark, a fair share of the features nearest to it."""
    x, y, size = np.array([mark.view for mark in marks]).T
    windows = shapely.STRtree(shapely.box(x - size, y - size, x + size, y + size))
    share = max(1, min(_NEIGHBOURS, budget // (8 * _VERTEX_BYTES)) // len(marks))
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
    once = np.unique(kept[2], return_index=True)[1]
    fitted = _fitted(subject.frame.shapes(kept[3][once]), budget, coarsest=SIDE / 2000)
    return [] if fitted is None else _coloured(fitted, kept[4][once])


def _fitted(shapes: Objects, budget: int, coarsest: float) -> Objects | None:
    """The shapes, simplified no more than the budget needs; None if that is not enough."""
    for tolerance in (0, coarsest / 64, coarsest / 8, coarsest):
        simple = (
            shapely.simplify(shapes, tolerance, preserve_topology=False) if tolerance else shapes
        )
        simple = np.where(shapely.is_empty(simple), shapely.envelope(shapes), simple)
        if (shapely.get_num_coordinates(simple).sum() + len(shapes)) * _VERTEX_BYTES <= budget:
            return np.asarray(simple)
    return None


def _coloured(shapes: Objects, classes: Rows) -> list[Path]:
    paths = [
        Path(path.family, path.data, COLOURS[number])
        for number in np.unique(classes).tolist()
        for path in _paths(shapes[classes == number])
    ]
    return sorted(paths, key=lambda path: -_FAMILIES.index(path.family))


def _paths(shapes: Objects) -> list[Path]:
    """A point is a line of no length, which a round cap draws at one size however far one zooms."""
    parts = simple_parts(shapes)[0]
    dimensions, paths = shapely.get_dimensions(parts), []
    for dimension in np.unique(dimensions).tolist():
        strokes = parts[dimensions == dimension]
        if dimension == 2:
            strokes = shapely.get_rings(shapely.orient_polygons(strokes))
        ends = np.cumsum(shapely.get_num_coordinates(strokes))[:-1]
        close = ("h0", "", "z")[dimension]
        pieces = np.split(shapely.get_coordinates(strokes), ends)
        paths.append(Path(_FAMILIES[dimension], "".join(f"M{_text(xy)}{close}" for xy in pieces)))
    return paths


def _text(xy: Floats) -> str:
    return " ".join(f"{number:.7g}" for number in xy.round(2).ravel().tolist())
