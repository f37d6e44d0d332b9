"""What a map's red marks mean, in words; and its legend as a strip below a picture."""

from PIL import Image, ImageDraw, ImageFont

from oms_checks.core.text import plural, printable, shorten
from oms_checks.render.disputes import Faults
from oms_checks.render.maps.frame import MapLayer
from oms_checks.render.maps.shading import MARK, NO_VALUE, OUTLINE, LegendItem

_INK = "#1c2430"


def faults_in_words(subject: MapLayer, faults: Faults) -> str | None:
    if not len(faults.rows):
        return None
    said = f"Red marks {len(faults.rows):,} of {plural(subject.rows, 'feature')}"
    if faults.is_complete:
        return f"{said}: those with a finding."
    return f"{said}: the first of those with a finding. Others may be wrong too."


def legend_in_words(subject: MapLayer) -> str | None:
    shading = subject.shading
    classes = "; ".join(entry.label for entry in shading.legend)
    return f"Shaded by {shading.title}: {classes}." if shading.column else None


def with_legend(image: Image.Image, subject: MapLayer, is_marked: bool, zoom: float) -> Image.Image:
    """`zoom` is how many pixels of the image make one of the screen."""
    entries = list(subject.shading.legend)
    if is_marked:
        entries.append(LegendItem(MARK, "has a finding"))
    if not entries:
        return image
    font, gap = ImageFont.load_default(14 * zoom), 8 * zoom
    sizes = [(x.width if subject.is_of_points else 14) * zoom for x in entries]
    title, line = shorten(printable(subject.shading.title), 50), max(*sizes, 16 * zoom) + gap
    x, y, places = font.getlength(title) + 3 * gap, image.height + line / 2, []
    for entry, size in zip(entries, sizes, strict=True):
        length = size + font.getlength(printable(entry.label)) + 3 * gap
        x, y = (gap, y + line) if x + length > image.width else (x, y)
        places.append((x, y))
        x += length
    whole = Image.new("RGB", (image.width, round(y + line / 2)), "white")
    whole.paste(image)
    pen = ImageDraw.Draw(whole)
    pen.text((gap, image.height + line / 2), title, _INK, font, "lm")
    for entry, size, (x, y) in zip(entries, sizes, places, strict=True):
        is_blank = subject.address.is_raster and entry.colour == NO_VALUE
        draw = pen.ellipse if subject.is_of_points else pen.rectangle
        fill = "white" if is_blank else entry.colour
        draw((x, y - size / 2, x + size, y + size / 2), fill, OUTLINE)
        pen.text((x + size + gap / 2, y), printable(entry.label), _INK, font, "lm")
    return whole
