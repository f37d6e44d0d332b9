"""The relations that an output's declared steps make worth a try, each with the reason."""

import re
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import shapely

from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Json
from oms_checks.datasets.location import aoi, crs, earth
from oms_checks.datasets.rewriting import can_rewrite
from oms_checks.manifest.evidence import Relation
from oms_checks.metamorphic.case import RelationCase
from oms_checks.project import addresses
from oms_checks.project.addresses import Address
from oms_checks.project.folder import Project
from oms_checks.steps.graph import Node
from oms_checks.steps.operations.geometry import Buffer, Measuring, Reproject
from oms_checks.steps.operations.layers import (
    Clip,
    Intersection,
    SelectByLocation,
    SummariseWithin,
    WithinDistance,
)
from oms_checks.steps.operations.rows import Deduplicate, Read
from oms_checks.steps.operations.tables import Aggregate, Matching

Idea = tuple[Json, str]  # an entry of `validation.metamorphic`, and the reason for it
_Proposal = tuple[tuple[str, ...], str, Json, str]  # the words of its id, relation, fields, reason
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
_TIES = (Matching, Deduplicate, Aggregate)


def slug(*words: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", "-".join(words)).strip("-").lower() or "unnamed"


def _case(project: Project, output: Address) -> RelationCase:
    return RelationCase(project, Relation(outputs=[output.key]))


def totals(project: Project, output: Address) -> list[str]:
    """The output's columns that a step counts or sums."""
    steps = _case(project, output).steps
    names = [given for node in steps for _, given in node.sums]
    names += [name for node in steps if node.does(SummariseWithin) for name in node.writes]
    names += [x.field or "" for x in project.document.outputs[output.key].invariants.conserves]
    return [name for name in dict.fromkeys(names) if output.has(name)]


def sizes(project: Project, output: Address) -> dict[str, int]:
    """The output's columns that a step measures, each with its dimension."""
    steps = _case(project, output).steps
    measuring = (item for node in steps if (item := node.find(Measuring)))
    return {name: item.dimension for item in measuring for name in item.writes if output.has(name)}


def ideas(project: Project, output: Address, key: str) -> Iterator[Idea]:
    case = _case(project, output)
    found = list(_proposals_from_steps(case, output))
    for name in case.feeding:
        source = addresses.source_layer(project, name)
        if source and can_rewrite(project.dataset(source.path)):
            with suppress(OmsError):
                for label, kind, fields, reason in _proposals_from_source(case, output, source):
                    fields = {"source": {"path": source.path}, **fields}
                    found.append(((name, label), kind, fields, reason))
    for words, kind, fields, reason in found:
        entry = {"id": slug(*words), "relation": kind, "outputs": [output.key], "key": key}
        yield entry | fields, reason


def _proposals_from_steps(case: RelationCase, output: Address) -> Iterator[_Proposal]:
    steps = {node.step.id: node for node in case.steps}
    declared = case.project.document.runtime.implementation.parameters
    reaches = [p for p in declared if p.step in steps and steps[p.step].distance and not p.role]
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


def _predicate(own: Node, steps: list[Node]) -> str | None:
    if own.does(WithinDistance):
        return "within_distance"
    users = [r for r in steps if set(own.step.writes) & set(r.step.reads[1:])]
    selecting = [r for r in users if r.does(SelectByLocation, Clip, Intersection)]
    if own.does(Buffer) and selecting:
        return "within_buffer" if selecting[0].predicate == "within" else "intersects_buffer"
    return None


def _proposals_from_source(
    case: RelationCase, output: Address, source: Address
) -> Iterator[tuple[str, str, Json, str]]:
    steps, key = list(case.steps_from(source.key)), addresses.source_key(case.project, source)
    tie = next((node.name for node in steps if node.does(*_TIES)), None)
    reason = f"Step {tie} has to choose among rows." if tie else "A file's order is an accident."
    rule = {"preconditions": {"tie_break": "TODO: which row wins a tie, or that none can arise"}}
    yield "order", "input_permutation_invariance", rule, reason

    dropping = next((node.name for node in steps if node.does(Deduplicate)), None)
    if key and dropping:
        rule = {"preconditions": {"dedup_key": key, "measure": "set"}}
        yield "repeats", "duplicate_resistance", rule, f"Step {dropping} drops repeated rows."

    if summed := _additive_columns(case, output, source, steps):
        fields: Json = {"preconditions": {"independence": "TODO: why each row counts on its own"}}
        reason = f"Each row of {source.key} adds its share to the column {', '.join(summed)}."
        yield "parts", "subset_additivity", fields | {"measures": {"additive": summed}}, reason

    if source.is_placed and (other := _other_crs(case, source, steps)):
        reason = f"The answer should not depend on the CRS of source {source.key}."
        yield "crs", "crs_round_trip_stability", other, reason


def _additive_columns(
    case: RelationCase, output: Address, source: Address, steps: list[Node]
) -> list[str]:
    """The output's columns that add up this source's rows. Grouping by them does not count."""
    conserved = case.project.document.outputs[output.key].invariants.conserves
    names = [item.field for item in conserved if item.source == source.key]
    for node in steps:
        names += [given for taken, given in node.sums if taken and source.has(taken)]
        counted = node.does(SummariseWithin) and source.is_vector and source.family == 0
        is_zone = any(r.does(Buffer) for r in steps)
        if counted and not is_zone:
            names += node.writes
    return [str(name) for name in dict.fromkeys(names) if output.has(name)]


def _other_crs(case: RelationCase, source: Address, steps: list[Node]) -> Json | None:
    degrees = earth.degrees_of(source.crs)
    analysis = case.project.document.processing.analysis_crs
    other = crs.from_text(analysis)[0] if source.crs.is_geographic else degrees
    extent = shapely.total_bounds(source.layer.read_geometry())
    box = aoi.transform_box(tuple(extent), source.crs, degrees)
    measures = any(len(node.inputs) > 1 or node.does(Measuring, Buffer) for node in steps)
    if not (box and measures and crs.code(other) and crs.code(degrees)):
        return None
    reprojects = any(node.does(Read, Reproject) and node.step.crs for node in steps)
    mode = "delivered" if reprojects and source.layer.geometry.crs else "round_trip"
    widened = np.round(np.add(box, [-0.02, -0.02, 0.02, 0.02]), 2).tolist()
    return {
        "variant": {"crs": crs.code(other), "mode": mode},
        "preconditions": {"validity_area": {"bbox": widened, "crs": crs.code(degrees)}},
        "tolerance": {"metres": 0.02, "absolute": 0.011},
    }
