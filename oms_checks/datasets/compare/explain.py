"""Say how two layers differ: the rows added, removed and changed, and how far anything moved."""

from collections import Counter
from typing import Any

import numpy as np
import shapely

from oms_checks.core.findings import Json
from oms_checks.core.sampling import sample_size
from oms_checks.core.text import brief, listing, plural
from oms_checks.datasets import arrays, pairing
from oms_checks.datasets.compare.matching import Side, same_shapes
from oms_checks.datasets.compare.rows import RowLayout
from oms_checks.datasets.compare.terms import ComparisonRules, OutputDifference

Cells = list[list[str | None]]


def explain(
    layer: str,
    before: Any,
    after: Any,
    totals: list[int],
    lost: list[int],
    layout: RowLayout,
    terms: ComparisonRules,
) -> OutputDifference:
    """`before` and `after` hold rows with no equal on the other side: all `lost`, or the first."""
    before, after = before.sort_by("row"), after.sort_by("row")
    cells = [[layout.exact_values(key) for key in t["key"].to_pylist()] for t in (before, after)]
    numbers = [table["row"].to_pylist() for table in (before, after)]
    pairs = _pairs(cells, numbers, totals[0] == totals[1])
    changes, moved = _changes(before, after, cells, pairs, layout, terms)

    removed, added = lost[0] - len(pairs), lost[1] - len(pairs)
    complete = [before.num_rows, after.num_rows] == lost
    counts = {"changed": len(pairs), "removed": removed, "added": added} if complete else {}
    parts = [f"{count:,} {word}" for word, count in counts.items() if count]
    parts = parts or [f"{lost[0]:,} of them have no equal"]
    summary = f"{plural(totals[0], 'row')} delivered and {totals[1]:,} rebuilt: {', '.join(parts)}"
    fields = Counter(name for row in changes for name in row)
    if fields:
        summary += f"; differences in {listing(fields)}"
    if moved:
        summary += f"; geometry moved by up to {moved:.3g} m"

    samples = [
        {"layer": layer, "row": numbers[0][old], "reason": listing(row.values(), separator="; ")}
        for (old, _), row in zip(pairs[: sample_size()], changes, strict=False)
    ]
    for side, reason in enumerate(["is not in the rebuilt file", "of the rebuilt file is new"]):
        paired = {pair[side] for pair in pairs}
        alone = [row for index, row in enumerate(numbers[side]) if index not in paired]
        facts = {"layer": layer, "reason": reason, **({"rebuilt": True} if side else {})}
        samples += [facts | {"row": row} for row in alone[: sample_size()]]
    data: Json = {"rows_delivered": totals[0], "rows_rebuilt": totals[1], **counts}
    data |= {
        "fields": dict(fields),
        "largest_displacement_m": moved,
        "samples": samples[: sample_size()],
    }
    return OutputDifference(summary, data)


def _pairs(
    cells: list[Cells], numbers: list[list[int]], same_length: bool
) -> list[tuple[int, int]]:
    """Which rows are probably the same feature: by the column that pairs most, else by position."""
    candidates: list[list[Any]] = [
        [[row[column] for row in side] for side in cells]
        for column in range(len(cells[0][0]) if cells[0] else 0)
    ]
    best: list[tuple[int, int]] = []
    for old, new in [*candidates, *([numbers] if same_length else [])]:
        if len(set(old)) == len(old) and len(set(new)) == len(new):
            rows, partners = pairing.pair_by_key(*pairing.key_numbers(old, new))
            pairs = zip(rows.tolist(), partners.tolist(), strict=True)
            found = [pair for pair in pairs if old[pair[0]] is not None]
            best = found if len(found) > len(best) and not (best and old is numbers[0]) else best
    return best


def _changes(
    before: Any,
    after: Any,
    cells: list[Cells],
    pairs: list[tuple[int, int]],
    layout: RowLayout,
    terms: ComparisonRules,
) -> tuple[list[dict[str, str]], float | None]:
    """For each pair, what changed in which column; and the largest displacement in metres."""
    changes: list[dict[str, str]] = [{} for _ in pairs]
    if not pairs:
        return changes, None
    for row, (old, new) in zip(changes, pairs, strict=True):
        for column, was, now in zip(layout.exact, cells[0][old], cells[1][new], strict=True):
            if was != now:
                _note(row, ".".join(column), was, now)
    first, second = (
        Side.of(arrays.take(table, rows), layout)
        for table, rows in zip((before, after), np.array(pairs).T, strict=True)
    )
    for row_index, index in np.argwhere(~terms.close(first.numbers, second.numbers)).tolist():
        was, now = (side.numbers[row_index, index].item() for side in (first, second))
        _note(changes[row_index], ".".join(layout.numbers[index]), was, now)
    unit, moved = first.metres_per_unit(layout), 0.0
    for one, other in zip(first.shapes, second.shapes, strict=True):
        rows = np.flatnonzero(~same_shapes(one, other, terms.metres / unit))
        with np.errstate(invalid="ignore"):
            distances = np.nan_to_num(shapely.hausdorff_distance(one[rows], other[rows])) * unit
        moved = max(moved, distances.max(initial=0))
        for row_index, distance in zip(rows.tolist(), distances.tolist(), strict=True):
            how = f"moved by {distance:.3g} m" if distance else "changed"
            changes[row_index]["geometry"] = f"geometry {how}"
    return changes, float(moved) or None


def _note(row: dict[str, str], name: str, was: object, now: object) -> None:
    row[name] = f"{name} was {brief(was)} and is now {brief(now)}"
