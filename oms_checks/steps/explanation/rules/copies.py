"""A column of another table: of the same row, by key, or by location."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from oms_checks.core.findings import Json
from oms_checks.core.text import spelling
from oms_checks.datasets.arrays import Rows
from oms_checks.steps.explanation import relations
from oms_checks.steps.explanation.rules.rule import Exceptions, Rule, Values
from oms_checks.steps.explanation.setting import Setting
from oms_checks.steps.explanation.subject import Link, RowSelection, RowShapes, Subject
from oms_checks.steps.explanation.tables import LIKE_A_KEY, NamedTable, words_of

_MOST_COPIED = 400  # columns of one table
_LEAST_MATCHED = 0.3  # of the rows, whose key the other table must have


def copies(
    link: Link, how: str, step: Json | None, frame: RowShapes | None = None
) -> Iterator[Rule]:
    """`step` is the join that brings a column. The origin's columns need none.

    `frame` has the shapes, where the link is by location.
    """
    other = link.other
    names = other.usable[:_MOST_COPIED]
    for name in (item for item in names if not (step and link.key and item == link.key[1])):

        def values(view: RowSelection, name: str = name) -> Values:
            return Values.exactly(other.numbers(name, link.rows(view)))

        def steps(column: str, name: str = name) -> list[Json]:
            return [{**step, "columns": {name: column}}] if step else []

        yield Rule(
            f"{other.name}.{name}{how}" if step else f"from {other.name}.{name}",
            values,
            steps,
            rivals=len(names),
            kind=f"^{re.escape(name.lower())}$",
            about=name,
            is_text=not other.is_numeric(name),
            exceptions=Exceptions.NONE if frame else Exceptions.ANY,
            frame=frame,
            copied=(link, name),
        )


def of_origin(_: Setting, subject: Subject, __: Sequence[NamedTable]) -> Iterator[Rule]:
    if link := subject.origin:
        yield from copies(link, "", None)


def key_links(subject: Subject, other: NamedTable, least: float) -> Iterator[Link]:
    """Each column of the output, of whose values at least that share are another table's keys."""
    own = [name for name in subject.columns if subject.is_label(name)]
    for key in other.keys:
        named = spelling(key, own)
        for name in [named] if named else own:
            cells = subject.cells(name, subject.sample.rows)
            if not named and not _may_be_a_key(subject, name, other):
                continue
            if (other.rows_with(key, cells) >= 0).mean() >= least:

                def find(view: RowSelection, key: str = key, name: str = name) -> Rows:
                    return other.rows_with(key, subject.cells(name, view.rows))

                yield Link(other, find, (name, key))


def _may_be_a_key(subject: Subject, name: str, other: NamedTable) -> bool:
    """Under another name. Any small whole number is among the ids of a long table."""
    is_amount = subject.is_numeric(name) and not LIKE_A_KEY.search(name)
    is_amount = is_amount and not words_of(name) & words_of(other.name)
    is_telling = name in subject.keys or np.nanmin(subject.probed[name]) > 2 * other.size
    return subject.distinct(name) >= min(3, subject.size) and bool(is_telling or not is_amount)


def by_key(_: Setting, subject: Subject, others: Sequence[NamedTable]) -> Iterator[Rule]:
    for other in (item for item in others if not item.table.raster):
        if not subject.open:
            return
        for link in key_links(subject, other, _LEAST_MATCHED):
            assert link.key
            origin, view = subject.origin, subject.sample
            if origin and origin.other is other and (origin.rows(view) == link.rows(view)).all():
                continue
            name, key = link.key
            step: Json = {"operation": "join", "target": other, "how": "left"}
            step |= {"key": key} if name == key else {"left_on": name, "right_on": key}
            yield from copies(link, f", by {name}", step)


def by_location(_: Setting, subject: Subject, others: Sequence[NamedTable]) -> Iterator[Rule]:
    for frame, other in relations.placed_pairs(subject, others):
        if other.table.shapes.dimension < 2 or (subject.origin and other is subject.origin.other):
            continue
        kinds = {"intersects": "in which it lies"}
        if frame.geometry.dimension > 0:
            kinds = {"centroid_within": "in which its centroid lies"}
            kinds["largest_overlap"] = "that it overlaps most"
        for predicate, words in kinds.items():
            link = relations.containment_link(subject, frame, other, predicate)
            step = {"operation": "spatial_join", "target": other, "predicate": predicate}
            yield from copies(link, f" of the feature {words}", step | {"how": "left"}, frame=frame)
