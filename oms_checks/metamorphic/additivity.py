"""`subset_additivity`: a measure of a source's disjoint parts adds up to that of the whole."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from oms_checks.core.findings import Outcome, Place, passed
from oms_checks.core.text import listing, plural
from oms_checks.datasets import keyed
from oms_checks.datasets.arrays import Floats, Rows
from oms_checks.datasets.pairing import BLANK, Index
from oms_checks.datasets.rewriting.edits import Edit
from oms_checks.metamorphic import codes
from oms_checks.metamorphic.case import RelationCase
from oms_checks.metamorphic.errors import NoEffect, Unmet
from oms_checks.metamorphic.experiment import Experiment, Variant, part
from oms_checks.metamorphic.results import RunOutput, measures_drift, with_measures
from oms_checks.project import lineage
from oms_checks.project.addresses import Address, source_key
from oms_checks.project.folder import Folder

_FIX = (
    "look for rows lost or counted twice, and for anything that depends on the other rows; "
    "if the measure is rounded to an integer, declare tolerance.absolute"
)
_IMMATERIAL = 0.001  # the share of a measure that its rounding may account for


def design(case: RelationCase) -> Experiment:
    layers, relation = case.sources(), case.relation
    if len(layers) > 1:
        fix = f"name one in source.layer: {listing(item.layer.name for item in layers)}"
        raise Unmet(f"{layers[0].path} has several layers", fix=fix)
    [layer], count, measures = layers, relation.variant.parts, relation.measures.additive
    _refuse_added_features(case)
    for output, names in with_measures(case, measures):
        result = RunOutput.of(output, case.project, case.key)
        if idle := [name for name in names if not np.nan_to_num(result.measure(name)).any()]:
            raise Unmet(f"{listing(idle)} is zero or null throughout {output}")
    groups = _groups(case, layer)
    if (distinct := int(groups.max(initial=-1)) + 1) < count:
        raise Unmet(f"{layer} has {plural(distinct, 'distinct row')}, too few for {count} parts")
    shares = case.random.permutation(distinct)[groups] % count
    parts = [np.flatnonzero(shares == number) for number in range(count)]
    variant = {"transformation": "split_rows", "rows": list(map(len, parts)), "seed": relation.seed}
    return Experiment(
        [Variant({part(layer): Edit(rows)}) for rows in parts],
        partial(_judge, case, f"{layer} split into {count} parts (seed {relation.seed})"),
        partial(measures_drift, case, measures),
        layers,
        {"variant": variant},
    )


def _refuse_added_features(case: RelationCase) -> None:
    applied = lineage.overrides_of_outputs(case.project.document)
    for override in case.project.document.overrides:
        reaches = any(override.id in applied[name] for name in case.relation.outputs)
        mine = override.target.source in (None, case.sources()[0].key)
        if reaches and mine and override.action == "add_feature":
            raise Unmet(f"override {override.id} adds a feature, which every part would count")


def _groups(case: RelationCase, layer: Address) -> Rows:
    """A number for each row, from 0. Rows with one key are one feature, and stay together."""
    rows = np.arange(layer.layer.count_rows())
    if layer.key and (key := source_key(case.project, layer)) and len(rows):
        prints = keyed.fingerprints(layer.layer.read_column(key))
        rows = np.where(prints == BLANK, rows, Index(prints).find(prints)[0])
    return np.unique(rows, return_inverse=True)[1]


def _judge(case: RelationCase, change: str, baseline: Folder, folders: Sequence[Folder]) -> Outcome:
    totals, spread = [], False
    for output, names in with_measures(case, case.relation.measures.additive):
        results = [RunOutput.of(output, folder, case.key) for folder in (baseline, *folders)]
        for name in names:
            series = [np.nan_to_num(result.measure(name), nan=0) for result in results]
            if broken := _broken(case, f"with {change}", name, results, series):
                return broken
            totals.append(f"{name} ({series[0].sum():,.10g})")
            spread |= len([item for item in series[1:] if item.any()]) > 1
    if not spread:
        fix = "try another seed, or split a source of which more rows count"
        raise NoEffect(f"with {change}, one part alone gives the whole measure", fix=fix)
    per = f"for each {case.key}" if case.relation.measures.per == "key" else "in total"
    return passed(f"with {change}, the parts add up {per} in {listing(totals)}")


def _broken(
    case: RelationCase, opening: str, name: str, results: list[RunOutput], series: list[Floats]
) -> Outcome | None:
    by_key, whole = case.relation.measures.per == "key", results[0]
    prints = np.concatenate([item.prints for item in results]) * by_key
    _, first, slots = np.unique(prints, return_index=True, return_inverse=True)
    is_whole, values = np.arange(len(prints)) < len(whole.prints), np.concatenate(series)
    expected, summed = (np.bincount(slots, values * side) for side in (is_whole, ~is_whole))
    terms = case.terms()
    gap = np.where(terms.close(expected, summed), 0, np.abs(expected - summed))
    gap[gap <= terms.absolute] = 0
    unit, counts = 0 if whole.is_exact(name) else keyed.rounding_error(values), np.bincount(slots)
    if not len(wrong := np.flatnonzero(~(gap <= unit * counts))):
        likely = unit < 0.5 and (gap <= 3 * unit * np.sqrt(counts)).all()
        if gap.any() and not (likely and gap.sum() <= _IMMATERIAL * np.abs(expected).sum()):
            raise Unmet(
                f"{opening}, the parts' {name} add up to {summed.sum():,.10g} against "
                f"{expected.sum():,.10g}, and it is rounded too coarsely to tell why",
                fix="write it with more decimals, or declare tolerance.absolute",
            )
        return None
    wrong = wrong[np.argsort(first[wrong])]
    shown = wrong[first[wrong] < len(whole.prints)] if by_key else wrong[:0]
    reasons = (f"has {expected[n]:,.10g}, and its parts add up to {summed[n]:,.10g}" for n in shown)
    keys = ""
    if by_key:
        keys = f", and differ for {len(wrong):,} of {len(first):,} values of {case.key}"
    return codes.ADDITIVITY.found(
        f"{opening}, the parts' {name} in {whole.address} add up to {summed.sum():,.10g} "
        f"against {expected.sum():,.10g} for the whole{keys}",
        fix=_FIX,
        where=[Place(whole.address.path)],
        samples=whole.samples(first[shown].tolist(), case.key, reasons),
    )
