"""A layer as a PNG picture. Every feature is drawn, and those smaller than a pixel as one."""

import io
from collections.abc import Sequence

import numpy as np
import shapely
from PIL import Image, ImageColor, ImageDraw

from oms_checks.datasets.arrays import Floats, Objects, Rows
from oms_checks.render.maps.frame import SIDE, MapLayer, cells_under, simple_parts
from oms_checks.render.maps.legend import with_legend
from oms_checks.render.maps.shading import COLOURS, MARK, OUTLINE, POINT

_PALETTE = ("#ffffff", *COLOURS, OUTLINE, MARK)
_OUTLINE, _MARK = len(_PALETTE) - 2, len(_PALETTE) - 1
_FEW = 5000  # rows; up to here, points are discs
_RINGED = 50  # and up to here, marked features are ringed
_SCREEN = 720  # the width, in pixels, at which symbols have their own size


def paint_layer(subject: MapLayer, width: int, marked: Rows | Sequence[int] = ()) -> Image.Image:
    """A picture with a palette, in which colour 0 is the background. The `marked` rows are red."""
    per_unit = width / SIDE
    image = Image.new("P", (width, max(1, round(subject.frame.height * width / SIDE))))
    image.putpalette([part for colour in _PALETTE for part in ImageColor.getrgb(colour)])
    if subject.address.is_raster:
        if subject.shading.column:
            cells = cells_under(subject.address, subject.frame, width)
            colours = np.where(np.isfinite(cells), subject.shading.classes_of(cells) + 1, 0)
            image.frombytes(colours.astype(np.uint8).tobytes())
        return image
    widths = np.array([POINT, *map(subject.shading.width, COLOURS), POINT, POINT])
    radii = widths / 2 * width / _SCREEN * (subject.rows <= _FEW)  # for each colour
    rows, marks = np.array(marked, np.int64), []
    for batch, classes in subject.batches():
        bounds = shapely.bounds(batch.geometry)
        corners = subject.frame.points(bounds.reshape(-1, 2)).reshape(-1, 4) * per_unit
        size = np.abs(corners[:, 2:] - corners[:, :2]).max(axis=1)
        tiny = (size < 2.5) & (not radii.any())
        _add_dots(image, corners[tiny], classes[tiny] + 1)
        large = np.flatnonzero(np.isfinite(size) & ~tiny)
        reach = np.maximum(size, radii[classes + 1])[large]
        large = large[np.argsort(-reach, kind="stable")]  # so that none hides a smaller one
        shapes = subject.frame.shapes(batch.geometry[large])
        _draw(ImageDraw.Draw(image), shapes, per_unit, classes[large] + 1, radii)
        here = rows[(rows >= batch.start) & (rows < batch.start + len(batch))] - batch.start
        here = here[np.isfinite(size[here])]
        marks.append((corners[here], subject.frame.shapes(batch.geometry[here[~tiny[here]]])))
    for corners, shapes in marks:  # last, so that no sound feature hides one
        small = corners[np.abs(corners[:, 2:] - corners[:, :2]).max(axis=1) < 2.5]
        _add_dots(image, small, np.full(len(small), _MARK))
        pen = ImageDraw.Draw(image)
        _draw(pen, shapes, per_unit, np.full(len(shapes), _MARK), radii)
        if len(rows) <= _RINGED:
            for x, y in ((corners[:, :2] + corners[:, 2:]) / 2).tolist():
                pen.circle((x, y), width / 55, outline=_MARK, width=max(1, width // 350))
    return image


def _add_dots(image: Image.Image, corners: Floats, colours: Rows) -> None:
    if not len(corners):
        return
    pixels = np.array(image)
    for x, y in ((0, 1), (2, 1), (0, 3), (2, 3)):
        columns, rows = corners[:, x].astype(int), corners[:, y].astype(int)
        pixels[rows.clip(0, image.height - 1), columns.clip(0, image.width - 1)] = colours
    image.frombytes(pixels.tobytes())


def _draw(
    pen: ImageDraw.ImageDraw, shapes: Objects, per_unit: float, colours: Rows, radii: Floats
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
        xy, radius = flat[start:end], float(radii[fill if dimension == 0 else 0])
        if dimension == 2:
            pen.polygon(xy, fill, _OUTLINE if size > 12 else fill)
        elif dimension == 1:
            pen.line(xy, fill, max(1, round(radius / 2)))
        if fill and size < radius:
            pen.circle((xy[0], xy[1]), radius, fill, _OUTLINE)
        elif not dimension:
            pen.point(xy, fill)


def png(image: Image.Image, *, clear: bool = False) -> bytes:
    stream = io.BytesIO()
    image.save(stream, "PNG", **({"transparency": 0} if clear else {}))
    return stream.getvalue()


def preview(subject: MapLayer, marked: Rows | Sequence[int]) -> bytes:
    """A small, smooth picture with its legend, and with the `marked` rows in red."""
    image = paint_layer(subject, 2 * _SCREEN, marked).convert("RGB")
    image = with_legend(image, subject, bool(len(marked)), zoom=2)
    return png(image.reduce(2).quantize(128))
