"""What a column's name says about its values."""

from __future__ import annotations

import re

from ..source import words

_AMOUNT = re.compile(
    r"(tot|total)?pop.*|people|persons|residents|inhabitants|households?|hh|dwellings|jobs|workers"
    r"|employees|employment|students|pupils|children|seniors|voters|votes|cases|deaths|beds|units"
    r"|count|total|tot|area|acres|hectares|ha|km2|sqkm|capacity|homes|houses|budget|emissions"
)
_RATE = re.compile(
    r"rate|ratio|pct|percent(age)?|share|frac(tion)?|density|dens|per|mean|avg|average|median|med"
    r"|index|score|weight|w|price|factor|year|rank|class|type|level|min|max|lat|lon|lng|x|y"
)
_IDENTIFIER = re.compile(
    r".*id\d*|fips|.*fp\d*|code|cd|zip.*|zcta\d*|post(al)?code|plz|insee|ags|key|no|num|number|ref"
    r"|tract(ce)?\d*|index"
)
_TIME = re.compile(
    r"(?i)(iso_?)?(time|timestamp|date)(_utc|_local)?|slot|\w*date_?time|year|\w*sequence|seq"
)
_CELL_NUMBER = re.compile(r"(?i)(grid_|cell_)?(col|row|ix|iy|gx|gy|i|j)s?")
_TRACK = re.compile(
    r"(?i)track|trip|storm|route|vehicle|ship|vessel|mmsi|animal|bird|individual|collar|device|taxi"
    r"|shape_id|^(sid|name)$"
)
_BETTER_LARGER = re.compile(
    r"(?i)pop|count|total|dens|score|^n_|flights|trips|cases|area|^mag|overlap|share|k?m2|frac|pct|wind"
)
LARGEST = "largest|highest|biggest|busiest|densest|longest|greatest|strongest|dominant|majority"
_LATITUDE = re.compile(r"lat|lats|latitudes?|northings?")
_LONGITUDE = re.compile(r"lon|lons|lng|long|longitudes?|eastings?")


def _has(pattern: re.Pattern[str], name: object) -> bool:
    return any(pattern.fullmatch(word) for word in words(str(name)))


def is_identifier(name: object) -> bool:
    return _has(_IDENTIFIER, name)


def is_cell_number(name: object) -> bool:
    """A row or a column of a grid."""
    return bool(_CELL_NUMBER.fullmatch(str(name)))


def is_time(name: object) -> bool:
    """Or anything else that puts the positions of a track in order."""
    return bool(_TIME.fullmatch(str(name)))


def is_track(name: object) -> bool:
    """What tells one moving thing from another."""
    return bool(_TRACK.search(str(name)))


def is_better_larger(name: object) -> bool:
    """Something of which the top rows have the most, unlike a distance or a rank."""
    return bool(_BETTER_LARGER.search(str(name)))


def is_rate(name: object) -> bool:
    """Or anything else that is rightly the same for a whole and for each of its parts."""
    return _has(_RATE, name) or is_identifier(name)


def is_amount(name: object) -> bool:
    """Something that belongs to a whole place, and adds up, such as its people."""
    return _has(_AMOUNT, name) and not is_rate(name)


def axis_of(code: str) -> str | None:
    """`x` or `y`, if the last telling word of an expression names a longitude or a latitude."""
    for word in reversed(words(code)):
        word = word.rstrip("0123456789")
        if _LATITUDE.fullmatch(word) or _LONGITUDE.fullmatch(word):
            return "y" if _LATITUDE.fullmatch(word) else "x"
    return None
