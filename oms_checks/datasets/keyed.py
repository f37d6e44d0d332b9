"""Give each row's key a fingerprint, so that `pairing` holds only a number for each row."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oms_checks.core.sampling import sample_size
from oms_checks.datasets import arrays, values
from oms_checks.datasets.arrays import Rows
from oms_checks.datasets.measures import Offenders, Summed
from oms_checks.datasets.model import Batch
from oms_checks.datasets.pairing import BLANK, Index
from oms_checks.datasets.scanning import Measure

_MIXER = 0x5851F42D4C957F2D  # odd, with no pattern in its bits


def fingerprints(column: Any) -> Rows:
    """64 bits for each value, the same for 7, 7.0 and "7" but not "007". Null and "" are BLANK."""
    blank = arrays.nulls(column)
    if pa.types.is_integer(column.type) or pa.types.is_boolean(column.type):
        prints = arrays.integers(column.cast(pa.int64(), safe=False))
    elif arrays.is_numeric(column.type):
        numbers = np.nan_to_num(arrays.floats(column))
        whole = (numbers % 1 == 0) & (np.abs(numbers) < 2**63)
        prints = np.where(
            whole, np.where(whole, numbers, 0).astype(np.int64), numbers.view(np.int64)
        )
    else:
        encoded = pc.utf8_trim_whitespace(values.as_text(column)).dictionary_encode()
        texts = encoded.dictionary
        distinct = np.fromiter(map(hash, texts.to_pylist()), np.int64, len(texts))
        digits = np.flatnonzero(arrays.matching(texts, r"^-?(0|[1-9]\d{0,17})$"))
        distinct[digits] = arrays.integers(arrays.take(texts, digits))
        distinct[arrays.integers(pc.binary_length(texts)) == 0] = BLANK
        prints = np.append(distinct, BLANK)[np.where(blank, -1, arrays.integers(encoded.indices))]
    return np.where(blank, BLANK, prints)


@dataclass(frozen=True)
class Keys(Summed):
    """A fingerprint of every row's key, and the rows whose key is blank."""

    chunks: tuple[Rows, ...] = ()
    blank: Offenders = Offenders()

    @property
    def prints(self) -> Rows:
        return np.concatenate(self.chunks or [np.empty(0, np.int64)])

    @property
    def distinct(self) -> int:
        ordered = np.sort(self.prints)
        return int(np.count_nonzero(np.diff(ordered, prepend=BLANK)))

    @property
    def repeated_values(self) -> int:
        prints = self.prints
        return int((np.unique(prints[prints != BLANK], return_counts=True)[1] > 1).sum())

    def repeats(self, layer: str) -> Offenders:
        """The rows whose key an earlier row has. Blank keys are not counted."""
        prints = self.prints
        if self.distinct + self.blank.count == len(prints):
            return Offenders()
        first, times = Index(prints).find(prints)
        rows = np.flatnonzero((times > 1) & (first != np.arange(len(prints))))
        samples = (
            {"layer": layer, "row": row, "reason": f"has the same key as row {first[row]}"}
            for row in rows[: sample_size()].tolist()
        )
        return Offenders(len(rows), tuple(samples))


def combine_fingerprints(prints: Sequence[Rows]) -> Rows:
    """One fingerprint from those of several columns."""
    found = prints[0]
    for column in prints[1:]:
        found = (found ^ (found >> 29)) * _MIXER + column
    return found


def _keys(batch: Batch, *names: str) -> Keys:
    columns = [fingerprints(batch.column(name)) for name in names]
    blank = np.any(np.equal(columns, BLANK), axis=0)
    blanks = Offenders.of(batch, blank, f"{' or '.join(names)} is blank")
    return Keys((np.where(blank, BLANK, combine_fingerprints(columns)),), blanks)


def keys(*names: str) -> Measure[Keys]:
    return Measure(_keys, Keys(), names, names)


def _ids(batch: Batch, name: str) -> Keys:
    null = arrays.nulls(column := batch.column(name))
    prints = np.fromiter(map(hash, values.as_text(column).to_pylist()), np.int64, len(batch))
    return Keys((np.where(null, BLANK, prints),), Offenders.of(batch, null, f"{name} is null"))


def ids(name: str) -> Measure[Keys]:
    """As `keys`, but to the letter: only null is blank, and spaces count."""
    return Measure(_ids, Keys(), (name,), (name,))


def rounding_error(numbers: Any) -> float:
    """Half a unit in the last decimal place that any of these numbers uses."""
    finite = np.asarray(numbers, float)[np.isfinite(numbers)]
    if not finite.any():  # zeros show nothing about rounding
        return 0.0

    def fits(part: Any, places: int) -> bool:
        return bool((np.abs(part.round(places) - part) <= 1e-12 + 1e-12 * np.abs(part)).all())

    rounded = (n for n in range(9) if fits(finite[:16], n) and fits(finite, n))
    return float(0.5001 * 10.0 ** -next(rounded, 9))
