"""`positive_buffer_monotonicity`: whatever is within a distance is within a longer one."""

from collections.abc import Sequence
from functools import partial
from itertools import repeat

from oms_checks.core.findings import Outcome, Place, passed
from oms_checks.core.text import listing, plural
from oms_checks.datasets.location import crs
from oms_checks.datasets.pairing import absent_from
from oms_checks.metamorphic import codes
from oms_checks.metamorphic.case import RelationCase
from oms_checks.metamorphic.errors import NoEffect, Unmet
from oms_checks.metamorphic.experiment import Experiment, Variant
from oms_checks.metamorphic.results import RunOutput, measures_drift
from oms_checks.project.addresses import source_layer
from oms_checks.project.folder import Folder
from oms_checks.project.parameters import binding


def design(case: RelationCase) -> Experiment:
    relation, parameter = case.relation, case.parameter(case.relation.parameter)
    old, name = parameter.canonical, str(parameter.id)
    new = old * (relation.variant.multiply or 1) + (relation.variant.add or 0)
    new = round(new) if parameter.type == "integer" or new == round(new) else new
    if not new > old:
        raise Unmet(f"{name} is still {old} once it is rounded", fix="raise it by more")
    _refuse_exclusion(case, parameter.step)
    argv, environment = binding(case.project, {name: new})
    evidence = {
        "parameter": {"id": name, "canonical": old, "variant": new},
        "predicate": relation.preconditions["predicate"],
        "metric": _metric(case),
        "variant": {"transformation": "parameter", "argv": argv, "environment": list(environment)},
    }
    layers = [layer for key in case.feeding if (layer := source_layer(case.project, key))]
    return Experiment(
        [Variant(values={name: new})],
        partial(_judge, case, f"{name} raised from {old:g} to {new:g}"),
        partial(measures_drift, case, ()),
        [layer for layer in layers if layer.has(case.key)][:1] or layers,
        evidence,
    )


def _refuse_exclusion(case: RelationCase, step_id: str | None) -> None:
    """Look at the parameter's own step, and at any that takes its buffer as a mask."""
    masks: set[str] = set()
    for node in case.steps:
        is_own = node.step.id == step_id
        if (is_own or masks & set(node.step.reads[1:])) and node.excludes:
            raise Unmet(f"step {node.name} excludes what is near, so a longer distance keeps less")
        masks |= set(node.step.writes if is_own else ())


def _metric(case: RelationCase) -> str:
    plane, stated = case.project.document.processing.analysis_crs, case.relation.preconditions
    if stated.get("metric") in ("planar", "euclidean") and crs.from_text(plane)[0].is_geographic:
        fix = "measure in a projected CRS, or declare `metric: geodesic`"
        raise Unmet(f"its metric is planar, but the analysis CRS, {plane}, is in degrees", fix=fix)
    return str(stated.get("metric") or f"that of the analysis CRS, {plane}")


def _judge(case: RelationCase, change: str, baseline: Folder, results: Sequence[Folder]) -> Outcome:
    pairs = [
        (RunOutput.of(output, baseline, case.key), RunOutput.of(output, results[0], case.key))
        for output in case.outputs
    ]
    counts = {
        a.address.key: {"baseline": len(a.prints), "variant": len(b.prints)} for a, b in pairs
    }
    for before, after in pairs:
        if len(lost := absent_from(before.prints, after.prints)):
            return codes.MONOTONICITY.found(
                f"with {change}, {len(lost):,} of the {len(before.prints):,} features of "
                f"{before.address} are gone",
                fix="check the sign of the comparison with the distance, and any limit on rows",
                where=[Place(before.address.path)],
                samples=before.samples(lost.tolist(), case.key, repeat("is not in the variant")),
                counts=counts,
            )
    gained = sum(len(absent_from(after.prints, before.prints)) for before, after in pairs)
    if not gained:
        raise NoEffect(
            f"with {change}, {listing(case.outputs)} has the same features, which shows nothing",
            fix="check that the pipeline uses the parameter; if it does, raise it by more",
            counts=counts,
        )
    said = f"{listing(case.outputs)} loses none and has {plural(gained, 'more feature')}"
    return passed(f"with {change}, {said}", counts=counts)
