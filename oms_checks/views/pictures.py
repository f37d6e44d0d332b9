"""Whether a picture shows anything, and how much two pictures differ."""

import io
from typing import Any

from oms_checks.core.errors import OmsError

LEAST_INK = 0.0002  # the share of pixels that must be off the commonest colour
LEAST_CHANGE = 0.00005  # and the share that must change when a layer goes
_MOST_PIXELS = 64 * 2**20


class NotAPicture(OmsError):
    fix = "save it again as a PNG"


def pixels(png: bytes) -> Any:
    """Each pixel's colour over white as one number, at five bits a channel."""
    import numpy as np
    from PIL import Image

    try:
        with Image.open(io.BytesIO(png), formats=["PNG"]) as picture:
            if picture.width * picture.height > _MOST_PIXELS:
                raise ValueError("it is too large")
            if picture.mode.startswith("I"):  # 16 bits of grey, which converting would clip
                return np.asarray(picture) >> 11
            flat = Image.new("RGBA", picture.size, "white")
            flat.alpha_composite(picture.convert("RGBA"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        raise NotAPicture("it cannot be decoded as a PNG") from None
    red, green, blue = (np.asarray(flat.getchannel(name), np.uint16) >> 3 for name in "RGB")
    return red << 10 | green << 5 | blue


def ink(png: bytes, frame: int = 0) -> float:
    """`frame` pixels at each edge do not count."""
    import numpy as np

    colours = pixels(png)
    if 0 < 4 * frame < min(colours.shape):
        colours = colours[frame:-frame, frame:-frame]
    return float(1 - np.bincount(colours.ravel()).max() / colours.size)


def are_alike(before: bytes, after: bytes) -> bool:
    return change(before, after) <= LEAST_CHANGE


def change(before: bytes, after: bytes) -> float:
    first, second = pixels(before), pixels(after)
    return float((first != second).mean()) if first.shape == second.shape else 1.0
