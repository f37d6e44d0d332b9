"""`input_permutation_invariance`: the order of a source's rows does not matter.

One shuffle leaves any two tied rows in their old order half of the time. So the shuffle is also run
backwards, and every pair of rows is exchanged in one of the two variants.
"""

import numpy as np

from oms_checks.core.text import listing
from oms_checks.datasets.rewriting.edits import Edit
from oms_checks.metamorphic import codes
from oms_checks.metamorphic.case import RelationCase
from oms_checks.metamorphic.equality import equal_outputs
from oms_checks.metamorphic.errors import Unmet
from oms_checks.metamorphic.experiment import Experiment, Variant, part
from oms_checks.project.addresses import Address


def design(case: RelationCase) -> Experiment:
    layers = case.sources()
    if not (varied := [layer for layer in layers if _has_unlike_rows(layer)]):
        raise Unmet(f"{listing(layers)} has no two different rows, so a shuffle changes nothing")
    for layer in varied:
        case.refuse_renumbering(layer)
    random, seed = case.random, case.relation.seed
    orders = {part(layer): random.permutation(layer.layer.count_rows()) for layer in varied}
    forwards = Variant({name: Edit(order) for name, order in orders.items()})
    backwards = Variant({name: Edit(order[::-1]) for name, order in orders.items()})
    unit, rows = case.unit_of_rows(varied[0]), sum(map(len, orders.values()))
    return equal_outputs(
        case,
        [x for x in (forwards, backwards) if not all(e.keeps_order for e in x.edits.values())],
        varied,
        {"variant": {"transformation": f"permute_{unit}", unit: rows, "seed": seed}},
        code=codes.ORDER,
        change=f"the rows of {varied[0].path} in another order (seed {seed})",
        fix="apply the tie-break rule in the pipeline: sort before taking a first or last row",
    )


def _has_unlike_rows(layer: Address) -> bool:
    names = (name for name in layer.columns if name != layer.layer.row_id)
    for cells in (layer.layer.read_column(name) for name in names):
        if len(cells) > 1 and not cells[1:].equals(cells[:-1]):
            return True
    shapes = layer.layer.read_geometry() if layer.is_vector else np.empty(0, object)
    return bool((shapes[1:] != shapes[:-1]).any())
