"""Compare two vector layers: their CRS, their fields, and their geometry by a metric."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from pyproj import CRS

from oms_checks.core.errors import CrsUnresolved
from oms_checks.core.text import listing, plural
from oms_checks.datasets.arrays import Objects
from oms_checks.datasets.location import crs, earth
from oms_checks.datasets.location.metric_crs import utm
from oms_checks.datasets.model import Layer
from oms_checks.evaluation.bench.compare.rules import GeometryRules, Item, Strict, Wanted
from oms_checks.evaluation.bench.compare.tables import (
    ComparedTable,
    Row,
    compare_tables,
    counted,
    key_text,
    presence,
)

_WIDEST_UTM_DEGREES = 12
_NOISE = {"symmetric_difference_ratio": 1e-9, "iou": 1e-9, "hausdorff_distance": 1e-6}


@dataclass(frozen=True)
class Features:
    table: ComparedTable
    shapes: Objects
    system: CRS | None

    @classmethod
    def of(cls, layer: Layer) -> "Features":
        shapes = layer.read_geometry()
        return cls(ComparedTable.of(layer), shapes, crs.from_file(layer.geometry.crs))

    def moved(self, target: CRS | None) -> Objects:
        if not (target and len(self.shapes)):
            return self.shapes
        if not self.system:
            raise CrsUnresolved("it has no CRS")
        return earth.mover(self.system, target)(self.shapes)

    def by_key(self, names: tuple[str, ...], target: CRS | None) -> dict[Row, Any]:
        """Parts with the same key are one entity."""
        parts = defaultdict(list)
        for key, shape in zip(self.table.rows(names), self.moved(target), strict=True):
            parts[key].append(shape)
        return {key: shapely.union_all(shapely.make_valid(found)) for key, found in parts.items()}


def compare_layers(got: Features, wanted: Features, spec: Wanted, strict: Strict) -> Iterator[Item]:
    system = crs.from_text(spec.crs)[0] if spec.crs else wanted.system
    if spec.crs or strict.crs == "exact":
        own = got.system
        equal = crs.equivalent(own, system) if own and system else own == system
        names = (crs.label(x) if x else "none" for x in (own, system))
        yield Item("crs", equal, "it is {}, and must be {}".format(*names))
    if strict.feature_count == "exact":
        said = f"{plural(got.table.size, 'feature')}, and the reference has {wanted.table.size:,}"
        yield Item("feature_count", got.table.size == wanted.table.size, said)
    if spec.required_fields:
        yield presence("fields", got.table.lacks(spec.required_fields))
    kinds = _families(got.shapes)
    allowed = _families(wanted.shapes) if strict.geometry.metric != "ignore" else set()
    if allowed := {_family(spec.geometry_type)} if spec.geometry_type else allowed:
        said = f"it has {listing(sorted(kinds)) or 'none'}, and may have {listing(sorted(allowed))}"
        yield Item("geometry_type", kinds <= allowed, said)
    if strict.geometry.require_valid:
        invalid = int((~shapely.is_valid(got.shapes)).sum())
        yield Item("geometry_valid", not invalid, f"{invalid:,} null or invalid")
    if strict.attributes:
        for item in compare_tables(got.table, wanted.table, strict.attributes):
            yield Item(f"attributes.{item.id}", item.held, item.detail, item.data)
    if strict.geometry.metric != "ignore":
        key = strict.geometry.key or (strict.attributes.key if strict.attributes else ())
        yield _geometry(got, wanted, strict.geometry, key)


def _family(name: str) -> str:
    return name.lower().removeprefix("multi").replace("linestring", "line")


def _families(shapes: Objects) -> set[str]:
    return {_family(shape.geom_type) for shape in shapes if shape is not None}


def _geometry(got: Features, wanted: Features, rules: GeometryRules, key: tuple[str, ...]) -> Item:
    if rules.match == "entity" and not key:
        return Item("geometry", None, "the task matches entities, but names no key")
    target, names = _plane(wanted, rules), key if rules.match == "entity" else ()
    ours, theirs = got.by_key(names, target), wanted.by_key(names, target)
    polygons = _families(wanted.shapes) == {"polygon"}
    automatic = "symmetric_difference_ratio" if polygons else "hausdorff_distance"
    metric = automatic if rules.metric == "auto" else rules.metric
    limit = float(metric == "iou") if rules.tolerance is None else rules.tolerance
    measured = {name: _measure(ours[name], theirs[name], metric) for name in theirs if name in ours}
    sign = -1 if metric == "iou" else 1
    far = [k for k, x in measured.items() if x is None or sign * (x - limit) > _NOISE[metric]]
    missing, extra = theirs.keys() - ours.keys(), ours.keys() - theirs.keys()
    faults = {"missing": missing, "extra": extra, "off": far}
    known = (value for value in measured.values() if value is not None)
    worst = max(known, key=lambda value: sign * value, default=None)
    said = [f"{metric} is {worst:.4g}, with a limit of {limit:g}"] if worst is not None else []
    data: dict[str, Any] = {"metric": metric, "worst": worst, "tolerance": limit}
    if names:
        said += counted({word: sorted(map(key_text, found)) for word, found in faults.items()})
        right, mean = len(measured) - len(far), (len(ours) + len(theirs)) / 2
        shares = {"precision": len(ours), "recall": len(theirs), "f1": mean}
        data |= {name: right / whole if whole else None for name, whole in shares.items()}
    held = not any(faults.values())
    detail = "; ".join(said) or ("both are empty" if held else "only one is empty")
    return Item("geometry", held, detail, data)


def _measure(one: Any, other: Any, metric: str) -> float | None:
    """None if it has no value, as when just one side is empty. No tolerance admits that."""
    if one.is_empty or other.is_empty:
        return float(metric == "iou") if one.is_empty and other.is_empty else None
    if not np.isfinite(shapely.get_coordinates([one, other])).all():
        return None
    if metric == "hausdorff_distance":
        return max(_farthest(one, other), _farthest(other, one))
    if not other.area:
        return None
    if metric == "iou":
        return float(one.intersection(other).area / one.union(other).area)
    return float(one.symmetric_difference(other).area / other.area)


def _farthest(one: Any, other: Any) -> float:
    """From a vertex, or a point along an edge, of one outline to the other outline."""
    a, b = (
        x.boundary if shapely.get_dimensions(x) == 2 and x.boundary else x for x in (one, other)
    )
    dense = shapely.segmentize(a, a.length / 1000) if a.length else a
    points = shapely.points(shapely.get_coordinates(dense))
    tree = shapely.STRtree(shapely.get_parts(b))
    return float(tree.query_nearest(points, return_distance=True, all_matches=False)[1].max())


def _plane(wanted: Features, rules: GeometryRules) -> CRS | None:
    if rules.comparison_crs:
        return crs.from_text(rules.comparison_crs)[0]
    if not wanted.system or wanted.system.is_projected:
        return wanted.system and crs.with_shift(wanted.system)
    lonlat = shapely.get_coordinates(wanted.shapes)
    is_compact = len(lonlat) and np.ptp(lonlat, axis=0).max() <= _WIDEST_UTM_DEGREES
    return utm(lonlat) if is_compact else CRS(6933)
