"""The numbers that stand for "no data" by custom."""

import numpy as np

from oms_checks.datasets.arrays import Floats

_NEGATIVE = [-(10.0**n - 1) for n in range(2, 10)] + [-32767, -32768, -(2**31), 1 - 2**31]
_NEGATIVE += [-111_111_111.0 * n for n in (2, 3, 5, 6, 8)]  # those of the US census
_POSITIVE = [10.0**n - 1 for n in range(4, 10)] + [32767, 65535, 2**31 - 1, 2**32 - 1]
_HUGE = 1e30
_APART = 5  # times as far from zero as any real value


def markers_in(values: Floats) -> list[float]:
    """Those that it has, and that lie far from all its other values."""
    if not ((values <= max(_NEGATIVE)) | (values >= min(_POSITIVE))).any():
        return []
    known = values[np.isfinite(values)]
    is_marker = np.isin(known, _NEGATIVE + _POSITIVE) | (np.abs(known) > _HUGE)
    rest, found = known[~is_marker], np.unique(known[is_marker]).tolist()
    low, high = rest.min(initial=0), rest.max(initial=0)
    return [
        value
        for value in found[:8]
        if (value < _APART * low if value < 0 else value > _APART * high and len(rest))
        and (value != -99 or (low >= 0 and len(rest)))
    ]


def without_markers(values: Floats, markers: list[float]) -> Floats:
    return np.where(np.isin(values, markers), np.nan, values) if markers else values
