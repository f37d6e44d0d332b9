"""A row's own area, length or coordinates, and its distance to the nearest feature of a layer."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import shapely
from pyproj import CRS

from oms_checks.core.findings import Json
from oms_checks.datasets.arrays import Floats, Rows
from oms_checks.datasets.location import earth
from oms_checks.steps.explanation import relations
from oms_checks.steps.explanation.budget import WorkCost
from oms_checks.steps.explanation.rules.copies import copies
from oms_checks.steps.explanation.rules.rule import Exceptions, Mistake, Rule, Values
from oms_checks.steps.explanation.setting import Choice, Setting
from oms_checks.steps.explanation.subject import Chain, Link, RowSelection, RowShapes, Subject
from oms_checks.steps.explanation.tables import NamedTable, words_of
from oms_checks.steps.operations.base import snake
from oms_checks.steps.replay import shapes
from oms_checks.steps.replay.measures import length_3d

OTHER_PROJECTION = 0.015  # by which a length may differ in another CRS that is fit to measure in
DISTANCE = "dist(?!ri)|near|closest|proxim"
_SAME_PROJECTION = 1e-5
_WEB_MERCATOR = CRS("EPSG:3857")
_SIZES = {"area": "area|size|surface", "length": "len|perim"}
_MEASURES = {"area": shapely.area, "length": shapely.length}
_MEASURE_TRULY = "measure in a CRS that is made for the place, or on the ellipsoid"
_MOST_CHOICES = 12
_PLAIN = 100  # the weight of shapes between which a distance is quickly found
_MOST_ON_EARTH = 50_000  # targets; more are searched on a plane


def planes(subject: Subject) -> list[CRS]:
    """Those in which it may have been measured. The ones that are unfit for it come last."""
    if subject.plane is None:
        return []
    found: list[CRS] = []
    for system in (subject.plane, *subject.systems, _WEB_MERCATOR, earth.LONLAT):
        system = earth.degrees_of(subject.plane) if system.is_geographic else system
        if not any(shapes.same_system(system, other) for other in found):
            found.append(system)
    return sorted(found, key=lambda system: not earth.is_fit_to_measure_in(system))[:6]


def crs_setting(system: CRS | None) -> Json:
    """For a step that works in it. A projection of our own making is left unsaid."""
    code = system.to_authority(min_confidence=70) if system else None
    return {"crs": "EPSG:4326" if code[0] == "OGC" else ":".join(code)} if code else {}


def _in_system(steps: Callable[[str], list[Json]], system: CRS, column: str) -> list[Json]:
    return [step | crs_setting(system) for step in steps(column)]


def in_each_plane(
    subject: Subject, true: Rule, measure: Callable[[CRS, RowSelection], Values]
) -> Iterator[Rule]:
    """A measure in each plane, and `true`, which stands for every other that is fit for it."""
    rules = []
    for system in planes(subject):
        name = "degrees" if system.is_geographic else system.name
        why = "sizes on that map are not those on the ground"
        rule = replace(
            true,
            sentence=true.sentence if system.name == "unknown" else f"{true.sentence}, in {name}",
            values=partial(measure, system),
            steps=true.steps and partial(_in_system, true.steps, system),
            leeway=_SAME_PROJECTION,
            mistake=Mistake("unit_contradicted", why, _MEASURE_TRULY, true.values),
        )
        rules.append(rule)
    if rules:
        yield from (rules[0], true, *rules[1:])


def _size(
    frame: RowShapes, measure: Callable[..., Floats], power: int, system: CRS, view: RowSelection
) -> Values:
    frame.owner.budget.spend(len(view) * frame.weight, WorkCost.SHAPE)
    found = frame.shapes(view, system).measured(measure)
    return Values.exactly(found * shapes.unit_of(system) ** power)


def true_size(frame: RowShapes, dimension: int, view: RowSelection) -> Values:
    def measured() -> Values:
        assert frame.geometry.system
        frame.owner.budget.spend(len(view) * frame.weight, WorkCost.SHAPE)
        degrees = frame.shapes(view, earth.degrees_of(frame.geometry.system))
        found = degrees.measured(lambda each: earth.true_size(each, dimension))
        return Values.exactly(np.where(degrees.is_present, found, np.nan))

    return view.once((frame, "size", dimension), measured)


def own_sizes(_: Setting, subject: Subject, __: Sequence[NamedTable]) -> Iterator[Rule]:
    for frame in (item for item in subject.frames if item.geometry.system):
        of = f"its shape in {frame.owner.name}" if frame.is_earlier else "its shape"
        for dimension in range(frame.geometry.dimension, 0, -1):
            operation = "area" if dimension == 2 else "length"
            word = "perimeter" if dimension < frame.geometry.dimension else operation
            true = Rule(
                f"the {word} of {of}",
                partial(true_size, frame, dimension),
                partial(writing, {"operation": operation}),
                rivals=2,
                kind=_SIZES[operation],
                dimension=dimension,
                leeway=OTHER_PROJECTION * dimension,
                exceptions=Exceptions.ANY,
                frame=frame,
            )
            size = partial(_size, frame, _MEASURES[operation], dimension)
            yield from in_each_plane(subject, true, size)
        is_high = shapely.has_z(frame.shapes(subject.sample).get()).any()
        if frame.geometry.dimension == 1 and is_high and subject.plane:
            yield replace(
                true,
                sentence=f"the length of {of} along the slope",
                values=partial(_size, frame, length_3d, 1, subject.plane),
                steps=partial(writing, {"operation": "length", "include_z": True}),
            )


def writing(step: Json, column: str) -> list[Json]:
    return [{**step, "output_field": column}]


def coordinate(frame: RowShapes, axis: int, system: CRS | None, view: RowSelection) -> Values:
    def middles() -> Floats:
        frame.owner.budget.spend(len(view) * frame.weight, WorkCost.VALUE)
        own = frame.shapes(view, system)
        return (own if own.xy is not None else own.centroids()).boxes[:, :2]

    return Values.exactly(view.once((frame, "middles", system and system.srs), middles)[:, axis])


def coordinates(_: Setting, subject: Subject, __: Sequence[NamedTable]) -> Iterator[Rule]:
    for frame in subject.frames:
        own = frame.geometry.system
        for system in [own, earth.LONLAT, subject.plane] if own else [None]:
            is_degrees = bool(system and system.is_geographic)
            names = ("longitude", "latitude") if is_degrees else ("x", "y")
            for axis, kind in enumerate(("(^|_)(x|lon|lng|east)", "(^|_)(y|lat|north)")):
                step: Json = {"operation": "calculate"} | ({"crs": 4326} if is_degrees else {})

                def steps(column: str, step: Json = step, axis: int = axis) -> list[Json]:
                    return [step | {"expression": {column: "$" + "xy"[axis]}}]

                values = partial(coordinate, frame, axis, system)
                yield Rule(f"its {names[axis]}", values, steps, 6, kind, frame=frame)


def _choices(setting: Setting, subject: Subject, other: NamedTable) -> list[Choice]:
    """Those that a watched run showed, and the classes that an open column is named after."""
    wanted = {word for name in subject.open for word in words_of(name)}
    found = setting.choices_for(other)
    for name in (item for item in other.columns if not other.is_numeric(item)):
        if other.distinct(name) <= min(200, other.size - 1):
            labels = other.cells(name, np.arange(min(other.size, 20_000))).unique().to_pylist()
            named = (x for x in labels if isinstance(x, str) and words_of(x) & wanted)
            found += [Choice(name, (label,)) for label in named]
    return list(dict.fromkeys(found))[:_MOST_CHOICES]


def chosen_parts(
    setting: Setting, subject: Subject, other: NamedTable
) -> Iterator[tuple[Choice | None, NamedTable | Chain, str]]:
    """A table whole, and each part of it that a rule may be about; in a draft; and in words."""
    yield None, other, other.name
    for choice in _choices(setting, subject, other):
        step = {"operation": "filter", "expression": str(choice)}
        yield choice, Chain(other, step), f"{other.name} where {choice}"


def distances(setting: Setting, subject: Subject, others: Sequence[NamedTable]) -> Iterator[Rule]:
    for frame, other in relations.placed_pairs(subject, others):
        is_named = any(re.search(DISTANCE, snake(name)) for name in subject.open)
        is_quick = frame.geometry.xy is not None or other.table.shapes.xy is not None
        if subject.plane and other.is_placed and (is_quick or is_named or other.weight < _PLAIN):
            for choice, target, words in chosen_parts(setting, subject, other):
                for from_centre in (False, True) if frame.geometry.dimension > 0 else (False,):
                    search = _Nearest(subject, frame, other, choice, from_centre)
                    with subject.attempt():
                        yield from search.rules(target, words)


@dataclass(eq=False)
class _Nearest:
    """The nearest features of one layer, as each way of measuring has them."""

    subject: Subject
    frame: RowShapes
    other: NamedTable
    choice: Choice | None
    from_centre: bool

    @property
    def itself(self) -> Link | None:
        origin = self.subject.origin
        return origin if origin and origin.other is self.other else None

    def found(self, system: CRS | None, view: RowSelection) -> tuple[Rows, Floats]:
        """With no CRS, as truly as their shapes allow."""
        return view.once((self, system and system.srs), lambda: self._search(system, view))

    def _search(self, system: CRS | None, view: RowSelection) -> tuple[Rows, Floats]:
        plane = system or self.subject.plane
        assert plane
        are_points = self.other.table.shapes.xy is not None and self.other.size <= _MOST_ON_EARTH
        are_points &= self.from_centre or self.frame.geometry.xy is not None
        if not (system or are_points):
            return self.found(plane, view)
        work = WorkCost.NEAREST if self.itself else WorkCost.PAIR
        self.subject.budget.allow(self.other.size, work)
        own = self.frame.shapes(view, plane)
        own = own.centroids() if self.from_centre else own
        targets = self.other.shapes_in(system)
        if self.choice:
            targets = relations.only(targets, self.choice.rows_of(self.other))
        themselves = self.itself.rows(view) if self.itself else None
        search = relations.nearest if system else relations.nearest_on_earth
        rows, far = search(self.subject, own, targets, themselves)
        return rows, far * (shapes.unit_of(system) if system else 1)

    def far(self, system: CRS | None, view: RowSelection) -> Values:
        return Values.exactly(self.found(system, view)[1])

    def chosen_in_degrees(self, view: RowSelection) -> Values:
        """The true distance to the feature that seems nearest in longitude and latitude."""
        plane = self.subject.plane
        assert plane
        rows, _ = self.found(earth.degrees_of(plane), view)
        own, chosen = self.frame.shapes(view, plane), self.other.shapes_in(plane).take(rows)
        own = own.centroids() if self.from_centre else own
        return Values.exactly(shapely.distance(own.get(), chosen.get()) * shapes.unit_of(plane))

    def rules(self, target: NamedTable | Chain, words: str) -> Iterator[Rule]:
        subject, start = self.subject, " from its centroid" if self.from_centre else ""
        step: Json = {"operation": "nearest", "target": target}
        step |= {"measure_from": "centroid"} if self.from_centre else {}
        link = Link(self.other, lambda view: self.found(subject.plane, view)[0])
        which = f"the nearest {'other ' if self.itself else ''}feature of {words}"
        true = Rule(
            f"the distance{start} to {which}",
            partial(self.far, None),
            partial(writing, step),
            rivals=8,
            kind=DISTANCE,
            about=snake(words),
            dimension=1,
            leeway=OTHER_PROJECTION,
            exceptions=Exceptions.LOWER,
            frame=self.frame,
            nearest=link,
        )
        if not self.far(subject.plane, subject.sample).middle.any():
            return
        if any(map(self._could_be_distance, subject.open)):
            yield from in_each_plane(subject, true, self.far)
            why = "that feature was chosen in degrees, in which east and west are stretched"
            yield replace(
                true,
                sentence=f"the distance{start} to a feature of {words} that is not the nearest",
                values=self.chosen_in_degrees,
                mistake=Mistake("not_the_nearest", why, _MEASURE_TRULY, true.values),
                nearest=None,
            )
        yield from copies(link, f" of {which}", step, frame=self.frame)

    def _could_be_distance(self, name: str) -> bool:
        subject = self.subject
        return subject.is_numeric(name) and subject.distinct(name) >= min(3, subject.size)
