"""Place the labels of a map so that few of them cover each other."""

from dataclasses import dataclass, field
from math import cos, sin, tau

from oms_checks.render.maps.frame import SIDE

_UNIT = SIDE / 520  # of a frame, in a pixel of a map of the usual size
_HEIGHT, _CHARACTER, _DIRECTIONS = 13, 7.5, 8


@dataclass(frozen=True)
class Label:
    text: str
    at: list[float]  # in the frame
    offset: tuple[int, int]  # of its middle, in pixels


@dataclass
class Placer:
    _taken: list[tuple[float, float, float]] = field(default_factory=list)  # x, y and width

    def place(self, text: str, at: list[float], clear: float) -> Label:
        """It stays `clear` pixels from its place, or more if the nearer spots are taken."""
        width, x, y = _CHARACTER * len(text), at[0] / _UNIT, at[1] / _UNIT
        spots = []
        for reach in (clear, clear + _HEIGHT, clear + 2 * _HEIGHT):
            across, down = (reach + width / 2, reach + _HEIGHT / 2) if reach else (0, 0)
            for turn in (-tau * n / _DIRECTIONS for n in range(_DIRECTIONS)):
                spots.append((round(cos(turn) * across), round(sin(turn) * down)))
        east, south = next((s for s in spots if self._is_free(x + s[0], y + s[1], width)), spots[0])
        self._taken.append((x + east, y + south, width))
        return Label(text, at, (east, south))

    def _is_free(self, x: float, y: float, width: float) -> bool:
        return width / 2 <= x <= SIDE / _UNIT - width / 2 and not any(
            abs(x - other_x) < (width + other_width) / 2 and abs(y - other_y) < _HEIGHT
            for other_x, other_y, other_width in self._taken
        )
