"""`duplicate_resistance`: a source's rows are a set, so repeating them changes nothing."""

import numpy as np

from oms_checks.core.text import listing
from oms_checks.datasets import keyed
from oms_checks.datasets.rewriting.edits import Edit
from oms_checks.metamorphic import codes
from oms_checks.metamorphic.case import RelationCase
from oms_checks.metamorphic.equality import equal_outputs
from oms_checks.metamorphic.errors import Unmet
from oms_checks.metamorphic.experiment import Experiment, Variant, part
from oms_checks.steps.operations.layers import Interpolate, SummariseWithin
from oms_checks.steps.operations.rows import Deduplicate


def design(case: RelationCase) -> Experiment:
    name, layers = case.relation.preconditions["dedup_key"], case.sources()
    if not (chosen := [layer for layer in layers if layer.has(name)]):
        fix = f"set dedup_key to one of its columns: {listing(layers[0].columns, most=12)}"
        raise Unmet(f"{layers[0].path} has no column {name!r}, or no rows", fix=fix)
    edits, rows = {}, 0
    for layer in chosen:
        case.refuse_renumbering(layer)
        prints = keyed.fingerprints(layer.layer.read_column(name))
        if not len(prints):
            raise Unmet(f"{layer} has no rows to repeat")
        if len(np.unique(prints)) < len(prints):
            raise Unmet(f"{name} is already repeated in {layer}, so it does not identify a row")
        edits[part(layer)] = Edit(np.tile(np.arange(len(prints)), 2))
        rows += len(prints)
    _refuse_totals(case, chosen[0].key)
    unit = case.unit_of_rows(chosen[0])
    variant = {"transformation": f"duplicate_{unit}", unit: rows, "duplicated": rows}
    return equal_outputs(
        case,
        [Variant(edits)],
        chosen,
        {"dedup_key": name, "variant": variant},
        code=codes.REPEATS,
        change=f"the rows of {chosen[0].path} repeated",
        fix=f"drop rows that repeat {name} as soon as the source is read",
    )


def _refuse_totals(case: RelationCase, source: str) -> None:
    """A total is a measure of a set only once a step has dropped the repeats."""
    for node in case.steps_from(source):
        if node.does(Deduplicate):
            return
        if node.sums or node.does(SummariseWithin, Interpolate):
            raise Unmet(
                f"step {node.name} counts or sums these rows, and none before it drops repeats",
                fix="declare the step that drops them, or use subset_additivity for totals",
            )
