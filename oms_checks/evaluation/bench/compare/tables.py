"""Compare rows: by key, in order, or as whichever pairing fits."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from oms_checks.core.errors import ColumnMissing
from oms_checks.core.text import listing, plural, spelling
from oms_checks.datasets import pairing
from oms_checks.datasets.model import Layer
from oms_checks.evaluation.bench.compare.rules import Item, TableRules
from oms_checks.evaluation.bench.compare.values import cell, format_value, same

Row = tuple[Any, ...]
_MOST_PAIRS = 4_000_000


@dataclass(frozen=True)
class ComparedTable:
    columns: dict[str, list[Any]]
    size: int
    own_numbering: str | None = None  # a column that the format adds by itself

    @classmethod
    def of(cls, layer: Layer) -> "ComparedTable":
        names = list(dict.fromkeys(layer.columns))
        columns: dict[str, list[Any]] = {name: [] for name in names}
        size = 0
        for batch in layer.batches(names):
            size += len(batch)
            for name in names:
                columns[name] += map(cell, batch.column(name).to_pylist())
        return cls(columns, size, layer.row_id)

    def lacks(self, names: Sequence[str]) -> list[str]:
        """An empty GeoJSON or JSON file has nowhere to name its columns."""
        unnamed = not (self.size or self.columns)
        return [] if unnamed else [x for x in names if not spelling(x, self.columns)]

    def rows(self, names: Sequence[str]) -> list[Row]:
        if absent := self.lacks(names):
            raise ColumnMissing(f"it has no column {listing(absent)}")
        if not (self.size and names):
            return [()] * self.size
        columns = (self.columns[str(spelling(name, self.columns))] for name in names)
        return list(zip(*columns, strict=True))


def compare_tables(got: ComparedTable, wanted: ComparedTable, rules: TableRules) -> Iterator[Item]:
    every = [name for name in wanted.columns if name != wanted.own_numbering]
    names = [name for name in rules.columns or every if name not in rules.ignore_columns]
    absent = got.lacks(list(dict.fromkeys([*rules.required_columns, *rules.key, *names])))
    yield presence("columns", absent)
    sizes = f"{plural(got.size, 'row')}, and the reference has {wanted.size:,}"
    yield Item("row_count", got.size == wanted.size, sizes)
    if absent:
        return
    ours, theirs = got.rows(names), wanted.rows(names)
    if rules.key:
        keys = got.rows(rules.key)
        twice = [key_text(key) for key, times in Counter(keys).items() if times > 1]
        yield Item("unique_key", not twice, f"repeated: {listing(twice)}" if twice else "no repeat")
        expected = wanted.rows(rules.key)
        if not rules.ignore_order:
            yield Item("row_order", keys == expected, "the keys must be in the reference's order")
        pairs = zip(keys, ours, strict=True), zip(expected, theirs, strict=True)
        yield _by_key(dict(pairs[0]), dict(pairs[1]), names, rules)
    elif rules.ignore_order:
        yield _in_any_order(ours, theirs, names, rules)
    else:
        numbered = ({(f"row {n}",): row for n, row in enumerate(side)} for side in (ours, theirs))
        yield _by_key(next(numbered), next(numbered), names, rules)


def presence(name: str, absent: list[str]) -> Item:
    return Item(name, not absent, f"it lacks {listing(absent)}" if absent else "all are there")


def counted(faults: dict[str, list[str]]) -> list[str]:
    return [f"{len(x):,} {word}: {listing(x, most=3)}" for word, x in faults.items() if x]


def key_text(key: Row) -> str:
    return "/".join(map(str, key))


def _by_key(
    got: dict[Row, Row], wanted: dict[Row, Row], names: list[str], rules: TableRules
) -> Item:
    """Each side has the last row of each key. Repeated keys are the concern of `unique_key`."""
    missing = [key_text(key) for key in wanted if key not in got]
    extra = [key_text(key) for key in got if key not in wanted]
    tolerances = [rules.tolerance(name) for name in names]
    wrong = [
        f"{name} of {key_text(key)} is {format_value(a)}, not {format_value(b)}"
        for key, row in wanted.items()
        if key in got
        for name, a, b, tolerance in zip(names, got[key], row, tolerances, strict=True)
        if not same(a, b, tolerance)
    ]
    parts = {"missing": missing, "extra": extra, "differing": wrong}
    said = counted(parts)
    counts = {word: len(found) for word, found in parts.items()}
    return Item("values", not said, "; ".join(said) or "all are the reference's", counts)


def _in_any_order(got: list[Row], wanted: list[Row], names: list[str], rules: TableRules) -> Item:
    """With tolerances, sorting can pair the wrong rows, so the best pairing is searched for."""
    tolerances = [rules.tolerance(name) for name in names]

    def fits(one: Row, other: Row) -> bool:
        return all(map(same, one, other, tolerances))

    def order(row: Row) -> list[tuple[bool, bool, Any]]:
        return [(x is None, isinstance(x, str), x if isinstance(x, str) else x or 0) for x in row]

    left = [wanted[row] for row in pairing.left_over(*pairing.key_numbers(wanted, got))[0]]
    if left and len(got) == len(wanted) and any(x.absolute or x.relative for x in tolerances):
        if all(map(fits, sorted(got, key=order), sorted(wanted, key=order))):
            left = []
        elif len(got) ** 2 > _MOST_PAIRS:
            return Item("values", None, "there are too many rows to pair without a key")
        else:
            allowed = np.array([[fits(a, b) for a in got] for b in wanted])
            left = [wanted[row] for row in pairing.unpaired_in_best_pairing(allowed)]
    examples = listing(map(format_value, left), most=3)
    said = f"{len(left):,} of the reference's rows have no equal: {examples}"
    return Item("values", not left, said if left else "all are there", {"missing": len(left)})
