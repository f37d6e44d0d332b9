"""What a relation's declaration must say. These rules read no data and run nothing."""

from collections.abc import Callable, Iterator
from typing import Any

from oms_checks.core.errors import CrsUnresolved
from oms_checks.core.findings import Problem
from oms_checks.core.paths import is_within, normalise
from oms_checks.core.text import IDENTIFIER, SLUG, is_present, listing
from oms_checks.manifest.evidence import Relation
from oms_checks.manifest.rules import typed_problems
from oms_checks.project.folder import IMMUTABLE_FOLDERS, Project

KEY = ("validation", "metamorphic")
PREDICATES = ("within_distance", "intersects_buffer", "within_buffer")
MODELS = ("planar", "geodesic")
Faults = Iterator[tuple[str, str]]  # a dotted key below the declaration, and what is wrong with it


def problems(project: Project, index: int) -> list[Problem]:
    manifest, declared = project.manifest, project.document.validation.metamorphic
    relation, key = declared[index], (*KEY, index)
    if found := list(typed_problems(manifest, key)):
        return found
    rule, allowed = _RULES[str(relation.relation)]
    faults = [*_common(project, relation), *_foreign(relation, allowed)]
    if rule not in (_monotonicity, _scale) and not relation.source:
        faults.append(("source", "is missing"))
    faults += rule(project, relation)
    if [other.id for other in declared].count(relation.id) > 1:
        faults.append(("id", f"is {relation.id!r}, as is another relation's"))
    return [manifest.problem((*key, *name.split(".")), text) for name, text in faults] + [
        manifest.unknown((*key, "outputs", n), name, "an output", project.document.outputs)
        for n, name in enumerate(relation.outputs)
        if name not in project.document.outputs
    ]


def _common(project: Project, relation: Relation) -> Faults:
    if not SLUG.fullmatch(relation.id or ""):
        yield "id", "may hold only ASCII letters, digits, `.`, `_` and `-`"
    if not IDENTIFIER.fullmatch(relation.key or ""):
        yield "key", "is not the name of a column"
    for name, listed in (("source.path", [relation.source]), ("sources", relation.sources)):
        for path in (item.path or "" for item in listed if item):
            inside = any(is_within(normalise(path), folder) for folder in IMMUTABLE_FOLDERS)
            if not (inside and project.is_safe(path, strict=True)):
                yield name, f"names {path!r}, which is not below {' or '.join(IMMUTABLE_FOLDERS)}"


def _foreign(relation: Relation, allowed: str) -> Faults:
    """Keys that belong to another relation. They would be ignored in silence."""
    written = [name for name in ("source", "sources", "parameter") if relation.has(name)]
    for section in ("variant", "measures"):
        written += sorted(f"{section}.{n}" for n in getattr(relation, section).model_fields_set)
    for name in written:
        if name not in allowed.split():
            yield name, f"has no meaning for {relation.relation}"


def _stated(relation: Relation, name: str, what: str) -> Faults:
    value = relation.preconditions.get(name)
    if not (isinstance(value, str) and is_present(value)):
        yield f"preconditions.{name}", f"should say {what}"


def _one_of(relation: Relation, name: str, allowed: tuple[Any, ...]) -> Faults:
    if relation.preconditions.get(name) not in allowed:
        choices = listing(filter(None, allowed), separator=" or ")
        yield f"preconditions.{name}", f"should be {choices}"


def _parameters(project: Project, name: str, wanted: list[Any]) -> Faults:
    known = {item.id: item for item in project.document.runtime.implementation.parameters}
    for item in wanted:
        if item not in known or known[item].role:
            yield name, f"names {item!r}, which is not a declared parameter of the analysis"


def _permutation(_: Project, relation: Relation) -> Faults:
    yield from _stated(relation, "tie_break", "which row wins a tie")


def _duplicates(_: Project, relation: Relation) -> Faults:
    yield from _stated(relation, "dedup_key", "by which column the pipeline drops repeats")
    if relation.preconditions.get("measure") not in (None, "set"):
        yield "preconditions.measure", "should be set: repeated rows do change counts and sums"


def _monotonicity(project: Project, relation: Relation) -> Faults:
    yield from _parameters(project, "parameter", [relation.parameter])
    factor, step = relation.variant.multiply, relation.variant.add
    if (factor is None) == (step is None) or not ((factor or 0) > 1 or (step or 0) > 0):
        yield "variant", "needs one of `multiply` above 1 and `add` above 0"
    yield from _one_of(relation, "predicate", PREDICATES)
    yield from _one_of(relation, "expected", (None, "superset"))


def _round_trip(_: Project, relation: Relation) -> Faults:
    from oms_checks.datasets.location import aoi

    yield from _crs("variant.crs", relation.variant.crs)
    if relation.tolerance.metres is None:
        yield "tolerance.metres", "should say how far a vertex may move"
    area = relation.preconditions.get("validity_area")
    if not isinstance(area, dict):
        yield "preconditions.validity_area", "should give the `bbox` and `crs` of where it holds"
    elif isinstance(fault := aoi.parse(area.get("bbox"), area.get("crs")), str):
        yield "preconditions.validity_area", f"is wrong: {fault.replace('the AOI', 'the area')}"


def _additivity(_: Project, relation: Relation) -> Faults:
    yield from _stated(relation, "independence", "why a row's share does not depend on other rows")
    if not relation.measures.additive:
        yield "measures.additive", "should name the columns that add up"


def _scale(project: Project, relation: Relation) -> Faults:
    factor, measures = relation.variant.scale, relation.measures
    if factor is None or factor <= 0 or factor == 1:
        yield "variant.scale", "should be a positive number other than 1"
    yield from _parameters(project, "variant.parameters", list(relation.variant.parameters))
    yield from _one_of(relation, "projection_model", MODELS)
    plane = relation.preconditions.get("crs") or project.document.processing.analysis_crs
    yield from _crs("preconditions.crs", plane, projected=True)
    named = [*measures.areas, *measures.lengths, *measures.unchanged]
    if not (measures.areas or measures.lengths) or len(set(named)) < len(named):
        yield "measures", "should name `areas` or `lengths`, and each column once"


def _crs(name: str, written: Any, *, projected: bool = False) -> Faults:
    from oms_checks.datasets.location import crs

    try:
        if len(systems := crs.from_text(written or "")) > 1:
            yield name, "should name one CRS"
        elif projected and not systems[0].is_projected:
            yield name, "should name a projected CRS: scaling degrees does not scale areas"
    except CrsUnresolved:
        yield name, "should name a CRS, such as EPSG:25832"


_RULES: dict[str, tuple[Callable[[Project, Relation], Faults], str]] = {
    "input_permutation_invariance": (_permutation, "source"),
    "duplicate_resistance": (_duplicates, "source"),
    "positive_buffer_monotonicity": (_monotonicity, "parameter variant.multiply variant.add"),
    "crs_round_trip_stability": (_round_trip, "source variant.crs variant.mode"),
    "subset_additivity": (_additivity, "source variant.parts measures.additive measures.per"),
    "area_scale_consistency": (
        _scale,
        "source sources variant.scale variant.parameters "
        "measures.areas measures.lengths measures.unchanged",
    ),
}
