"""A table of two rows: what lies inside an area, and what lies outside it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from oms_checks.core.findings import Json
from oms_checks.datasets.arrays import Floats
from oms_checks.steps.explanation import relations
from oms_checks.steps.explanation.groupings import Grouping, Members
from oms_checks.steps.explanation.rules.rule import Rule
from oms_checks.steps.explanation.rules.summaries import summary_rules
from oms_checks.steps.explanation.setting import Setting
from oms_checks.steps.explanation.subject import Chain, RowSelection, Subject
from oms_checks.steps.explanation.tables import NamedTable
from oms_checks.steps.replay import measures
from oms_checks.steps.replay.geometry import plane_around
from oms_checks.steps.replay.summaries import union_by_group

_MOST_SHAPES = 5_000  # of the area, which are merged


def splits(setting: Setting, subject: Subject, others: Sequence[NamedTable]) -> Iterator[Rule]:
    if subject.size != 2 or subject.frames or subject.origin or not subject.keys:
        return
    layers = [x for x in (*setting.sources, *others) if x.is_placed]
    areas = [x for x in others if x in layers and x.table.shapes.dimension == 2]
    for area, other in product(areas, (x for x in setting.sources if x in layers)):
        if other is not area and area.size <= _MOST_SHAPES:
            subject.plane = subject.plane or plane_around(area.table.shapes)
            for inside in (0, 1):
                grouping = _split(subject, other, area, inside)
                rules = summary_rules(setting, subject, grouping)
                yield from (replace(x, rivals=4 * x.rivals) for x in rules if not x.mistake)


def _split(subject: Subject, other: NamedTable, area: NamedTable, inside: int) -> Grouping:
    """`inside` is the row for what lies in the area."""
    label, has_size = subject.keys[0], other.table.shapes.dimension > 0

    def parts() -> tuple[Floats, Floats]:
        """Of each feature, how much is inside, and how much outside."""
        features = other.shapes_in(subject.plane)
        whole = union_by_group(relations.run_for(subject), area.shapes_in(subject.plane))
        pairs, within = relations.met(subject, features, whole), np.zeros(other.size)
        if not has_size:
            within[pairs.left] = 1
            return within, 1 - within
        within[pairs.left] = relations.part_sizes(subject, features, whole, pairs)
        within *= features.metres**features.dimension
        return within, measures.plane_sizes(features) - within

    def sizes(view: RowSelection) -> Floats:
        return np.concatenate(view.once((other, area), parts))

    def find(view: RowSelection) -> Members:
        places = np.flatnonzero(sizes(view) > 1e-6)
        return Members(places % other.size, np.where(places < other.size, inside, 1 - inside))

    def steps(table: NamedTable | Chain, statistic: Json) -> list[Json]:
        within = Chain(table, {"operation": "clip", "target": area})
        outside = Chain(table, {"operation": "difference", "target": area})
        labels = subject.cells(label, np.array([inside, 1 - inside])).to_pylist()
        append = {"operation": "append", "target": outside, "output_field": label}
        both = Chain(within, append | {"labels": labels})
        totals = Chain(both, {"operation": "aggregate", "group_by": [label], **statistic})
        if subject.start is None:
            subject.start = totals
            subject.settle("column", label, f"the names of inside and outside {area.name}")
            subject.settle("rows", "rows", f"one for inside {area.name}, and one for outside")
            return []
        return [{"operation": "join", "target": totals, "key": label}]

    def cut(view: RowSelection) -> Floats:
        return sizes(view)[sizes(view) > 1e-6]

    words = f"inside and outside {area.name}"
    return Grouping(other, words, find, steps, None, cut if has_size else None)
