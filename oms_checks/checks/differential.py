"""Recompute declared steps independently, without running the project's code.

This module decides which steps of which outputs can be recomputed. `oms_checks.steps` does it.
"""

import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from oms_checks.checks.registry import Applies, Function, Target, check
from oms_checks.checks.shared import PathArgs
from oms_checks.core.findings import Code, Json, Outcome
from oms_checks.core.status import Dimension, EvidenceKind
from oms_checks.core.text import plural, spelling
from oms_checks.project.folder import Project
from oms_checks.steps import findings
from oms_checks.steps.trace import SPATIAL, Link, Result, Trace, readings, results, working_crs
from oms_checks.steps.vocabulary import Verb

if TYPE_CHECKING:
    from oms_checks.steps.vocabulary import Reading

Test = Callable[[Result, Link], object]
_TESTS: list[Test] = []
_CHOOSING = (Verb.DEDUPLICATE, Verb.NEAR, Verb.SPATIAL_FILTER, Verb.SPATIAL_JOIN, Verb.JOIN)


class StepArgs(PathArgs):
    layer: str
    step: str

    def resolve(self, project: Project) -> tuple[Result, Link]:
        result = next(
            r
            for r in results(project)
            if (r.address.path, r.address.layer.name) == (self.path, self.layer)
            and r.trace.links[-1:]
            and self.step in [x.reading.name for x in r.trace.links]
        )
        return result, next(link for link in result.trace.links if link.reading.name == self.step)


def _each_step(test: Test) -> Applies:
    def applies(project: Project) -> Iterator[Target]:
        for result in results(project):
            address = result.address
            for link in (link for link in result.trace.links if link.verb and test(result, link)):
                args = {
                    "path": address.path,
                    "layer": address.layer.name,
                    "step": link.reading.name,
                }
                yield Target(
                    args, ("processing", "steps", link.reading.index), ("outputs", address.key)
                )

    return applies


def recomputes(name: str, test: Test, *codes: Code) -> Callable[[Function], Function]:
    """Declare a check that is planned for each step of each output for which `test` holds."""
    _TESTS.append(test)
    return check(
        f"differential.{name}",
        Dimension.GIS_CORRECTNESS,
        applies=_each_step(test),
        planned="each recognised step of its kind that leads to an output",
        codes=[*codes, findings.NOTHING],
        kind=EvidenceKind.DIFFERENTIAL,
    )


def _is_last(result: Result, link: Link) -> bool:
    return result.is_main and link is result.trace.links[-1]


def _has_plane(result: Result, link: Link) -> bool:
    return result.address.is_placed and working_crs(result.trace.project, link.reading) is not None


def _measures(result: Result, link: Link) -> bool:
    field = link.reading.field
    if re.search("pct|percent|share|ratio|frac", field or "", re.IGNORECASE):
        return False
    return (
        link.verb in (Verb.AREA, Verb.LENGTH)
        and bool(field and result.still(link, field))
        and result.same_shapes(link)
    )


@recomputes("measured_field", _measures, findings.MEASURE)
async def measured_field(project: Project, args: StepArgs) -> Outcome:
    """An area or length column equals that of the row's geometry, on the plane or the ellipsoid.

    Limits: the unit comes from the column's name or the step's `unit`; with neither, any usual
    unit agrees. Rounding is allowed for.
    """
    from oms_checks.steps import measurements

    return await measurements.measured_field(*args.resolve(project))


def _measures_distance(result: Result, link: Link) -> bool:
    if link.verb not in (Verb.DISTANCE, Verb.NEAR) or not link.others[0].as_target().can_be_target:
        return False
    has_field = link.reading.field and result.still(link, link.reading.field)
    has_limit = link.verb is Verb.NEAR and link.reading.how != "left" and result.is_main
    return (
        bool(has_field or has_limit)
        and not result.measures_to_itself(link)
        and result.same_shapes(link)
        and _has_plane(result, link)
    )


@recomputes("distance", _measures_distance, findings.DISTANCE, findings.BEYOND)
async def distance(project: Project, args: StepArgs) -> Outcome:
    """A distance column is the distance to the nearest target, and no feature is past the limit.

    Limits: distance is a straight line from the edge, unless a setting says `centroid`.
    """
    from oms_checks.steps import measurements

    return await measurements.distance(*args.resolve(project))


def _buffers(result: Result, link: Link) -> bool:
    later = result.trace.after(link)
    kept = result.same_shapes(link) or all(
        item.verb in (Verb.AGGREGATE, Verb.COPY, Verb.AREA) for item in later
    )
    replayed = link.verb is Verb.BUFFER and result.trace.before(link).as_target().can_be_target
    return replayed and kept and result.is_main and _has_plane(result, link)


@recomputes("buffer_width", _buffers, findings.WIDTH)
async def buffer_width(project: Project, args: StepArgs) -> Outcome:
    """A buffer is as wide as declared.

    Limits: this is the layer's largest width, so one buffer that is too narrow among others passes.
    """
    from oms_checks.steps import measurements

    return await measurements.buffer_width(*args.resolve(project))


def _filters(result: Result, link: Link) -> bool:
    condition = link.reading.condition
    return bool(condition and result.is_main and result.still(link, *condition.columns))


@recomputes("filter_holds", _filters, findings.FILTER)
async def filter_holds(project: Project, args: StepArgs) -> Outcome:
    """Every row of the output meets the filter. As in SQL, a null does not meet it."""
    from oms_checks.datasets.expressions.measure import truths

    result, link = args.resolve(project)
    assert link.reading.condition is not None
    found = await project.scanner.measure(
        result.address.layer, truths(link.reading.condition, lenient=True)
    )
    stated = repr(link.reading.step.expression)
    for rows, how in ((found.false, "false"), (found.unknown, "unknown, because of nulls,")):
        if rows:
            message = f"{stated} is {how} in {rows.count:,} of {found.rows:,} rows"
            return findings.disagrees(
                findings.FILTER, result.address, message, samples=rows.samples
            )
    if not found.rows:
        return findings.nothing(result.address, "rows")
    return findings.agrees(f"{stated} holds in {plural(found.rows, 'row')}")


def _carries(result: Result, link: Link) -> bool:
    return _is_last(result, link) and bool(result.key) and result.trace.keeps_rows


@recomputes("carried_values", _carries, findings.INVENTED, findings.SHAPES, findings.VALUES)
async def carried_values(project: Project, args: StepArgs) -> Outcome:
    """Attributes and geometry that no step changes still equal the source's, key by key.

    Limits: the output must have the source's `schema.key`. Shapes are compared by their box, area
    and length.
    """
    from oms_checks.steps import carried

    return await carried.carried_values(args.resolve(project)[0])


def _is_countable(result: Result, link: Link) -> bool:
    deduplicates = any(item.verb is Verb.DEDUPLICATE for item in result.trace.links)
    return (
        _is_last(result, link) and result.trace.can_replay and bool(result.key or not deduplicates)
    )


@recomputes(
    "rows_and_totals",
    _is_countable,
    findings.MISSING,
    findings.MULTIPLIED,
    findings.SURPLUS,
    findings.TOTAL,
)
async def rows_and_totals(project: Project, args: StepArgs) -> Outcome:
    """Each source feature that meets every declared condition is in the output once, and no other.

    Limits: features within half a percent of a threshold are not judged. Without a key, only the
    number of rows and the sums of carried columns are compared.
    """
    from oms_checks.steps import completeness

    return await completeness.rows_and_totals(args.resolve(project)[0])


def _joined_columns(result: Result, link: Link) -> list[str]:
    if link.verb not in (Verb.JOIN, Verb.SPATIAL_JOIN) or not result.is_main:
        return []
    main, other = result.trace.origin, link.others[0].origin
    if not (main and other and link.others[0].keeps_rows):
        return []
    own = [*main.columns, *result.trace.written, *link.others[0].written, other.layer.row_id or ""]
    return [name for name in other.columns if not spelling(name, own) and result.still(link, name)]


@recomputes("joined_values", _joined_columns, findings.UNMATCHED, findings.MISJOINED)
async def joined_values(project: Project, args: StepArgs) -> Outcome:
    """Most rows of a join found a match, and they have that match's values."""
    from oms_checks.steps import joins

    result, link = args.resolve(project)
    return await joins.joined_values(result, link, _joined_columns(result, link))


def _is_final(result: Result, link: Link) -> bool:
    """Whether no later step drops or repeats this one's rows."""
    quiet = (Verb.COPY, Verb.ASSIGN, Verb.AREA, Verb.LENGTH)
    return all(item.verb in quiet and not item.reading.selects for item in result.trace.after(link))


def _without_repeats(trace: Trace) -> bool:
    return trace.can_replay and not any(link.verb is Verb.DEDUPLICATE for link in trace.links)


def _summed_pairs(result: Result, link: Link) -> list[tuple[str | None, str]]:
    inputs = result.trace.before(link)
    if link.verb not in (Verb.AGGREGATE, Verb.INTERPOLATE) or not _is_final(result, link):
        return []
    if not (inputs.origin and _without_repeats(inputs)) or (
        link.verb is Verb.INTERPOLATE and not _has_plane(result, link)
    ):
        return []
    measured = [
        x.reading.field
        for x in inputs.links
        if x.verb in (Verb.AREA, Verb.LENGTH) and _has_plane(result, x)
    ]
    known = [name for name in inputs.origin.columns if name not in inputs.written] + list(
        filter(None, measured)
    )
    return [
        (taken, given)
        for taken, given in link.reading.sums
        if result.still(link, given) and (taken is None or spelling(taken, known))
    ]


def _counted_points(result: Result, link: Link) -> Trace | None:
    """Of a count's two inputs, the zones are the one that gave the output its rows."""
    if link.verb is not Verb.COUNT or not (
        link.reading.field and result.still(link, link.reading.field)
    ):
        return None
    inputs = [result.trace.before(link), *link.others]
    points = [
        t
        for t in inputs
        if t.origin and t.can_be_target and _without_repeats(t) and _holds_points(t)
    ]
    return (
        points[0]
        if len(points) == 1 and result.same_shapes(link) and _has_plane(result, link)
        else None
    )


def _holds_points(trace: Trace) -> bool:
    buffered = any(link.verb is Verb.BUFFER for link in trace.links)
    return not buffered and bool(trace.origin and trace.origin.family == 0)


def _overlays(result: Result, link: Link) -> bool:
    inputs = result.trace.before(link)
    known = (
        link.verb is Verb.OVERLAY
        and inputs.can_be_target
        and link.others[0].as_target().can_be_target
    )
    return (
        known
        and _without_repeats(inputs)
        and result.is_main
        and _is_final(result, link)
        and _has_plane(result, link)
    )


@recomputes(
    "totals_conserved",
    lambda result, link: (
        _summed_pairs(result, link) or _overlays(result, link) or _counted_points(result, link)
    ),
    findings.TOTAL,
    findings.DOUBLED,
    findings.COUNT,
)
async def totals_conserved(project: Project, args: StepArgs) -> Outcome:
    """An aggregation, interpolation, overlay or count loses nothing and counts nothing twice."""
    from oms_checks.steps import conservation

    result, link = args.resolve(project)
    if points := _counted_points(result, link):
        return await conservation.counted(result, link, points)
    if link.verb is Verb.OVERLAY:
        return await conservation.overlaid(result, link)
    return await conservation.summed(result, link, _summed_pairs(result, link))


def recomputed_steps(project: Project) -> set[int]:
    """The steps that some check above recomputes, by themselves or as part of a replay."""
    found: set[int] = set()
    for result in results(project):
        for link in (link for link in result.trace.links if link.verb):
            if any(test(result, link) for test in _TESTS if test not in (_carries, _is_countable)):
                found.add(link.reading.index)
        if result.trace.links and _is_countable(result, result.trace.links[-1]):
            found |= {
                x.reading.index
                for x in result.trace.links
                if (x.verb in _CHOOSING or x.reading.selects)
                and not (x.verb is Verb.NEAR and result.measures_to_itself(x))
            }
    return found


def not_recomputed(project: Project) -> list[Json]:
    """The steps about which a report has no verdict. Plain reading and writing is not listed."""
    done = recomputed_steps(project)
    quiet = (Verb.COPY, Verb.OVERRIDE)
    return [
        {
            "step": reading.name,
            "operation": reading.step.operation,
            "reason": _why_not(project, reading),
        }
        for reading in readings(project)
        if reading.index not in done and (reading.verb not in quiet or reading.selects)
    ]


def _why_not(project: Project, reading: "Reading") -> str:
    if reading.spelt is None:
        return "its operation is not one that we know"
    if reading.verb is None or (reading.selects and not reading.condition):
        return "its inputs, settings or expression are not ones that we can follow"
    found = [
        (r, link) for r in results(project) for link in r.trace.links if link.reading is reading
    ]
    for trace in (t for result, link in found for t in (result.trace.before(link), *link.others)):
        if trace.source and not trace.origin:
            return f"source {trace.source} is not one layer of a pinned file that we read"
        if (
            trace.origin
            and not trace.origin.is_placed
            and reading.verb in (*SPATIAL, Verb.COUNT, Verb.BUFFER)
        ):
            return f"source {trace.source} has no geometry in a known CRS"
        if earlier := [link.reading.name for link in trace.links if link.regroups]:
            return f"it follows step {earlier[0]}, whose rows we cannot work out"
    return "no output with geometry shows its result, or it is only another step's input"
