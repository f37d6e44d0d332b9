"""Faults that need no rule: values that cannot be right, however they were worked out."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

import numpy as np
import shapely

from oms_checks.core.text import listing, plural, spelling
from oms_checks.datasets import keyed
from oms_checks.datasets.arrays import Floats
from oms_checks.datasets.pairing import Index
from oms_checks.steps.assessment.describing import format_value
from oms_checks.steps.explanation import names, relations
from oms_checks.steps.explanation.budget import WorkCost
from oms_checks.steps.explanation.markers import markers_in
from oms_checks.steps.explanation.origins import ANY_ID
from oms_checks.steps.explanation.rules.measures import true_size
from oms_checks.steps.explanation.rules.routes import ALONG_A_NETWORK
from oms_checks.steps.explanation.setting import Setting
from oms_checks.steps.explanation.stated import formula_broken
from oms_checks.steps.explanation.subject import Subject
from oms_checks.steps.explanation.tables import LIKE_A_KEY, NamedTable, words_of
from oms_checks.steps.operations.base import snake
from oms_checks.steps.replay.shapes import unit_of
from oms_checks.steps.units import unit_in

_WITHIN_RANGE = re.compile(r"(^|_)(mean|avg|average|min|max|median)(_|$)")
_NO_ROUTE = re.compile("to_(road|street|path)|len|near|snap|off")
_FAR_M = 500
_WEIGHT = re.compile(r"weight|share|frac|ratio|prop|pct|apport|alloc|piece|part")


def examine(setting: Setting, subject: Subject) -> None:
    for test in (_repeated_rows, _split_amounts, _other_outputs, _unused_source):
        with subject.attempt():
            test(setting, subject)
    for name in filter(subject.is_numeric, subject.computed):
        for own in (
            _marker,
            _infinite,
            _share,
            formula_broken,
            _total,
            _density,
            _raster_range,
            _short_route,
        ):
            if not subject.is_suspected(name):
                with subject.attempt():
                    own(setting, subject, name)


def _marker(_: Setting, subject: Subject, name: str) -> None:
    values = subject.numbers(name)
    markers = [x for x in markers_in(values) if x < 0 or abs(x) > 1e30]
    if markers and not LIKE_A_KEY.search(name):
        rows = np.flatnonzero(np.isin(values, markers))
        message = f"{name} has the nodata marker {markers[0]:.10g} in {plural(len(rows), 'row')}"
        fix = "write null there, so that no total or map takes it for a value"
        subject.suspect("nodata_in_values", name, message, fix, rows)


def _infinite(_: Setting, subject: Subject, name: str) -> None:
    if len(rows := np.flatnonzero(np.isinf(subject.numbers(name)))):
        message = f"{name} is infinite in {subject.share(rows)}"
        fix = "look for a division by 0 or a place that cannot be reached, and write null there"
        subject.suspect("nodata_in_values", name, message, fix, rows)


def _share(_: Setting, subject: Subject, name: str) -> None:
    if not names.is_part_of_a_whole(name):
        return
    values = subject.numbers(name)
    is_fraction = not names.is_percent(name) and (values[values > 0] <= 1).mean() >= 0.8
    is_fraction = is_fraction and np.nanmax(values) < 5 and np.nansum(values) < 99
    most = 1 if is_fraction else 100
    if len(rows := np.flatnonzero((values < -0.005 * most) | (values > 1.01 * most))):
        message = f"{name} is a share by its name, and lies outside 0 to {most} in "
        message += subject.share(rows)
        fix = "check its denominator, and that nothing is counted twice"
        subject.suspect("share_out_of_range", name, message, fix, rows)


def _density(_: Setting, subject: Subject, name: str) -> None:
    """Such as `pop_per_km2`, beside one column of people and one of square kilometres."""
    above, per, unit = *snake(name).partition("_per_")[:2], unit_in(name)
    if not (per and above and unit and names.is_density(name)):
        return
    others = [x for x in subject.columns if subject.is_numeric(x) and not names.is_density(x)]
    areas = [x for x in others if (own := unit_in(x)) and own.dimension == 2]
    amounts = [x for x in others if snake(x).startswith(above) and not unit_in(x)]
    is_whole = len(areas) == 1 and words_of(areas[0]) & {"area", "land"}
    if not is_whole or len(amounts) != 1 or unit_in(areas[0]) != unit:
        return
    amount, area, delivered = (subject.numbers(x) for x in (amounts[0], areas[0], name))
    with np.errstate(all="ignore"):
        right = amount / area
        share = 0.02 + keyed.rounding_error(area) / area + keyed.rounding_error(amount) / amount
        room = right * share
    rows = np.flatnonzero(np.abs(delivered - right) > room + keyed.rounding_error(delivered))
    if len(rows):
        message = f"{name} is not {amounts[0]} / {areas[0]} in {subject.share(rows)}"

        def say(row: int) -> str:
            return f"{name} is {subject.text_at(name, row)}, and they give {right[row]:,.6g}"

        fix = "divide the row's own amount by its own area"
        subject.suspect("values_break_rule", name, message, fix, rows, say)


def _has_overlaps(subject: Subject) -> bool:
    """Catchments that overlap are meant to count some things twice."""
    for frame in subject.frames[:1]:
        if frame.geometry.dimension < 2:
            return True
        own, everything = frame.shapes(subject.sample), frame.shapes(subject.whole)
        pairs = relations.met(subject, own, everything)
        shared = relations.part_sizes(subject, own, everything, pairs).sum()
        return bool(shared > 1.01 * own.measured(shapely.area).sum())
    return False


def _total(setting: Setting, subject: Subject, name: str) -> None:
    """An amount that was gathered into zones or groups, and has grown on the way."""
    if name not in subject.open or not names.is_amount(name) or names.is_within_reach(name):
        return
    found = [(x, own) for x in setting.sources if (own := spelling(name, x.amounts))]
    if len(found) != 1 or found[0][0].size <= subject.size:
        return
    [(source, own)] = found
    total, given = np.nansum(subject.numbers(name)), np.nansum(source.numbers(own).clip(0))
    if 1.01 * given < total < 50 * given and not _has_overlaps(subject):
        message = f"{name} adds up to {total:,.0f}, and to only {given:,.0f} in {source.name}"
        fix = "look for a join or an overlay that repeats rows before they are added up"
        subject.suspect("total_inflated", name, message, fix)


def _split_amounts(_: Setting, subject: Subject) -> None:
    """Each piece of a shape has the whole shape's amount, and nothing shares it out."""
    link, own, earlier = subject.origin, subject.own, subject.earlier
    amounts = {old: new for old, new in subject.renamed.items() if names.is_amount(new)}
    if not (link and own and earlier and own.geometry.system and earlier.geometry.system):
        return
    if not amounts or any(_WEIGHT.search(snake(x)) or names.is_amount(x) for x in subject.computed):
        return
    rows, dimension = link.rows(subject.whole), own.geometry.dimension
    if not dimension or dimension != earlier.geometry.dimension:
        return
    repeated = np.flatnonzero(np.bincount(rows[rows >= 0], minlength=1)[rows] > 1)
    for old, new in amounts.items():
        total, given = np.nansum(subject.numbers(new)), np.nansum(link.other.numbers(old))
        if total > 1.05 * given > 0:
            after, before = (true_size(x, dimension, subject.sample).middle for x in (own, earlier))
            if np.nansum(after) < 0.9 * np.nansum(before):
                message = (
                    f"{new} adds up to {total:,.0f}, and to only {given:,.0f} in "
                    f"{link.other.name}: each piece of a shape has the whole shape's value"
                )
                fix = "share the value among the pieces by size, or drop the column"
                subject.suspect("total_inflated", new, message, fix, repeated)
                return


def _raster_range(setting: Setting, subject: Subject, name: str) -> None:
    from oms_checks.datasets.rasters.census import census

    if name not in subject.open or not _WITHIN_RANGE.search(snake(name)):
        return
    rasters = [item for item in setting.sources if item.table.raster]
    means_the_only_one = len(rasters) == 1 and not _WITHIN_RANGE.sub("", snake(name))
    named = [x for x in rasters if means_the_only_one or words_of(name) & words_of(x.name)]
    if (unit := unit_in(name)) and unit.metres != 1:
        return
    for raster in named[:1]:
        file, values = raster.table.cells.file, subject.numbers(name)
        assert file
        subject.budget.spend(raster.table.cells.grid.whole.size * len(file.bands), WorkCost.VALUE)
        ends = [(x.low, x.high, b) for b in file.bands for x in [census(file, b)]]
        scaled = [end * band.scale + band.offset for *pair, band in ends for end in pair]
        low, high = min(scaled), max(scaled)
        room = 0.1 * (high - low)
        rows = np.flatnonzero(((values < low - room) | (values > high + room)) & (values != 0))
        if 0 < len(rows) < np.isfinite(values).sum() / 2:
            message = f"{name} lies outside the range of {raster.name}, {low:,.6g} to {high:,.6g}"
            message += f", in {subject.share(rows)}"
            fix = "mask the cells that have no data, and those outside the raster"
            subject.suspect("outside_raster_range", name, message, fix, rows)


def _short_route(setting: Setting, subject: Subject, name: str) -> None:
    """Against the nearest of all other places, less the links to the network at both ends."""
    unit, plane, link = unit_in(name), subject.plane, subject.origin
    is_route = re.search(ALONG_A_NETWORK, snake(name)) and not _NO_ROUTE.search(snake(name))
    if not (name in subject.open and is_route and unit and unit.dimension == 1 and plane and link):
        return
    layers = [x for x in setting.sources if x.is_placed and x is not link.other]
    lines = [item for item in layers if item.table.shapes.dimension == 1]
    places = [item for item in layers if item.table.shapes.dimension == 0]
    if len(lines) != 1 or len(places) != 1 or subject.frames[-1].geometry.dimension:
        return
    own, theirs = subject.frames[-1].shapes(subject.whole, plane), places[0].shapes_in(plane)
    ends = lines[0].shapes_in(plane).changed(lambda found, _: shapely.boundary(found))
    straight = relations.nearest(subject, own, theirs)[1]
    links = relations.nearest(subject, own, ends)[1]
    links = links + np.nanmax(relations.nearest(subject, theirs, ends)[1])
    least: Floats = (straight - links) * unit_of(plane) / unit.metres
    delivered, rounding = subject.numbers(name), keyed.rounding_error(subject.probed[name])
    rows = np.flatnonzero(delivered < 0.95 * least - rounding)
    # The links are longer where only some lines were used, which excuses a few short routes.
    is_zero = (delivered[rows] == 0) & (least[rows] * unit.metres > _FAR_M)
    if len(rows) > subject.size / 4 or is_zero.any():
        message = (
            f"{name} is shorter than the straight line to the nearest feature of "
            f"{places[0].name} in {subject.share(rows)}"
        )
        fix = "give the search its weight, check the unit, and leave unreachable places null"

        def say(row: int) -> str:
            return f"{name} is {subject.text_at(name, row)}, and must be at least {least[row]:,.4g}"

        subject.suspect("route_too_short", name, message, fix, rows, say)


def _repeated_rows(_: Setting, subject: Subject) -> None:
    """Rows that are the same in every column and in their shape, where that cannot be chance."""
    link, has_a_key = subject.origin, bool(subject.keys) and subject.size <= 2_000
    if not link or ("rows", "rows") not in subject.wanted or has_a_key:
        return
    rows = link.rows(subject.whole)
    is_copied = np.bincount(rows + 1)[rows + 1] > 1
    ids = [x for x in subject.columns if re.search(r"(?i)(^|_)id$", x) and subject.is_label(x)]
    probed = min(subject.size, 2_000)
    ids = [x for x in ids if x in subject.renamed.values()]
    ids = [x for x in ids if 0.6 * probed < subject.distinct(x) < probed]
    if not (ids or (is_copied & (rows >= 0)).any()):
        return
    prints = [np.nan_to_num(subject.numbers(x), nan=0.5).view(np.int64) for x in subject.columns]
    if subject.own:
        subject.budget.spend(subject.size * subject.own.weight, WorkCost.SHAPE)
        prints += list(np.nan_to_num(subject.table.shapes.boxes).view(np.int64).T)
    mixed = keyed.combine_fingerprints(prints if ids else [*prints, rows])
    first = Index(mixed).find(mixed)[0]
    if len(repeats := np.flatnonzero(first != np.arange(subject.size))):
        message = f"{subject.share(repeats)} repeat an earlier one in every column"
        if subject.own:
            message += " and in their shape"
        fix = f"drop the duplicates, or find the join that repeats rows of {link.other.name}"
        subject.suspect(
            "rows_repeated", "rows", message, fix, repeats, lambda row: f"repeats row {first[row]}"
        )


def _other_outputs(setting: Setting, subject: Subject) -> None:
    """A table and a layer of one result. Two files of one kind may well be two scenarios."""
    suffix = PurePosixPath(subject.address.path).suffix
    for other in setting.subjects:
        if other.table.raster or PurePosixPath(other.address.path).suffix == suffix:
            continue
        keys = [x for x in subject.keys if x in other.keys and not ANY_ID.fullmatch(x)]
        shared = [x for x in subject.open if x in other.columns and subject.is_numeric(x)]
        for name in shared:
            if keys and other.is_numeric(name) and not other.is_suspected(name):
                rows = other.rows_with(keys[0], subject.cells(keys[0]))
                _compare(subject, other, name, other.numbers(name, rows))


def _compare(subject: Subject, other: NamedTable, name: str, theirs: Floats) -> None:
    own = subject.numbers(name)
    room = keyed.rounding_error(own) + keyed.rounding_error(theirs) + 1e-6 * np.abs(own)
    room = room * ((own % 1 > 0).any() or (theirs % 1 > 0).any())
    differing, is_known = np.abs(own - theirs) > room, np.isfinite(own + theirs)
    is_one_set = np.allclose(np.sort(own[is_known]), np.sort(theirs[is_known]))
    if differing.any() and (differing.sum() <= is_known.sum() / 2 or is_one_set):
        rows = np.flatnonzero(differing)
        message = f"{name} is not the same as in {other.address}, in {subject.share(rows)}"

        def say(row: int) -> str:
            there = format_value(float(theirs[row]))
            return f"{name} is {subject.text_at(name, row)} here, and {there} there"

        subject.suspect("outputs_disagree", name, message, "write both from one table", rows, say)


def _unused_source(setting: Setting, subject: Subject) -> None:
    """The only result is one source over again, although the analysis reads another."""
    link, outputs = subject.origin, setting.project.document.outputs
    rows = subject.covers.get(("rows", "rows"))
    if not (link and rows and subject.is_unchanged and len(outputs) == len(setting.subjects) == 1):
        return
    unused: Sequence[NamedTable] = [item for item in setting.sources if item is not link.other]
    is_copy = not (subject.open or subject.computed or subject.joined - {*subject.renamed.values()})
    if unused and is_copy and subject.size == link.other.size:
        message = (
            f"it has the rows, shapes and values of {link.other.name} unchanged, so "
            f"{listing(item.name for item in unused)} had no effect on it"
        )
        fix = "check that the result of the clip, overlay or join is the one that is written"
        subject.suspect("source_without_effect", "rows", message, fix)
