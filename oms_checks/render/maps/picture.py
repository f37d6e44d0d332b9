"""A layer as a PNG picture. Every feature is drawn, and those smaller than a pixel as one."""

import io
from collections.abc import Sequence

import numpy as np
import shapely
from PIL import Image, ImageColor, ImageDraw

from oms_checks.datasets.arrays import Floats, Objects, Rows
from oms_checks.render.maps.frame import (
    COLOURS,
    MARK,
    OUTLINE,
    SIDE,
    Subject,
    cells_under,
    simple_parts,
)
from oms_checks.render.offences import Offence

_PALETTE = ("#ffffff", *COLOURS, OUTLINE, MARK)
_OUTLINE, _MARK = len(_PALETTE) - 2, len(_PALETTE) - 1
_FEW = 5000  # rows; up to here, points are discs


def painted(subject: Subject, width: int, marked: Sequence[Offence] = ()) -> Image.Image:
    """A picture with a palette, in which colour 0 is the background."""
    per_unit = width / SIDE
    image = Image.new("P", (width, max(1, round(subject.frame.height * width / SIDE))))
    image.putpalette([part for colour in _PALETTE for part in ImageColor.getrgb(colour)])
    if subject.address.is_raster:
        if subject.shading.column:
            cells = cells_under(subject.address, subject.frame, width)
            colours = np.where(np.isfinite(cells), subject.shading.classes_of(cells) + 1, 0)
            image.frombytes(colours.astype(np.uint8).tobytes())
        return image
    radius = width / 220 if subject.rows <= _FEW else 0
    rows, marks = np.unique(np.array([offence.row for offence in marked], np.int64)), []
    for batch, classes in subject.batches():
        bounds = shapely.bounds(batch.geometry)
        corners = subject.frame.points(bounds.reshape(-1, 2)).reshape(-1, 4) * per_unit
        size = np.abs(corners[:, 2:] - corners[:, :2]).max(axis=1)
        tiny = (size < 2.5) & (not radius)
        image = _with_dots(image, corners[tiny], classes[tiny] + 1)
        large = np.flatnonzero(np.isfinite(size) & ~tiny)
        large = large[np.argsort(-size[large], kind="stable")]  # so that none hides a smaller one
        shapes = subject.frame.shapes(batch.geometry[large])
        _draw(ImageDraw.Draw(image), shapes, per_unit, classes[large] + 1, radius)
        here = rows[(rows >= batch.start) & (rows < batch.start + len(batch))] - batch.start
        marks.append(subject.frame.shapes(batch.geometry[here]))
    pen = ImageDraw.Draw(image)
    shapes = np.concatenate(marks or [np.empty(0, object)])
    _draw(pen, shapes, per_unit, np.full(len(shapes), _MARK), radius)
    boxes = shapely.bounds(shapes[~shapely.is_missing(shapes)]).reshape(-1, 4)
    for x, y in ((boxes[:, :2] + boxes[:, 2:]) / 2 * per_unit).tolist():
        pen.circle((x, y), width / 55, outline=_MARK, width=max(1, width // 350))
    return image


def _with_dots(image: Image.Image, corners: Floats, colours: Rows) -> Image.Image:
    if not len(corners):
        return image
    pixels = np.array(image)
    for x, y in ((0, 1), (2, 1), (0, 3), (2, 3)):
        columns, rows = corners[:, x].astype(int), corners[:, y].astype(int)
        pixels[rows.clip(0, image.height - 1), columns.clip(0, image.width - 1)] = colours
    image.frombytes(pixels.tobytes())
    return image


def _draw(
    pen: ImageDraw.ImageDraw, shapes: Objects, per_unit: float, colours: Rows, radius: float
) -> None:
    parts, owner = simple_parts(shapes)
    dimensions = shapely.get_dimensions(parts)
    rings, ring_of = shapely.get_rings(parts, return_index=True)
    is_hole = np.diff(ring_of, prepend=-1) == 0
    others = np.flatnonzero(dimensions < 2)
    strokes, stroke_of = np.concatenate([rings, parts[others]]), np.concatenate([ring_of, others])
    flat = (shapely.get_coordinates(strokes) * per_unit).ravel().tolist()
    ends = (2 * np.cumsum(shapely.get_num_coordinates(strokes))).tolist()
    fills = colours[owner[stroke_of]]
    fills[: len(rings)][is_hole] = 0
    boxes = shapely.bounds(strokes).reshape(-1, 4)
    sizes = ((boxes[:, 2:] - boxes[:, :2]).max(axis=1, initial=0) * per_unit).tolist()
    for start, end, fill, dimension, size in zip(
        [0, *ends], ends, fills.tolist(), dimensions[stroke_of].tolist(), sizes, strict=False
    ):
        xy = flat[start:end]
        if dimension == 2:
            pen.polygon(xy, fill, _OUTLINE if size > 12 else fill)
        elif dimension == 1:
            pen.line(xy, fill, max(1, round(radius / 2)))
        if radius and size < radius:
            pen.circle((xy[0], xy[1]), radius, fill, _OUTLINE)
        elif not dimension:
            pen.point(xy, fill)


def png(image: Image.Image, *, clear: bool = False) -> bytes:
    stream = io.BytesIO()
    image.save(stream, "PNG", **({"transparency": 0} if clear else {}))
    return stream.getvalue()


def preview(subject: Subject, marked: Sequence[Offence], width: int = 720) -> bytes:
    """A small, smooth picture with the offending features ringed in red."""
    return png(painted(subject, 2 * width, marked).convert("RGB").reduce(2).quantize(64))
