"""Totals that an aggregation, an overlay, an interpolation or a count should keep."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from pyproj import CRS

from oms_checks.core.findings import Outcome, most_urgent
from oms_checks.core.sampling import sample_size
from oms_checks.core.text import listing, plural
from oms_checks.datasets import crs, earth, keyed, values
from oms_checks.datasets.expressions.evaluation import as_number
from oms_checks.datasets.measures import CENSUS, Offenders, Summed
from oms_checks.datasets.model import Batch
from oms_checks.datasets.totals import figure, figures
from oms_checks.steps import findings
from oms_checks.steps.completeness import Span, allows_repeats, expected_total, span_of
from oms_checks.steps.replay import LEEWAY, Rows, contested, hits, load_target, repaired, replayed
from oms_checks.steps.trace import Link, Result, Trace, working_crs
from oms_checks.steps.vocabulary import Verb

_INTENDED = (
    "remove the overlap or add a tie-break rule; if it is meant, declare `overlap: intended`"
)


def _system(result: Result, link: Link) -> CRS:
    system = working_crs(result.trace.project, link.reading)
    assert system is not None
    return system


async def _delivered(result: Result, system: CRS, name: str | None = None) -> keyed.Collected:
    move = earth.mover(result.address.crs, system)

    def take(batch: Batch) -> dict[str, Any]:
        value = {"value": values.as_numbers(batch.column(name), name)} if name else {}
        return {"shape": repaired(move(batch.geometry)), **value}

    measure = keyed.collect(take, [name] if name else [], geometry=True)
    return await result.trace.project.scanner.measure(result.address.layer, measure)


def _flattened(shapes: Any) -> Any:
    """An index of the ground that the shapes cover, with nothing in it twice."""
    return shapely.STRtree(shapely.get_parts(shapely.union_all(shapes)))


def _inside(rows: Rows, system: CRS, ground: Any, dimension: int) -> tuple[Any, Any]:
    """The size of each row's shape, and of the part of it that is on the ground."""
    assert rows.system is not None
    shapes = repaired(
        earth.mover(rows.system, system)(np.where(rows.may, rows.geometry, np.array(None)))
    )
    row, part = ground.query(shapes, "intersects")
    pieces = earth.plane_size(
        shapely.intersection(shapes[row], ground.geometries[part]), system, dimension
    )
    return earth.plane_size(shapes, system, dimension), np.bincount(row, pieces, len(shapes))


async def summed(result: Result, link: Link, pairs: list[tuple[str | None, str]]) -> Outcome:
    address, inputs, scanner = (
        result.address,
        result.trace.before(link),
        result.trace.project.scanner,
    )
    asked = [scanner.measure(address.layer, figures(given)) for _, given in pairs]
    outcomes = []
    for (taken, given), pending in zip(pairs, asked, strict=True):
        expected, total = await expected_total(inputs, taken), await pending
        # Shares of whole numbers may have been rounded; sums of whole numbers may not.
        rounded = link.verb is Verb.INTERPOLATE or expected.low % 1 != 0
        room = total.rounding * np.sqrt(total.filled) * 3 * rounded
        room += LEEWAY * expected.high * (taken in inputs.written)
        if (
            link.verb is Verb.INTERPOLATE
            and taken
            and total.total < expected.low - room
            and address.is_placed
        ):
            expected = await _covered_total(result, link, inputs, taken)
            room += 1e-4 * expected.high
        source = f"{taken} of" if taken else "the rows of"
        message = (
            f"{given} adds up to {figure(total.total)}, and "
            f"{source} source {inputs.source} to {expected}"
        )
        if expected.holds(total.total, room) or (
            allows_repeats(result.trace) and total.total > expected.high
        ):
            outcomes.append(await _by_group(result, link, taken, given) or findings.agrees(message))
        else:
            samples = _in_source(inputs, expected.contested)
            outcomes.append(findings.disagrees(findings.TOTAL, address, message, samples=samples))
    return most_urgent(outcomes)


async def _by_group(result: Result, link: Link, taken: str | None, given: str) -> Outcome | None:
    """Where the groups are a column of the source, each group's own total is compared too."""
    address, inputs, by = (
        result.address,
        result.trace.before(link),
        link.reading.setting("by", "group_by"),
    )
    by = by[0] if isinstance(by, list) and len(by) == 1 else by
    if not (isinstance(by, str) and inputs.origin and inputs.origin.has(by) and address.has(by)):
        return None
    if (
        inputs.overrides
        or by in inputs.written
        or taken in inputs.written
        or allows_repeats(result.trace)
    ):
        return None

    def take(rows: Rows) -> keyed.Collected:
        amounts = (
            np.nan_to_num(as_number(rows.column(taken))) if taken else np.ones(len(rows.batch))
        )
        chunk = {"sure": amounts * rows.must, "open": np.abs(amounts) * (rows.may & ~rows.must)}
        return keyed.Collected(({**chunk, "group": keyed.fingerprints(rows.batch.column(by))},))

    def stated(batch: Batch) -> dict[str, Any]:
        return {
            "group": keyed.fingerprints(batch.column(by)),
            "total": values.as_numbers(batch.column(given), given),
        }

    delivered = result.trace.project.scanner.measure(
        address.layer, keyed.collect(stated, [by, given])
    )
    source = await replayed(inputs, take, keyed.Collected(), (by, *filter(None, [taken])))
    groups, totals = (await delivered)["group"], (await delivered)["total"]
    index = keyed.Index(groups)
    row, times = index.find(source["group"])
    if not times.all() or (index.find(groups)[1] != 1).any():
        return None  # the output's groups are not simply the source's values
    sure, open_ = (np.bincount(row, source[name], len(groups)) for name in ("sure", "open"))
    room = open_ + 1e-9 * np.abs(sure) + keyed.rounding(totals) * (sure % 1 != 0)
    if not len(wrong := np.flatnonzero(np.abs(totals - sure) > room)):
        return None
    samples = [
        {
            "layer": address.layer.name,
            "row": n,
            "reason": f"{given} is {figure(totals[n])}, not {figure(sure[n])}",
        }
        for n in wrong[: sample_size()].tolist()
    ]
    message = f"{given} adds up, but is wrong for {len(wrong):,} of {len(groups):,} values of {by}"
    return findings.disagrees(findings.TOTAL, address, message, samples=samples)


async def _covered_total(result: Result, link: Link, inputs: Trace, name: str) -> Span:
    """What falls on the zones, for zones that do not cover the whole input."""
    system, other = _system(result, link), link.others[0].as_target()
    if not (other.can_be_target and inputs.can_be_target):  # a grid is made to cover its input
        return await expected_total(inputs, name)
    ground = _flattened((await load_target(other, system)).sure.geometries)

    def take(rows: Rows) -> Span:
        whole, inside = _inside(rows, system, ground, 2)
        return span_of(
            rows, as_number(rows.column(name)) * inside / np.where(whole > 0, whole, np.nan)
        )

    return await replayed(inputs, take, Span(), (name,), geometry=True)


async def overlaid(result: Result, link: Link) -> Outcome:
    address, inputs, system = result.address, result.trace.before(link), _system(result, link)
    assert inputs.origin is not None
    census = await result.trace.project.scanner.measure(inputs.origin.layer, CENSUS)
    buffered = any(item.verb is Verb.BUFFER for item in inputs.links)
    dimension = 2 if buffered or census.families[2] else 1 if census.families[1] else 0
    target = await load_target(link.others[0].as_target(), system)
    pieces = (await _delivered(result, system))["shape"].astype(object)
    ends = []
    for tree in dict.fromkeys([target.sure, target.possible]):
        ground = _flattened(tree.geometries)

        def take(rows: Rows, ground: Any = ground) -> Span:
            if dimension:
                return span_of(rows, _inside(rows, system, ground, dimension)[1])
            assert rows.system is not None
            return span_of(
                rows,
                hits(ground, earth.mover(rows.system, system)(rows.geometry), "intersects") > 0,
            )

        ends.append(await replayed(inputs, take, Span(), geometry=True))
    expected = Span(ends[0].low, ends[-1].high)
    total = (
        float(np.nansum(earth.plane_size(pieces, system, dimension))) if dimension else len(pieces)
    )
    unit = ("points", "m", "m²")[dimension]
    message = (
        f"the pieces add up to {figure(total)} {unit}, and what lies "
        f"inside {link.reading.step.reads[1]} to {expected}"
    )
    if expected.holds(total, LEEWAY * expected.high * (2 if buffered else 0.2) * bool(dimension)):
        return findings.agrees(message)
    zones = target.possible.geometries
    first, second = target.possible.query(zones, "intersects")
    pair = first < second
    overlap = shapely.area(shapely.intersection(zones[first[pair]], zones[second[pair]])) > 0
    if total > expected.high and overlap.any():
        message += f"; {plural(int(overlap.sum()), 'pair')} of zones overlap"
        if allows_repeats(result.trace):
            return findings.agrees(message + ", as declared")
        return findings.disagrees(findings.DOUBLED, address, message, _INTENDED)
    if census.invalid:
        message += (
            f"; source {inputs.source} has "
            f"{plural(census.invalid.count, 'invalid geometry', 'invalid geometries')}"
        )
    return findings.disagrees(
        findings.TOTAL, address, message, samples=_in_source(inputs, census.invalid)
    )


@dataclass(frozen=True)
class Tally(Summed):
    least: Any = 0  # for each zone, the points well inside it
    most: Any = 0  # and those in it or on its border
    points: Span = Span()  # in any zone, each once


async def counted(result: Result, link: Link, points: Trace) -> Outcome:
    address, system, name = result.address, _system(result, link), str(link.reading.field)
    delivered = await _delivered(result, system, name)
    zones, stated = delivered["shape"].astype(object), np.nan_to_num(delivered["value"])
    if not len(zones):
        return findings.nothing(address, "zones")
    assert points.origin is not None
    room = earth.slack_m(points.origin.crs, address.crs, system) / crs.metres_per_unit(system)
    if any(
        item.verb is Verb.BUFFER for item in result.trace.links
    ):  # a circle drawn, or a true one
        room += LEEWAY * float(np.sqrt(np.nanmax(shapely.area(zones))))
    tree, borders = shapely.STRtree(zones), shapely.boundary(zones)

    def take(rows: Rows) -> Tally:
        assert rows.system is not None
        shapes = earth.mover(rows.system, system)(np.where(rows.may, rows.geometry, np.array(None)))
        point, zone = tree.query(shapes, "dwithin", distance=room)
        within = rows.must[point] & ~shapely.dwithin(shapes[point], borders[zone], room)
        touched, inside = (
            np.bincount(point, minlength=len(shapes)),
            hits(tree, shapes, "intersects"),
        )
        sure = (np.bincount(point, within, len(shapes)) > 0) | (rows.must & (inside > 1))
        span = Span(
            int(sure.sum()),
            int((touched > 0).sum()),
            contested(rows.batch, shapes, inside > 1, inside),
        )
        return Tally(
            np.bincount(zone, within, len(zones)), np.bincount(zone, minlength=len(zones)), span
        )

    found = await replayed(
        points, take, Tally(np.zeros(len(zones)), np.zeros(len(zones))), geometry=True
    )
    if len(wrong := np.flatnonzero((stated < found.least) | (stated > found.most))):
        samples = [
            {
                "layer": address.layer.name,
                "row": row,
                "reason": (
                    f"{name} is {figure(stated[row])}, and we count "
                    f"{Span(found.least[row], found.most[row])}"
                ),
            }
            for row in wrong[: sample_size()].tolist()
        ]
        message = f"in {len(wrong):,} of {len(zones):,} zones, {name} is not the number of points"
        return findings.disagrees(findings.COUNT, address, message, samples=samples)
    facts = [f"{name} adds up to {figure(stated.sum())}, and the zones hold {found.points} points"]
    if found.points.holds(stated.sum()) or (
        allows_repeats(result.trace) and stated.sum() > found.points.high
    ):
        return findings.agrees(
            f"{name} is the number of points in each of {plural(len(zones), 'zone')}"
        )
    facts.append(f"{found.points.contested.count:,} of them in or on more than one")
    code = findings.DOUBLED if stated.sum() > found.points.high else findings.TOTAL
    return findings.disagrees(
        code, address, listing(facts), _INTENDED, samples=_in_source(points, found.points.contested)
    )


def _in_source(trace: Trace, rows: Offenders) -> list[dict[str, Any]]:
    return [{**sample, "file": trace.origin.path} for sample in rows.samples if trace.origin]
