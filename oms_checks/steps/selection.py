"""The part of a source that its `selection` describes.

A pipeline may apply that selection when it loads the file, with no step of its own. So rows outside
it are never called missing.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import shapely

from oms_checks.core.errors import OmsError
from oms_checks.datasets import aoi, values
from oms_checks.datasets.arrays import Mask
from oms_checks.datasets.expressions.evaluation import cells, truth
from oms_checks.datasets.expressions.syntax import parse
from oms_checks.datasets.measures import Box
from oms_checks.datasets.model import Batch
from oms_checks.manifest.sources import Source
from oms_checks.project.addresses import Address
from oms_checks.project.folder import Project


def predicates(source: Source) -> dict[str, list[Any]]:
    """For each field of the semantic predicates, the values that it may have."""
    found: dict[str, list[Any]] = {}
    listed = source.selected("semantic_predicates")
    for item in listed if isinstance(listed, list) else ():
        if isinstance(item, dict) and isinstance(item.get("field"), str):
            allowed = item.get("allowed", item.get("domain_value"))
            options = allowed if isinstance(allowed, list) else [] if allowed is None else [allowed]
            found.setdefault(item["field"], []).extend(options)
    return found


def one_of(batch: Batch, name: str, options: list[Any]) -> Mask:
    return np.asarray(
        np.any([values.matches(batch.column(name), item) for item in options], axis=0)
    )


def selection_area(source: Source, address: Address) -> aoi.Area | None:
    """Without a CRS of its own, a box is in degrees if it can be, and else in the layer's CRS."""
    bbox, stated = source.selected("bbox"), source.selected("bbox_crs") or source.selected("crs")
    if not address.is_placed:
        return None
    readings = (
        aoi.parse(bbox, name)
        for name in ([stated] if stated else ["OGC:CRS84", address.crs.to_wkt()])
    )
    return next((area for area in readings if isinstance(area, aoi.Area)), None)


def selection_of(
    project: Project, address: Address
) -> tuple[Callable[[Batch], Mask], list[str], bool]:
    """A test for the rows inside the selection and the AOI; its columns; its need of shapes."""
    source, declared = project.document.sources[address.key], project.document.project.aoi
    tests = {
        name: options
        for name, options in predicates(source).items()
        if options and address.has(name)
    }
    condition = parse(source.selected("filter"))
    condition = condition if condition and address.has(*condition.columns) else None
    whole = (
        aoi.parse(declared.get("bbox"), declared.get("crs")) if isinstance(declared, dict) else None
    )
    areas = [
        a
        for a in (selection_area(source, address), whole)
        if isinstance(a, aoi.Area) and address.is_placed
    ]
    boxes: list[Box] = [
        box for area in areas if (box := aoi.transformed(area.box, area.system, address.crs))
    ]

    def inside(batch: Batch) -> Mask:
        mask = np.ones(len(batch), bool)
        for name, options in tests.items():
            mask &= one_of(batch, name, options)
        if condition:
            try:
                mask &= truth(condition, lambda name: cells(batch.column(name)), len(batch)) == 1
            except OmsError:
                mask[:] = False
        for box in boxes:
            mask &= aoi.touches(shapely.bounds(batch.geometry), box, address.crs.is_geographic)
        return mask

    return inside, [*tests, *(condition.columns if condition else ())], bool(boxes)
