"""Shapes, in the units of a frame, as the data of SVG paths."""

from dataclasses import dataclass

import numpy as np
import shapely

from oms_checks.datasets.arrays import Floats, Objects
from oms_checks.render.maps.frame import simple_parts

VERTEX_BYTES = 16
FAMILIES = ("points", "lines", "polygons")


@dataclass(frozen=True)
class Path:
    family: str
    data: str
    colour: str = ""
    width: float = 0  # of a point, in pixels
    row: int | None = None  # if it is one feature, which can be chosen
    middle: list[float] | None = None  # of that feature


def simplify_to_budget(shapes: Objects, budget: int, coarsest: float) -> Objects | None:
    """The shapes, simplified no more than the budget needs; None if that is not enough."""
    for tolerance in (0, coarsest / 64, coarsest / 8, coarsest):
        simple = shapes
        if tolerance:
            simple = shapely.simplify(shapes, tolerance, preserve_topology=False)
        simple = np.where(shapely.is_empty(simple), shapely.envelope(shapes), simple)
        if (shapely.get_num_coordinates(simple).sum() + len(shapes)) * VERTEX_BYTES <= budget:
            return np.asarray(simple)
    return None


def paths_of(shapes: Objects) -> list[Path]:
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
        paths.append(Path(FAMILIES[dimension], "".join(f"M{_text(xy)}{close}" for xy in pieces)))
    return paths


def _text(xy: Floats) -> str:
    return " ".join(f"{number:.7g}" for number in xy.round(2).ravel().tolist())
