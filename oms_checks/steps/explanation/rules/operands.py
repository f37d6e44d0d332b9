"""The values that a formula or a rank may be made of."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from pyproj import CRS

from oms_checks.datasets import keyed
from oms_checks.datasets.arrays import Floats
from oms_checks.steps.explanation.rules.measures import OTHER_PROJECTION, coordinate, true_size
from oms_checks.steps.explanation.setting import spelt_name
from oms_checks.steps.explanation.subject import RowSelection, Subject
from oms_checks.steps.explanation.tables import LIKE_A_KEY, MOST_COLUMNS
from oms_checks.steps.units import METRE, Unit, unit_in


@dataclass(frozen=True, eq=False)
class Operand:
    name: str
    spelt: str  # in a formula
    values: Callable[[RowSelection], Floats]
    unit: Unit | None = None
    rounding: float = 0  # the pipeline may have used it before it was rounded
    leeway: float = 0
    is_place: bool = False  # a coordinate, by which rows may be ranked
    system: CRS | None = None  # of that coordinate

    def at(self, view: RowSelection) -> Floats:
        return self.values(view) if view.is_whole else view.once(self, partial(self.values, view))


def operands(subject: Subject) -> list[Operand]:
    key = ("operands", *subject.renamed)
    return subject.sample.once(key, lambda: [*_columns(subject), *_of_shapes(subject)])


def _columns(subject: Subject) -> Iterator[Operand]:
    own = [n for n in subject.columns if subject.is_numeric(n) and not LIKE_A_KEY.search(n)]
    for name in own[:MOST_COLUMNS]:
        values = subject.probed[name]
        rounding = keyed.rounding_error(values) if (values % 1 > 0).any() else 0
        read = partial(subject.values, name)
        yield Operand(name, spelt_name(name), read, unit_in(name), rounding)
    if link := subject.origin:

        def of_origin(name: str, view: RowSelection) -> Floats:
            return link.other.numbers(name, link.rows(view))

        for name in (item for item in link.other.amounts if item not in subject.renamed):
            label = f"{link.other.name}.{name}"
            yield Operand(label, spelt_name(name), partial(of_origin, name), unit_in(name))


def _of_shapes(subject: Subject) -> Iterator[Operand]:
    for frame in subject.frames[:1]:
        if (dimension := frame.geometry.dimension) and frame.geometry.system:
            word, unit = ("area", Unit("m2", 1, 2)) if dimension == 2 else ("length", METRE)
            size = partial(_middle, partial(true_size, frame, dimension))
            leeway = OTHER_PROJECTION * dimension
            yield Operand(f"its {word}", f"${word}", size, unit, leeway=leeway)
        for axis, name in enumerate("xy"):
            place = partial(_middle, partial(coordinate, frame, axis, subject.plane))
            yield Operand(f"its {name}", f"${name}", place, is_place=True, system=subject.plane)


def _middle(values: Callable[[RowSelection], tuple[Floats, ...]], view: RowSelection) -> Floats:
    return values(view)[0]


def usable_for(subject: Subject, name: str) -> list[Operand]:
    """Two open columns must not explain each other, so only an earlier one counts."""
    later = subject.open[subject.open.index(name) :]
    return [item for item in operands(subject) if item.name not in later]
