"""Conditions on a layer that need no reference: OpenMapBench's `vector_checks`."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import shapely

from oms_checks.core.text import listing
from oms_checks.datasets.location import crs
from oms_checks.evaluation.bench.compare.layers import Features
from oms_checks.evaluation.bench.compare.rules import Item, NumberTolerance, VectorCheck
from oms_checks.evaluation.bench.compare.tables import key_text
from oms_checks.evaluation.bench.compare.values import number, same


def holds(got: Features, check: VectorCheck, input_of: Callable[[str], Features]) -> Item:
    if check.type == "count_per_input":
        counts = Counter(got.table.rows([check.key]))
        known = set(input_of(check.input_role).table.rows([check.input_key or check.key]))
        faults = sorted(
            key_text(key)
            for key in {*known, *counts}
            if key not in known or counts[key] != check.count
        )
    else:
        faults = [f"row {row}" for row, good in enumerate(_rows(got, check, input_of)) if not good]
    said = f"it fails for {len(faults):,}: {listing(faults, most=4)}" if faults else "it holds"
    return Item(f"vector:{check.type}", not faults, said)


def _rows(got: Features, check: VectorCheck, input_of: Callable[[str], Features]) -> list[bool]:
    shapes = got.moved(crs.from_text(check.crs)[0] if check.crs else None)
    values = [value for (value,) in got.table.rows([check.field])] if check.field else []
    if check.type in ("unique", "field_range", "field_equals_measure") and not check.field:
        return [False]
    if check.type == "unique":
        counts = Counter(values)
        return [counts[value] == 1 for value in values]
    if check.type == "field_range":
        return [check.allow_null if value is None else _between(value, check) for value in values]
    if check.type == "field_equals_measure":
        sizes = (shapely.area if check.measure == "area" else shapely.length)(shapes).tolist()
        return [same(value, size, check) for value, size in zip(values, sizes, strict=True)]
    if check.type == "field_equals_geometry":
        places = zip(shapely.get_x(shapes).tolist(), shapely.get_y(shapes).tolist(), strict=True)
        near = [NumberTolerance(absolute=check.tolerance)] * 2
        stated = got.table.rows([check.x, check.y])
        return [all(map(same, a, b, near)) for a, b in zip(stated, places, strict=True)]
    test = getattr(shapely, check.predicate or "within" if check.type == "relation" else check.type)
    others = input_of(check.input_role).by_key((check.input_key or check.key,), got.system)
    pairs = zip(got.shapes, got.table.rows([check.key]), strict=True)
    return [key in others and bool(test(shape, others[key])) for shape, key in pairs]


def _between(value: Any, check: VectorCheck) -> bool:
    found = number(value)
    low, high = check.min, check.max
    return found is not None and (low is None or found >= low) and (high is None or found <= high)
