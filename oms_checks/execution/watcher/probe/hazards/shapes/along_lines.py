"""Places and costs along lines: fractions taken for lengths, and no route taken for no cost."""

from __future__ import annotations

import ast
import re
from collections import deque
from typing import Any

from ... import journal, source
from ...calls import SAVING
from ...describing import example, figure, out_of, shapes_of
from ...journal import Site
from ...wrapping import Call, on
from ..tables import summaries
from ..tables.summaries import numbers

_A_COST = re.compile(r"(?i)(^|_)(dist|distance|time|minutes|travel|walk|drive|nearest)(_|$)")
_ZERO_FOR_NONE = re.compile(r"fillna\(0(\.0)?\)|\.get\([^()]*(\([^()]*\))?, 0(\.0)?\)|nan_to_num")
_MOST_LINES = 50_000

_doubled: deque[tuple[Any, Any]] = deque(maxlen=1)


@on("interpolate")
def fraction_taken_for_a_distance(call: Call) -> None:
    shapes = shapes_of(call.subject)
    is_projected = shapes.crs and shapes.crs.is_projected
    if call.get("distance") == 0.5 and not call.get("normalized") and is_projected:
        effect = (
            "it gives the point 0.5 units from the start and not the middle, on lines that are "
            f"typically {figure(float(shapes.iloc[:200].length.median()))} long"
        )
        call.warn("unit_mistaken", effect, "pass `normalized=True`")


@on(*SAVING)
def fraction_added_to_a_length(call: Call) -> None:
    file = call.site.file
    for node in source.nodes(file):
        if not isinstance(node, ast.Assign) or not isinstance(node.targets[0], ast.Name):
            continue
        name, is_projected = node.targets[0].id, source.called_name(node.value) == "project"
        if is_projected and "normalized=True" in source.segment(file, node.value):
            if re.search(rf"length [-+] {name}\b(?! ?\*)", source.whole(file)):
                effect = f"`{name}` is a fraction from 0 to 1, and is set against a line's length"
                site = Site(file, node.lineno, "project")
                journal.warn("unit_mistaken", site, effect, "leave out `normalized=True`")


@on("assign")
def no_route_taken_for_no_cost(call: Call) -> None:
    name = str(call.other)
    if not _A_COST.search(name) or re.search("(?i)total|sum|count|^n_|pop|pct|share", name):
        return
    if not _ZERO_FOR_NONE.search(text := source.text(call.site)) or re.search("diff|shift", text):
        return
    values = numbers(call.subject[call.other])
    zeros = 0 if values is None else int((values == 0).sum())
    if zeros > 1 and source.mentions("dijkstra|shortest"):
        effect = (
            f"{out_of(zeros, len(values))} have a {example(name)} of 0, which this line also gives "
            "to a place that nothing reaches"
        )
        call.warn("missing_code_in_statistic", effect, "leave those values as NaN")


@on("length")
def remember_lines_drawn_twice(call: Call) -> None:
    shapes = shapes_of(call.subject)
    if 10 <= len(shapes) <= _MOST_LINES and not shapes.iloc[:50].area.any():
        again = shapes.normalize().to_wkb().duplicated().to_numpy()
        is_reversed = again & ~shapes.to_wkb().duplicated().to_numpy()
        if is_reversed.mean() > 0.1:
            _doubled.append((call.result.to_numpy(copy=True), is_reversed))


@on("sum", "groupby.sum", "groupby.agg")
def both_directions_added(call: Call) -> None:
    if not _doubled or source.mentions("lane|direction"):
        return
    lengths, is_reversed = _doubled[0]
    for _, values in summaries.sums_of(call, lengths):
        effect = (
            f"{out_of(int(is_reversed.sum()), len(values), 'line')} are another line in reverse, "
            f"so the sum is {figure(values.sum())}; with each street once it is "
            f"{figure(values[~is_reversed].sum())}"
        )
        call.warn("repeated_rows_added", effect, "keep one direction of each street first")
