"""The part of a source that its `selection` describes.

A pipeline may apply that selection when it loads the file, with no step of its own. Replay accepts
that as a usual reading.
"""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from oms_checks.core.errors import OmsError
from oms_checks.datasets import values
from oms_checks.datasets.arrays import Mask
from oms_checks.datasets.location import aoi
from oms_checks.datasets.model import Batch
from oms_checks.manifest.sources import Source
from oms_checks.project.addresses import Address
from oms_checks.project.folder import Project

if TYPE_CHECKING:
    from oms_checks.steps.replay.table import Table


def predicates(source: Source) -> dict[str, list[Any]]:
    """For each field of the semantic predicates, the values that it may have."""
    found: dict[str, list[Any]] = {}
    listed = source.selected("semantic_predicates")
    if isinstance(listed, list):
        for item in listed:
            if isinstance(item, dict) and isinstance(item.get("field"), str):
                allowed = item.get("allowed", item.get("domain_value"))
                options = found.setdefault(item["field"], [])
                if allowed is not None:
                    options += allowed if isinstance(allowed, list) else [allowed]
    return found


def selection_area(source: Source, address: Address) -> aoi.AreaOfInterest | None:
    """Without a CRS of its own, a box is in degrees if it can be, and else in the layer's CRS."""
    bbox, stated = source.selected("bbox"), source.selected("bbox_crs") or source.selected("crs")
    if not address.is_placed:
        return None
    systems = [stated] if stated else ["OGC:CRS84", address.crs.to_wkt()]
    readings = (aoi.parse(bbox, name) for name in systems)
    return next((area for area in readings if isinstance(area, aoi.AreaOfInterest)), None)


def selected_rows(project: Project, address: Address, table: "Table", with_aoi: bool) -> Mask:
    """The rows inside the source's selection and, if asked, the project's AOI."""
    from oms_checks.datasets.expressions.measure import truth
    from oms_checks.datasets.expressions.syntax import condition

    source, declared = project.document.sources[address.key], project.document.project.aoi
    cells = pa.table({name: column.values for name, column in table.columns.items()})
    rows, inside = Batch(address.layer, 0, cells), np.ones(table.size, bool)
    for name, options in predicates(source).items():
        if options and address.has(name):
            inside &= values.matches_any(rows.column(name), options)
    stated = condition(source.selected("filter"))
    if stated and address.has(*stated.columns):
        with suppress(OmsError):
            inside &= truth(stated, rows) == 1
    areas: list[object] = [selection_area(source, address)]
    if with_aoi and isinstance(declared, dict) and address.is_placed:
        areas.append(aoi.parse(declared.get("bbox"), declared.get("crs")))
    for area in (item for item in areas if isinstance(item, aoi.AreaOfInterest)):
        if box := aoi.transform_box(area.box, area.system, address.crs):
            boxes = table.shapes.boxes
            inside &= aoi.touches(boxes, box, address.crs.is_geographic) | np.isnan(boxes[:, 0])
    return inside
