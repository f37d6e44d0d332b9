"""The relations that an output's declared steps make worth a try, each with the reason."""

import re
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import shapely

from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Json
from oms_checks.datasets import aoi, crs, earth
from oms_checks.manifest.evidence import Relation
from oms_checks.metamorphic.case import Case, geometries
from oms_checks.project import addresses
from oms_checks.project.addresses import Address
from oms_checks.project.folder import Project
from oms_checks.steps.vocabulary import TWO_INPUTS, Reading, Verb

Idea = tuple[Json, str]
COUNTEREXAMPLES = {
    "input_permutation_invariance": "A tie with no rule to break it, ids made from row numbers, "
    "or data whose order is its meaning, such as the points of a track.",
    "duplicate_resistance": "A count or sum in which every row is meant to count.",
    "positive_buffer_monotonicity": "An exclusion zone, a ring, or a limit like the ten nearest.",
    "crs_round_trip_stability": "A feature exactly on a boundary or threshold, or a grid that "
    "starts at the data's own corner.",
    "subset_additivity": "A mean, share, rank or distinct count, or a union of overlapping shapes.",
    "area_scale_consistency": "A fixed buffer, grid or threshold that does not grow with the data.",
}
_TIES = (Verb.DISTANCE, Verb.SPATIAL_JOIN, Verb.JOIN, Verb.DEDUPLICATE, Verb.AGGREGATE)
_SIZES = {Verb.AREA: 2, Verb.LENGTH: 1, Verb.DISTANCE: 1, Verb.NEAR: 1}


def slug(*words: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", "-".join(words)).strip("-").lower() or "unnamed"


def _case(project: Project, output: Address) -> Case:
    return Case(project, Relation(outputs=[output.key]))


def totals(project: Project, output: Address) -> list[str]:
    """The output's columns that a step counts or sums."""
    steps = _case(project, output).steps
    names = [given for reading in steps for _, given in reading.sums]
    names += [reading.field or "" for reading in steps if reading.spelt is Verb.COUNT]
    names += [x.field or "" for x in project.document.outputs[output.key].invariants.conserves]
    return [name for name in dict.fromkeys(names) if output.has(name)]


def sizes(project: Project, output: Address) -> dict[str, int]:
    """The output's columns that a step measures, each with its dimension."""
    steps = _case(project, output).steps
    measuring = (r for r in steps if r.spelt in _SIZES and output.has(r.field))
    return {str(r.field): _SIZES[r.spelt] for r in measuring if r.spelt}


def ideas(project: Project, output: Address, key: str) -> Iterator[Idea]:
    case = _case(project, output)
    found: list[tuple[tuple[str, ...], str, Json, str]] = [*_of_steps(case, output)]
    for name in case.feeding:
        if source := addresses.source_layer(project, name):
            with suppress(OmsError):
                for label, kind, fields, reason in _of_source(case, output, source):
                    found.append(
                        ((name, label), kind, {"source": {"path": source.path}, **fields}, reason)
                    )
    for words, kind, fields, reason in found:
        entry = {"id": slug(*words), "relation": kind, "outputs": [output.key], "key": key}
        yield entry | fields, reason


def _of_steps(case: Case, output: Address) -> Iterator[tuple[tuple[str, ...], str, Json, str]]:
    steps = {reading.step.id: reading for reading in case.steps}
    declared = case.project.document.runtime.implementation.parameters
    reaches = [p for p in declared if p.step in steps and steps[p.step].reach and not p.role]
    for parameter in reaches:
        if predicate := _predicate(steps[parameter.step], case.steps):
            fields: Json = {"parameter": parameter.id, "variant": {"multiply": 2}}
            fields["preconditions"] = {"predicate": predicate, "expected": "superset"}
            reason = (
                f"Step {parameter.step} selects by distance, so a longer one must keep them all."
            )
            yield ("longer", str(parameter.id)), "positive_buffer_monotonicity", fields, reason
    if measured := sizes(case.project, output):
        by_kind = {"areas": 2, "lengths": 1}.items()
        measures = {k: [name for name, n in measured.items() if n == d] for k, d in by_kind}
        scaled = {"parameters": [item.id for item in reaches]} if reaches else {}
        fields = {
            "variant": {"scale": 2, **scaled},
            "preconditions": {"projection_model": "planar"},
            "measures": {kind: names for kind, names in measures.items() if names},
        }
        reason = f"{', '.join(measured)} should come from the geometry, and so grow with it."
        yield (output.key, "scale"), "area_scale_consistency", fields, reason


def _predicate(own: Reading, steps: list[Reading]) -> str | None:
    if own.spelt is Verb.NEAR:
        return "within_distance"
    users = [r for r in steps if set(own.step.writes) & set(r.step.reads[1:])]
    selecting = [r for r in users if r.spelt in (Verb.SPATIAL_FILTER, Verb.OVERLAY)]
    if own.spelt is Verb.BUFFER and selecting:
        return "within_buffer" if selecting[0].predicate == "within" else "intersects_buffer"
    return None


def _of_source(
    case: Case, output: Address, source: Address
) -> Iterator[tuple[str, str, Json, str]]:
    steps, key = list(case.steps_from(source.key)), addresses.source_key(case.project, source)
    tie = next((reading.name for reading in steps if reading.spelt in _TIES), None)
    reason = f"Step {tie} has to choose among rows." if tie else "A file's order is an accident."
    rule = {"preconditions": {"tie_break": "TODO: which row wins a tie, or that none can arise"}}
    yield "order", "input_permutation_invariance", rule, reason

    dropping = next((reading.name for reading in steps if reading.spelt is Verb.DEDUPLICATE), None)
    if key and dropping:
        rule = {"preconditions": {"dedup_key": key, "measure": "set"}}
        yield "repeats", "duplicate_resistance", rule, f"Step {dropping} drops repeated rows."

    if summed := _summed(case, output, source, steps):
        fields: Json = {"preconditions": {"independence": "TODO: why each row counts on its own"}}
        reason = f"Each row of {source.key} adds its share to the column {', '.join(summed)}."
        yield "parts", "subset_additivity", fields | {"measures": {"additive": summed}}, reason

    if source.is_placed and (other := _other_crs(case, source, steps)):
        reason = f"The answer should not depend on the CRS of source {source.key}."
        yield "crs", "crs_round_trip_stability", other, reason


def _summed(case: Case, output: Address, source: Address, steps: list[Reading]) -> list[str]:
    """The totals that this source's rows are the terms of, as opposed to the groups."""
    conserved = case.project.document.outputs[output.key].invariants.conserves
    names = [item.field for item in conserved if item.source == source.key]
    for reading in steps:
        names += [given for taken, given in reading.sums if taken and source.has(taken)]
        counted = reading.spelt is Verb.COUNT and source.is_vector and source.family == 0
        is_zone = any(r.spelt is Verb.BUFFER for r in steps)
        names += [reading.field] if counted and not is_zone else []
    return [str(name) for name in dict.fromkeys(names) if output.has(name)]


def _other_crs(case: Case, source: Address, steps: list[Reading]) -> Json | None:
    degrees = earth.degrees_of(source.crs)
    analysis = case.project.document.processing.analysis_crs
    other = crs.from_text(analysis)[0] if source.crs.is_geographic else degrees
    extent = shapely.total_bounds(geometries(source))
    box = aoi.transformed(tuple(extent), source.crs, degrees)
    measures = any(reading.spelt in (*TWO_INPUTS, *_SIZES, Verb.BUFFER) for reading in steps)
    if not (box and measures and crs.code(other) and crs.code(degrees)):
        return None
    reprojects = any(reading.spelt is Verb.COPY and reading.step.crs for reading in steps)
    mode = "delivered" if reprojects and source.layer.geometry.crs else "round_trip"
    widened = np.round(np.add(box, [-0.02, -0.02, 0.02, 0.02]), 2).tolist()
    return {
        "variant": {"crs": crs.code(other), "mode": mode},
        "preconditions": {"validity_area": {"bbox": widened, "crs": crs.code(degrees)}},
        "tolerance": {"metres": 0.02, "absolute": 0.011},
    }
