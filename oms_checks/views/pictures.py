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
            flat = Image.alpha_composite(
                Image.new("RGBA", picture.size, "white"), picture.convert("RGBA")
            )
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        raise NotAPicture("it cannot be decoded as a PNG") from None
    red, green, blue = (np.asarray(flat.getchannel(name), np.uint16) >> 3 for name in "RGB")
    return red << 10 | green << 5 | blue


def ink(png: bytes, frame: int = 0) -> float:
    """`frame` pixels at each edge do not count."""
    import numpy as np

    whole = pixels(png)
    colours = (
        whole[frame:-frame, frame:-frame] if 0 < 4 * frame < min(whole.shape) else whole
    ).ravel()
    return float(1 - np.bincount(colours).max() / colours.size)


def change(before: bytes, after: bytes) -> float:
    first, second = pixels(before), pixels(after)
    return float((first != second).mean()) if first.shape == second.shape else 1.0
