"""Put differences into words: keys, values, and what a column's errors have in common."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely

from oms_checks.core.findings import Json
from oms_checks.core.jsonable import jsonable
from oms_checks.core.sampling import sample_size
from oms_checks.core.text import shorten
from oms_checks.datasets import arrays, keyed
from oms_checks.datasets.arrays import Rows
from oms_checks.datasets.totals import figure
from oms_checks.project import addresses
from oms_checks.steps.compare import names
from oms_checks.steps.compare.cells import ColumnPair
from oms_checks.steps.compare.comparison import Comparison, Part
from oms_checks.steps.compare.outlines import ShapePair
from oms_checks.steps.operations.geometry import Buffer
from oms_checks.steps.products import Product
from oms_checks.steps.replay.loading import load_table
from oms_checks.steps.replay.table import SOURCE_ROW


def first_few(samples: Sequence[Any]) -> list[Any]:
    return list(samples[: sample_size()])


def _value(cells: Any, row: int) -> Any:
    value = jsonable(cells[row].as_py())
    return float(f"{value:.12g}") if isinstance(value, float) else value


def format_value(value: object) -> str:
    if value is None or value != value:
        return "null"
    return figure(value) if isinstance(value, float) else shorten(repr(jsonable(value)))


def _key(found: Comparison, row: int, *, delivered: bool) -> Json:
    """What identifies a row: its key or, failing that, its first exact values."""
    pairs = [x.pair for x in found.parts.values() if isinstance(x.pair, ColumnPair)]
    exact = (x for x in pairs[:8] if x.is_exact and not len(found.parts[x.name].differing))
    key = [x for x in found.pairing.key or list(exact)[:2] if x.name[:1] != "("]
    return {x.name: _value(x.delivered if delivered else x.values, row) for x in key}


def _label(key: Json) -> str:
    return ", ".join(f"{name} {format_value(value)}" for name, value in key.items())


def _sample(product: Product, found: Comparison, row: int, said: str) -> Json:
    key = _key(found, row, delivered=True)
    reason = f"{_label(key)}: {said}" if key else said
    return {"layer": product.address.layer.name, "row": row, "key": key, "reason": reason}


def delivered_rows(product: Product, found: Comparison, rows: Rows, said: str) -> list[Json]:
    return [_sample(product, found, row, f"it {said}") for row in first_few(rows.tolist())]


def missing_rows(product: Product, found: Comparison, rows: Rows) -> list[Json]:
    """Each with its place in its source, where it is still a row of one."""
    rows, samples = rows[: sample_size()], []
    origin = found.expected.dropped.get(SOURCE_ROW)
    source = origin and addresses.source_layer(product.graph.project, origin.trail.source)
    numbers = origin.take(rows).values.to_pylist() if origin else [None] * len(rows)
    for row, number in zip(rows.tolist(), numbers, strict=True):
        key = _key(found, row, delivered=False)
        place = {}
        if source and number is not None:
            place = {"file": source.path, "layer": source.layer.name, "row": number}
        reason = f"{_label(key)}: it is missing".removeprefix(": ")
        samples.append({**place, "key": key, "reason": reason})
    return samples


def differing_samples(
    product: Product, found: Comparison, parts: list[Part], rows: Rows
) -> list[Json]:
    samples = []
    for row in first_few(rows.tolist()):
        own = int(found.pairing.partner[row])
        said, expected, delivered = [], {}, {}
        for part in parts:
            at = np.searchsorted(part.differing, row)
            if at == len(part.differing) or part.differing[at] != row:
                continue
            if isinstance(part.pair, ShapePair):
                said.append(_shape_difference(part.pair, own, row))
                continue
            expected[part.name] = _value(part.pair.values, own)
            delivered[part.name] = _value(part.pair.delivered, row)
            said.append(
                f"{part.name} is {format_value(delivered[part.name])}, "
                f"expected {format_value(expected[part.name])}"
            )
        values = {"expected": expected, "delivered": delivered} if expected else {}
        samples.append(_sample(product, found, row, "; ".join(said[:3])) | values)
    return samples


def _shape_difference(pair: ShapePair, ours: int, theirs: int) -> str:
    first, second = pair.expected.take(np.array([ours])), pair.delivered.take(np.array([theirs]))
    if first.judge and first.is_open[0]:
        return str(first.judge(first.stored_rows(), second)[0])
    [expected] = pair.expected.get(np.array([ours]))
    [delivered] = pair.delivered.get(np.array([theirs]))
    if expected is None or delivered is None or delivered.is_empty:
        return "it has a shape, and should have none" if expected is None else "it has no shape"
    is_planar = pair.delivered.system and pair.delivered.system.is_projected
    if is_planar and expected.geom_type == delivered.geom_type == "Point":
        away = round(expected.distance(delivered) * pair.delivered.metres, 2)
        return f"it is {figure(away)} m from where it should be"
    own = "the source's" if pair.expected.trail.node is None else "that expected"
    facts = [] if expected.is_valid else ["it is invalid in the source"]
    expected = shapely.make_valid(expected)
    for name, measure in (("area", shapely.area), ("length", shapely.length)):
        if size := measure(expected):
            if abs(measure(delivered) / size - 1) > 0.005:
                facts.append(f"its {name} is {measure(delivered) / size:.0%} of {own}")
            break
    shift = np.abs(np.subtract(expected.bounds, delivered.bounds)).max()
    if shift > pair.tolerance:
        facts.append(f"its box has moved by {figure(round(shift * pair.delivered.metres, 2))} m")
    return ", and ".join(facts) or "its outline differs"


def remark(found: Comparison, part: Part) -> tuple[str, Json]:
    """What the differences of one part have in common, as the end of a sentence, and as data."""
    theirs = part.differing
    ours, pair = found.pairing.partner[theirs], part.pair
    if isinstance(pair, ShapePair):
        return _remark_on_shapes(pair, part, ours, theirs)
    if (nulls := arrays.nulls(pair.delivered))[theirs].all():
        share = round(float(nulls.mean()), 4)
        said = f", as in {share:.0%} of all rows" if share > 0.5 else ""
        return f"; it is null there{said}", {"share": share}
    if len(theirs) > 1 and pair.agrees(*_in_sorted_order(pair, ours, theirs)).all():
        return "; likely cause: it has the right values on other rows, as after a sort", {}
    paired = np.flatnonzero(found.pairing.partner >= 0)
    others = {n: x for n, x in names.candidates(found.expected).items() if n != pair.expected_name}
    if twin := names.by_values("", pair.delivered, others, found.pairing.partner[paired], paired):
        return f"; likely cause: it holds the values of {twin.expected_name}", {}
    if pair.is_numeric:
        with np.errstate(all="ignore"):
            ratios = pair.numbers[1][0][theirs] / pair.numbers[0][0][ours]
            middle = float(np.median(ratios))
            spread = np.quantile(np.abs(ratios / middle - 1), 0.9)
        if spread < 0.02 and middle > 0 and len(theirs) > found.delivered.size / 2:
            return f"; it is off by a factor of {float(f'{middle:.4g}'):,g}", {"factor": middle}
    return "", {}


def _in_sorted_order(pair: ColumnPair, ours: Rows, theirs: Rows) -> tuple[Rows, Rows]:
    first, second = [side[0] for side in pair.numbers] if pair.is_numeric else pair.prints
    return ours[np.argsort(first[ours])], theirs[np.argsort(second[theirs])]


def _remark_on_shapes(pair: ShapePair, part: Part, ours: Rows, theirs: Rows) -> tuple[str, Json]:
    few = slice(0, 2000)
    expected = pair.expected.take(ours[few]).boxes
    delivered = pair.delivered.take(theirs[few]).boxes
    moves = (delivered - expected) * pair.delivered.metres
    order = [np.lexsort(np.round(x / (100 * pair.tolerance)).T) for x in (expected, delivered)]
    if len(moves) > 1 and pair.agrees(ours[few][order[0]], theirs[few][order[1]]).all():
        return "; likely cause: it has the right shapes on other rows", {}
    typical = np.median(np.nan_to_num(moves), axis=0)
    is_planar = bool(pair.delivered.system and pair.delivered.system.is_projected)
    growth = (typical[2:] - typical[:2]).mean() / 2
    operation = part.trail.operation
    if isinstance(operation, Buffer) and operation.distance and is_planar and abs(growth) > 0.01:
        width = float(operation.distance.metres(pair.delivered.metres) + growth)
        said = f"; there it is {figure(round(width, 1))} m wide, not {operation.distance}"
        return said, {"width_m": width}
    shift = float(np.hypot(*typical[:2]))
    if shift and np.nanmax(np.abs(moves - np.tile(typical[:2], 2))) < 0.02 * shift:
        said = f"; those are all moved by about {figure(float(f'{shift:.3g}'))} m"
        return said, {"shift_m": shift}
    return "", {}


def is_size_kept(found: Comparison, part: Part) -> bool:
    """Whether the shapes that differ still add up to the same area, or length."""
    assert isinstance(part.pair, ShapePair)
    measure = shapely.area if part.pair.expected.dimension == 2 else shapely.length
    expected = part.pair.expected.take(found.pairing.partner[part.differing]).measured(measure)
    delivered = part.pair.delivered.take(part.differing).measured(measure)
    return bool(np.isclose(np.nansum(expected), np.nansum(delivered), rtol=0.01))


def are_repeats(found: Comparison) -> bool:
    """Whether each surplus row has the key of another delivered row."""
    if not found.pairing.key:
        return False
    prints = keyed.combine_fingerprints([item.prints[1] for item in found.pairing.key])
    return bool(np.isin(prints[found.surplus], np.delete(prints, found.surplus)).all())


def are_invented(product: Product, found: Comparison) -> bool:
    """Whether some surplus row has a key that its source does not."""
    if len(found.pairing.key) != 1:
        return False
    [key] = found.pairing.key
    name, _, column = (key.expected.trail.source or "").partition(".")
    if not (source := addresses.source_layer(product.graph.project, name)):
        return False
    known = keyed.fingerprints(load_table(product.graph.project, source)[column].values)
    return not np.isin(key.prints[1][found.surplus], known).all()
