"""Reduce the sources of a broken relation to the few features that still break it.

Each trial runs the pipeline, so there must be few. Rows are ordered by their distance from a
feature that differed. The shortest prefix of that order which still breaks the relation ends in a
row that is needed; it is kept, and the search goes on among the rows before it. That takes some
2 log(n) trials for each needed row, and far fewer when the rows lie close to the fault.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import shapely

from oms_checks.core import progress
from oms_checks.core.errors import OmsError, OutOfTime
from oms_checks.core.findings import Outcome
from oms_checks.datasets import values
from oms_checks.datasets.arrays import Rows
from oms_checks.datasets.location import earth
from oms_checks.metamorphic.case import RelationCase
from oms_checks.metamorphic.experiment import Experiment, part
from oms_checks.metamorphic.lab import Lab
from oms_checks.metamorphic.trial import on_subset
from oms_checks.project.addresses import Address, Part


@dataclass
class Shrunk:
    kept: dict[Part, Rows]  # rows of the original layers, which still break the relation
    experiment: Experiment
    outcome: Outcome  # on those rows
    trials: int = 0
    finished: bool = True  # false if time ran out first


def shrink(lab: Lab, case: RelationCase, experiment: Experiment, broken: Outcome) -> Shrunk:
    if (number := broken.data.get("variant")) is not None:
        experiment = replace(experiment, variants=[experiment.variants[number]])
    everything = {part(layer): np.arange(layer.layer.count_rows()) for layer in experiment.subjects}
    best = Shrunk(everything, experiment, broken)
    deadline = time.monotonic() + lab.settings.shrink_s

    def breaks(name: Part, rows: Rows) -> bool:
        if (left := deadline - time.monotonic()) <= 0:
            raise OutOfTime
        kept = best.kept | {name: np.sort(rows)}
        best.trials += 1
        size = sum(map(len, best.kept.values()))
        progress.tell(f"shrinking {case.relation.id}: {size:,} features left, trial {best.trials}")
        with suppress(OmsError):  # a pipeline may well fail on so few rows
            timeout_s = min(left, case.relation.limits.timeout_s)
            outcome = on_subset(lab, case, experiment, kept, timeout_s)
            if outcome.code == broken.code:
                best.kept, best.outcome = kept, outcome
                return True
        if time.monotonic() >= deadline:
            raise OutOfTime
        return False

    try:
        for layer in experiment.subjects:
            order = _nearest_first(case, layer, best.outcome)
            reduce_rows(order, partial(breaks, part(layer)))
    except OutOfTime:
        best.finished = False
    return best


def reduce_rows(candidates: Rows, breaks: Callable[[Rows], bool]) -> Rows:
    """Some of the candidates, for which `breaks` holds. It must hold for all of them together."""
    needed = candidates[:0]
    while len(candidates) and not (len(needed) and breaks(needed)):
        low, high, step = 0, len(candidates), 2  # the first `high` break it; the first `low` do not
        if len(needed) and high > 1 and not breaks(np.append(needed, candidates[:-1])):
            low = high - 1  # rows that clash tend to be neighbours in this order
        while high - low > 1:
            size = min(low + step, (low + high) // 2)
            if breaks(np.append(needed, candidates[:size])):
                high = size
            else:
                low, step = size, step * 4
        needed, candidates = np.append(needed, candidates[high - 1]), candidates[: high - 1]
    return needed


def _nearest_first(case: RelationCase, layer: Address, broken: Outcome) -> Rows:
    """The layer's rows: any with the key that differed, then the rest by distance from it."""
    count = layer.layer.count_rows()
    sample = next((item for item in broken.data.get("samples", ()) if "key" in item), None)
    other, distances = np.ones(count, bool), np.zeros(count)
    with suppress(OmsError, StopIteration, IndexError):
        if sample and layer.has(case.key):
            other = ~values.matches(layer.layer.read_column(case.key), sample["key"])
        if sample and layer.is_placed:
            output = next(o for o in case.outputs if part(o) == (sample["file"], sample["layer"]))
            is_it = values.matches(output.layer.read_column(case.key), sample["key"])
            spot = earth.mover(output.crs, layer.crs)(output.layer.read_geometry()[is_it])[0]
            distances = shapely.distance(layer.layer.read_geometry(), spot)
    return np.lexsort((np.nan_to_num(distances, nan=np.inf), other))
