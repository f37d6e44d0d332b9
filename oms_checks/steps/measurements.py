"""Recompute areas, lengths, distances and buffer widths from the geometry."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely

from oms_checks.core.findings import Outcome
from oms_checks.core.text import plural
from oms_checks.datasets import crs, earth, keyed, values
from oms_checks.datasets.measures import Offenders, Summed, value_at
from oms_checks.datasets.model import Batch
from oms_checks.datasets.scanning import Measure
from oms_checks.datasets.totals import figure
from oms_checks.steps import findings
from oms_checks.steps.replay import LEEWAY, load_target, reach_m
from oms_checks.steps.trace import Link, Result, working_crs
from oms_checks.steps.units import usual_sizes
from oms_checks.steps.vocabulary import Verb

_LIKELY = {
    10.7639: "square feet for square metres",
    3.28084: "feet for metres",
    1e3: "a factor of 1,000",
    1e4: "square metres for hectares",
    1e6: "square metres for square kilometres",
    1e2: "hectares for square kilometres",
}


@dataclass(frozen=True)
class Agreement(Summed):
    compared: int = 0
    differing: Offenders = Offenders()
    ratios: tuple[float, ...] = ()  # of stated to recomputed, the median of each batch's offenders
    beyond: Offenders = Offenders()
    by_centres: int = 0  # differing rows that agree if measured from their centroid

    @property
    def pattern(self) -> str:
        if not self.ratios:
            return ""
        ratio = float(np.median(self.ratios))
        causes = (
            t for f, t in _LIKELY.items() if any(abs(ratio * g - 1) < 0.01 for g in (f, 1 / f))
        )
        cause = next(causes, None)
        return f"; typically {ratio:.4g} times ours" + (
            f", which suggests {cause} or the reverse" if cause else ""
        )


def _agreement(
    batch: Batch, name: str, stated: Any, ours: Any, wrong: Any, **more: Any
) -> Agreement:
    known = np.isfinite(ours)
    wrong = wrong & known
    ratios = (stated / np.where(ours == 0, np.nan, ours))[wrong]
    ratios = ratios[np.isfinite(ratios)]

    def reason(row: int) -> str:
        return f"{name} is {value_at(batch, name, row)}, and we measure {figure(ours[row])}"

    typical = (float(np.median(ratios)),) if len(ratios) else ()
    return Agreement(int(known.sum()), Offenders.of(batch, wrong, reason), typical, **more)


async def measured_field(result: Result, link: Link) -> Outcome:
    address, reading, project = result.address, link.reading, result.trace.project
    name, dimension, stored = str(reading.field), reading.dimension, address.crs
    plane = working_crs(project, reading)
    to_plane, to_lonlat = (
        earth.mover(stored, plane or stored),
        earth.mover(stored, earth.degrees_of(stored)),
    )
    units = [reading.unit.metres] if reading.unit else usual_sizes(dimension)
    blur = 0.1 if stored.is_geographic else 0.001  # metres that a stored vertex may be off

    def take(batch: Batch) -> Agreement:
        stated, shapes = values.as_numbers(batch.column(name), name), batch.geometry
        wrong, ours = np.ones(len(batch), bool), np.full(len(batch), np.nan)
        for on_plane in (True, False) if plane else (False,):
            if not len(rows := np.flatnonzero(wrong)):
                break
            moved = (to_plane if on_plane else to_lonlat)(shapes[rows])
            size, edge = (
                earth.plane_size(moved, plane, d)
                if plane and on_plane
                else earth.true_size(moved, d)
                for d in (dimension, 1)
            )
            noise = blur * (edge if dimension == 2 else np.sqrt(shapely.get_num_coordinates(moved)))
            room = noise + size * (1e-4 if on_plane else LEEWAY)
            fits = [
                np.abs(stated[rows] * u - size) <= room + keyed.rounding(stated) * u for u in units
            ]
            wrong[rows] = ~np.any(fits, axis=0)
            ours[rows] = np.where(np.isnan(ours[rows]), size / units[0], ours[rows])
        ours[shapely.is_missing(shapes)] = np.nan
        return _agreement(batch, name, stated, ours, wrong)

    found = await project.scanner.measure(
        address.layer, Measure(take, Agreement(), (), (name,), True)
    )
    what = "area" if dimension == 2 else "length"
    if not found.compared:
        return findings.nothing(address, f"row with both a geometry and {name}")
    if wrong := found.differing:
        how = f"neither in {crs.label(plane)} nor" if plane else "not"
        message = (
            f"in {wrong.count:,} of {found.compared:,} rows, {name} is "
            f"the geometry's {what} {how} on the ellipsoid"
        )
        fix = "measure in the declared CRS and unit, after the last step that changes the shape"
        return findings.disagrees(
            findings.MEASURE, address, message + found.pattern, fix, samples=wrong.samples
        )
    return findings.agrees(f"{name} is the geometry's {what} in {plural(found.compared, 'row')}")


async def distance(result: Result, link: Link) -> Outcome:
    address, reading, project = result.address, link.reading, result.trace.project
    system, other = working_crs(project, reading), link.others[0].as_target()
    assert system is not None
    name = reading.field if reading.field and result.still(link, reading.field) else None
    target, move = await load_target(other, system), earth.mover(address.crs, system)
    metres, limit = (
        crs.metres_per_unit(system),
        np.inf if reading.how == "left" else reach_m(reading, system),
    )
    per_unit = reading.unit.metres if reading.unit else metres
    slack = target.slack_m + earth.slack_m(address.crs, system)

    def take(batch: Batch) -> Agreement:
        shapes = move(batch.geometry)
        shapes = shapely.centroid(shapes) if reading.from_centres else shapes
        stated = values.as_numbers(batch.column(name), name) if name else np.empty(0)
        least = (
            target.distances(shapes, about=stated * per_unit / metres if name else None) * metres
        )
        too_far = least > limit * (1 + LEEWAY) + slack
        if link.verb is Verb.DISTANCE:  # a nearest join may keep rows that found nothing
            too_far &= ~np.isnan(stated)
        beyond = Offenders.of(batch, too_far, lambda row: f"it is {figure(least[row])} m away")
        if not name:
            return Agreement(int(np.isfinite(least).sum()), beyond=beyond)
        most = (
            least
            if target.sure is target.possible
            else target.distances(shapes, sure=True) * metres
        )
        room = slack + LEEWAY * least + keyed.rounding(stated) * per_unit
        wrong = (stated * per_unit < least - room) | (stated * per_unit > most + room)
        wrong |= np.isnan(stated) & (most + room < reach_m(reading, system))
        central = target.distances(shapely.centroid(shapes[wrong])) * metres
        by_centres = int((np.abs(stated[wrong] * per_unit - central) <= room[wrong]).sum())
        return _agreement(
            batch, name, stated, least / per_unit, wrong, beyond=beyond, by_centres=by_centres
        )

    measure = Measure(take, Agreement(), (), (name,) if name else (), True)
    found, goal = (
        await project.scanner.measure(address.layer, measure),
        f"the nearest of {reading.step.reads[1]}",
    )
    if wrong := found.differing:
        cause = (
            "; it is measured from the centroid"
            if found.by_centres == wrong.count
            else found.pattern
        )
        message = (
            f"in {wrong.count:,} of {found.compared:,} rows, "
            f"{name} is not the distance to {goal}{cause}"
        )
        return findings.disagrees(findings.DISTANCE, address, message, samples=wrong.samples)
    if far := found.beyond:
        message = f"{plural(far.count, 'feature')} farther than {figure(limit)} m from {goal}"
        return findings.disagrees(findings.BEYOND, address, message, samples=far.samples)
    if not found.compared:
        return findings.nothing(address, f"row with a distance to {goal}")
    facts = [f"{name} is the distance"] * bool(name) + [f"all are within {figure(limit)} m"] * bool(
        np.isfinite(limit)
    )
    return findings.agrees(
        f"from {plural(found.compared, 'feature')} to {goal}, {' and '.join(facts)}"
    )


async def buffer_width(result: Result, link: Link) -> Outcome:
    """A buffer's outermost vertices lie one width from the input, even where buffers overlap."""
    address, project = result.address, result.trace.project
    system = working_crs(project, link.reading)
    assert system is not None
    target, move = (
        await load_target(result.trace.before(link).as_target(), system),
        earth.mover(address.crs, system),
    )

    def take(batch: Batch) -> dict[str, Any]:
        shapes = move(batch.geometry)
        xy, owner = shapely.get_coordinates(shapes, return_index=True)
        outermost = (np.tile(xy, 2) == shapely.bounds(shapes)[owner]).any(axis=1)
        return {"width": target.distances(shapely.points(xy[outermost]))}

    widths = (await project.scanner.measure(address.layer, keyed.collect(take, geometry=True)))[
        "width"
    ]
    if not np.isfinite(widths).any():
        return findings.nothing(address, "buffer to measure")
    real, declared = (
        float(np.nanmax(widths)) * crs.metres_per_unit(system),
        reach_m(link.reading, system),
    )
    message = f"the buffer is {figure(round(real, 1))} m wide, and {figure(declared)} m is declared"
    if abs(real - declared) > 2 * LEEWAY * declared + target.slack_m + earth.slack_m(
        address.crs, system
    ):
        fix = (
            "give the width in the unit of the CRS that buffers "
            f"({system.axis_info[0].unit_name} in {crs.label(system)})"
        )
        return findings.disagrees(findings.WIDTH, address, message, fix, width_m=round(real, 3))
    return findings.agrees(message)
