"""The way along a layer of lines to the nearest feature of another layer."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from oms_checks.core.findings import Json
from oms_checks.core.text import spelling
from oms_checks.datasets import arrays
from oms_checks.datasets.arrays import Rows
from oms_checks.datasets.expressions.database import row_numbers
from oms_checks.steps.explanation.budget import WorkCost
from oms_checks.steps.explanation.rules.copies import copies
from oms_checks.steps.explanation.rules.measures import writing
from oms_checks.steps.explanation.rules.rule import Mistake, Rule, Values
from oms_checks.steps.explanation.setting import Choice, Setting
from oms_checks.steps.explanation.subject import Link, RowSelection, RowShapes, Subject
from oms_checks.steps.explanation.tables import NamedTable
from oms_checks.steps.operations.base import snake
from oms_checks.steps.replay.table import Column, Table, Trail

ALONG_A_NETWORK = "route|network|net_|walk|driv|travel|road|street|path|cycl|bike|trip"
_COST = f"{ALONG_A_NETWORK}|dist(?!ri)|length|cost"
_FOR_CARS = ["motorway", "trunk", "primary", "secondary", "tertiary"]  # as OpenStreetMap has them
_FOR_CARS += [f"{name}_link" for name in _FOR_CARS] + ["unclassified", "residential"]
_FOR_CARS += ["living_street"]
_SCALE = 0.004  # by which lengths may differ in another projection
_SNAPS = ("node", "vertex", "edge")
_TARGET = "(target)"


def _usable(setting: Setting, lines: NamedTable) -> list[Choice | None]:
    """All the lines, those that a watched run chose, and those that a car may use."""
    found: list[Choice | None] = [*setting.choices_for(lines), None]
    if (column := spelling("highway", lines.columns)) and not lines.is_numeric(column):
        present = set(lines.cells(column).unique().to_pylist())
        for classes in (_FOR_CARS, [*_FOR_CARS, "service"]):
            if (chosen := [name for name in classes if name in present]) and present - {*chosen}:
                found.append(Choice(column, tuple(chosen)))
    return list(dict.fromkeys(found))


def _settings(setting: Setting, lines: NamedTable) -> Iterator[Json]:
    flags = next((name for name in lines.columns if re.fullmatch("one_?way", snake(name))), None)
    directions: list[Json] = [{"directed": False}]
    directions += [{"oneway_field": flags, "travel": x} for x in ("outward", "inward") if flags]
    ties = [{"snap": snap, "link": link} for snap in _SNAPS for link in (False, True)]
    for tie, choice, direction in product(ties, _usable(setting, lines), directions):
        yield ({"usable": str(choice)} if choice else {}) | direction | tie


def routes(setting: Setting, subject: Subject, others: Sequence[NamedTable]) -> Iterator[Rule]:
    origin = subject.origin and subject.origin.other
    layers = [x for x in others if x.is_placed and x is not origin]
    networks = [x for x in layers if x.table.shapes.dimension == 1]
    frames = [frame for frame in subject.frames if frame.geometry.dimension != 1][-1:]
    for frame, lines, targets in product(frames, networks, layers):
        if targets not in networks:
            for settings in _settings(setting, lines):
                if any(subject.is_numeric(n) and re.search(_COST, snake(n)) for n in subject.open):
                    yield from _rules(setting, subject, frame, lines, targets, settings)


def _rules(
    setting: Setting,
    subject: Subject,
    frame: RowShapes,
    lines: NamedTable,
    targets: NamedTable,
    settings: Json,
) -> Iterator[Rule]:
    snap = settings["snap"]  # a step says `node` for a vertex too
    settings = settings | {"snap": snap.replace("vertex", "node")}
    step: Json = {"operation": "network_cost", "target": targets, "network": lines, **settings}

    def solved(view: RowSelection, **options: Any) -> Table:
        def solve() -> Table:
            count = lines.size * lines.weight + len(view) + targets.size
            subject.budget.spend(count, WorkCost.PAIR)
            places = Table(len(view), {}, frame.shapes(view), Trail())
            numbers = {_TARGET: Column(row_numbers(targets.size), Trail())}
            ends = Table(targets.size, numbers, targets.geometry, Trail())
            own = {"operation": "network_cost", "output_field": "cost_m", **settings}
            replay = setting.replay(subject, own, places, ends, lines.table, snap=snap, **options)
            return replay.table

        return view.once((frame, lines, targets, repr(settings), snap, *options.items()), solve)

    def costs(view: RowSelection, **options: Any) -> Values:
        return Values.exactly(arrays.floats(solved(view, **options)["cost_m"].values))

    def reached(view: RowSelection) -> Rows:
        numbers = arrays.floats(solved(view)[_TARGET].values)
        return np.nan_to_num(numbers, nan=-1).astype(np.int64)

    which = f"the nearest feature of {targets.name} along {lines.name}"
    which += f" where {settings['usable']}" if "usable" in settings else ""
    if flags := settings.get("oneway_field"):
        which += f", {settings['travel']} by {flags}"
    rule = Rule(
        f"the length of the way to {which}",
        costs,
        partial(writing, step),
        rivals=32,
        kind=_COST,
        about=targets.name,
        dimension=1,
        leeway=_SCALE,
        frame=frame,
        needs_a_name=True,
    )
    is_open = len(subject.open)
    yield rule
    if len(subject.open) < is_open:
        yield from copies(Link(targets, reached), f" of {which}", step, frame=frame)
    elif snap != "edge" and not settings["link"]:
        why, fix = "it counts edges, as a search with no weight does", "give the search its weight"
        sentence = f"the number of edges on the way to {which}"
        mistake = Mistake("unit_contradicted", why, fix)
        counting = replace(rule, dimension=0, leeway=0)
        for counted in ("lines", "edges"):
            yield counting.gone_wrong(sentence, partial(costs, counts=counted), mistake)
