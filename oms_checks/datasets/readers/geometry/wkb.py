"""Decode a column of Well-Known Binary."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow.compute as pc
import shapely

from oms_checks.core.errors import UnsupportedFormat
from oms_checks.datasets import arrays
from oms_checks.datasets.arrays import Objects
from oms_checks.datasets.model import Shapes
from oms_checks.datasets.readers.geometry import wkb_pieces

_EXPLAINED = 20  # malformed rows in a batch for which GEOS is asked the reason
_NONLINEAR = {*wkb_pieces.CURVES, *wkb_pieces.SURFACES}


def decode(column: Any) -> Shapes:
    """Shapes from an Arrow array of WKB. Curves and surfaces, which GEOS cannot judge, raise."""
    if is_nonlinear(column):
        raise UnsupportedFormat(
            "it holds curves or polyhedral surfaces", fix="convert them to linear geometries"
        )
    return parse(arrays.objects(column.to_pylist()), shapely.from_wkb)


def encode(geometries: Objects, **options: Any) -> Any:
    """An Arrow array of WKB. The options are Shapely's."""
    return arrays.from_bytes(shapely.to_wkb(geometries, **options).tolist())


def parse(encoded: Objects, parser: Callable[..., Any]) -> Shapes:
    """Parse all at once, then ask again about the few rows that were refused."""
    with np.errstate(invalid="ignore"):  # a NaN vertex is for the validity check to report
        geometries = parser(encoded, on_invalid="ignore")
    missing = np.flatnonzero(shapely.is_missing(geometries)).tolist()
    refused = [row for row in missing if encoded[row] is not None]
    broken = dict.fromkeys(refused, "malformed geometry")
    for row in refused[:_EXPLAINED]:
        try:
            parser(encoded[row])
        except shapely.errors.ShapelyError as error:
            broken[row] += ": " + str(error).partition("Exception: ")[2].strip()
    return Shapes(geometries, broken)


def is_nonlinear(column: Any) -> bool:
    """Whether any geometry, or any member of a collection, is a curve or a surface."""
    heads = pc.binary_slice(column, 0, 5)
    for head in pc.unique(heads).drop_null():
        geometries = [head.as_py()]
        if wkb_pieces.kind(head.as_py()) == wkb_pieces.COLLECTION:
            collections = column.filter(pc.equal(heads, head)).to_pylist()
            geometries = [piece for item in collections for piece in wkb_pieces.pieces(item)]
        if not _NONLINEAR.isdisjoint(map(wkb_pieces.kind, geometries)):
            return True
    return False
