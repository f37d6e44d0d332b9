"""The classes of a map: which value gets which colour and symbol, and what its legend says."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from oms_checks.core.text import shorten
from oms_checks.datasets import arrays, values
from oms_checks.datasets.arrays import Floats, Rows
from oms_checks.datasets.model import Batch
from oms_checks.project.addresses import Address
from oms_checks.project.folder import Project
from oms_checks.render import columns
from oms_checks.steps.operations.rasters import Reclassify
from oms_checks.steps.products import product_at

RAMP = ("#e3eef8", "#a6cbe3", "#62a4d1", "#2d76b4", "#0b3a70")
KINDS = ("#2d76b4", "#e6c229", "#3a9a6e", "#8e6bb8", "#7fd0e0", "#8a6240")
PLAIN, NO_VALUE, OUTLINE, MARK = "#8fb8d8", "#b5aea4", "#33475b", "#d1171e"
COLOURS = (*RAMP, PLAIN, NO_VALUE, *KINDS[1:])
_FITTED = 400  # values, evenly spaced in rank, to which the breaks are fitted
POINT = 8.0  # the width of the smallest symbol, in pixels


@dataclass(frozen=True)
class LegendItem:
    """One line of a legend."""

    colour: str
    label: str
    width: float = POINT  # of its symbol, if the features are points


@dataclass(frozen=True)
class Shading:
    """By a number, in classes that keep unlike values apart; or by a text that has few values."""

    column: str | None = None
    title: str = ""
    legend: tuple[LegendItem, ...] = ()
    tops: tuple[float, ...] = ()  # the greatest value of each class
    kinds: tuple[str, ...] = ()

    def classes(self, batch: Batch) -> Rows:
        """For each row, an index in `COLOURS`."""
        if not self.column:
            return np.full(len(batch), COLOURS.index(PLAIN))
        cells = batch.column(self.column)
        if not self.kinds:
            return self.classes_of(arrays.floats(cells))
        found, texts = np.full(len(batch), COLOURS.index(NO_VALUE)), values.as_text(cells)
        for kind, colour in zip(self.kinds, KINDS, strict=False):
            same = pc.equal(texts, arrays.from_texts([kind]).cast(texts.type)[0])
            found[arrays.mask(same)] = COLOURS.index(colour)
        return found

    def classes_of(self, numbers: Floats) -> Rows:
        found = _ramp(len(self.tops) or 1)[np.searchsorted(self.tops[:-1], numbers)]
        return np.where(np.isfinite(numbers), found, COLOURS.index(NO_VALUE))

    def width(self, colour: str) -> float:
        return next((entry.width for entry in self.legend if entry.colour == colour), POINT)


def _ramp(classes: int) -> Rows:
    return np.linspace(len(RAMP) - 1, 0, classes).round().astype(np.int64)[::-1]


def short_figure(number: float) -> str:
    """To four digits, or to the unit, and with no exponent unless it is very large or small."""
    return f"{number:,.0f}" if 1000 <= abs(number) < 1e15 else f"{number:.4g}"


def of_layer(project: Project, address: Address) -> Shading:
    """By the last column that its steps compute and that has something to show."""
    computed, hide = columns.computed_columns(project, address), project.redactor
    numeric = columns.amount_columns(project, address, computed)
    texts = {item.name for item in address.layer.schema if arrays.is_text(item.type)}
    for name in [name for name in computed if name in numeric or name in texts][:3]:
        if name in texts:
            found = _by_kind(project, address, name)
        else:
            chunks = [arrays.floats(batch.column(name)) for batch in address.layer.batches([name])]
            found = by_number(name, np.concatenate(chunks), "no value")
        if found.legend[1:] or (found.legend and found.legend[0].colour == NO_VALUE):
            return replace(found, title=hide.text(name))
    return Shading()


def of_raster(project: Project, address: Address, cells: Floats) -> Shading:
    """A class that a step makes from breaks is named with its range."""
    band = address.columns[0]
    found = by_number(band, cells.ravel(), "no data")
    product = product_at(project, address.path, address.layer.name)
    step = product.origin.node.find(Reclassify) if product and product.origin.node else None
    meanings = {}
    if step and step.breaks and len(step.labels) == len(step.breaks) + 1:
        ends = [short_figure(number) for number in step.breaks]
        ranges = [f"below {ends[0]}", *map("{} to {}".format, ends, ends[1:]), f"above {ends[-1]}"]
        meanings = {str(name): f"{name} ({x})" for name, x in zip(step.labels, ranges, strict=True)}
    legend = tuple(replace(x, label=meanings.get(x.label, x.label)) for x in found.legend)
    title = address.key if band == "band_1" else band
    return replace(found, title=project.redactor.text(title), legend=legend)


def _by_kind(project: Project, address: Address, name: str) -> Shading:
    seen: set[str | None] = set()
    for batch in address.layer.batches([name]):
        try:
            seen.update(pc.unique(batch.column(name)).to_pylist())
        except UnicodeDecodeError:
            return Shading()
        if len(seen - {None}) > len(KINDS):
            return Shading()
    kinds = tuple(sorted(kind for kind in seen if kind is not None))
    labels = (shorten(project.redactor.text(kind), 40) or "(empty)" for kind in kinds)
    legend = list(map(LegendItem, KINDS, labels))
    if None in seen:
        legend.append(LegendItem(NO_VALUE, "no value"))
    return Shading(name, name, tuple(legend), kinds=kinds) if kinds else Shading()


def by_number(name: str, numbers: Floats, absent: str) -> Shading:
    """A few distinct values get a colour each, however rare one is."""
    known = np.sort(numbers[np.isfinite(numbers)])
    nulls = [LegendItem(NO_VALUE, absent)] if len(known) < len(numbers) else []
    if len(tops := np.unique(known)) > len(RAMP):
        tops = _natural_breaks(known)
    if not len(tops):
        return Shading(name, name, tuple(nulls))
    bottoms = known[[0, *np.searchsorted(known, tops[:-1], side="right")]]
    # A symbol's area grows with its value. Where many values are high, large ones would crowd.
    shares = np.nan_to_num((tops - tops[0]) / (tops[-1] - tops[0] or 1))
    crowd = shares[np.searchsorted(tops[:-1], known)].sum()
    growth = float(np.clip(42 / np.sqrt(max(crowd, 1)), 4, 30))
    widths = (POINT + growth * np.sqrt(shares)).round(1)
    labels = [" to ".join(dict.fromkeys(map(short_figure, x))) for x in np.c_[bottoms, tops]]
    legend = map(LegendItem, (RAMP[n] for n in _ramp(len(tops))), labels, widths.tolist())
    return Shading(name, name, (*legend, *nulls), tuple(tops.tolist()))


def _natural_breaks(known: Floats) -> Floats:
    """The tops of the classes that have the least variance within them. `known` is sorted."""
    ranks = np.linspace(0, len(known) - 1, min(len(known), _FITTED)).round().astype(np.int64)
    distinct, weights = np.unique(known[ranks], return_counts=True)
    if len(distinct) <= len(RAMP):
        return distinct
    scaled = distinct / np.abs(distinct).max()
    scaled -= scaled[0]
    count, total, squares = (np.r_[0, np.cumsum(weights * scaled**n)] for n in range(3))
    size = count - count[:, None]  # of the class from each value up to each later one
    spread = squares - squares[:, None] - (total - total[:, None]) ** 2 / np.maximum(size, 1)
    spread[size <= 0] = np.inf
    best, starts = spread[0], []
    for _ in RAMP[1:]:
        costs = best[:, None] + spread
        best = costs.min(axis=0)
        starts.append(costs.argmin(axis=0))
    ends = [len(distinct)]
    for start in starts[::-1]:
        ends.append(int(start[ends[-1]]))
    return np.asarray(distinct[np.array(ends[::-1]) - 1])
