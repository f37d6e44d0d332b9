"""An output's sources, drawn faintly on its map so that a reader can place its features."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import shapely

from oms_checks.core.errors import OmsError
from oms_checks.datasets.arrays import Floats, Objects
from oms_checks.datasets.location import earth
from oms_checks.project import addresses
from oms_checks.project.addresses import Address
from oms_checks.project.folder import Project
from oms_checks.project.lineage import sources_of_outputs
from oms_checks.render.maps.frame import SIDE, MapLayer
from oms_checks.render.maps.paths import Path, paths_of, simplify_to_budget

_TINTS = ("#8b939c", "#c79a4a", "#a07fb5", "#6aa89a")
_MOST = 10_000  # features of one source
_LARGEST_FILE = 20 * 2**20  # a larger source is read only to place a finding


@dataclass(frozen=True)
class Backdrop:
    source: str
    colour: str
    paths: list[Path]
    is_partial: bool  # it is drawn only around the findings


def backdrops(
    project: Project, subject: MapLayer, views: Floats, budget: int
) -> Iterator[Backdrop]:
    """`views` are the x, y and size of what each finding shows. What does not fit is left out."""
    keys = sources_of_outputs(project.document).get(subject.address.key, [])
    sources = [x for key in keys if (x := addresses.source_layer(project, key)) and x.is_placed]
    sources = sources[: len(_TINTS)] if subject.address.is_placed else []
    whole = np.array([[SIDE / 2, subject.frame.height / 2, SIDE]])
    tries = [whole, views] if len(views) else [whole]
    for source, colour in zip(sources, _TINTS, strict=False):
        for windows in tries[source.layer.file_bytes > _LARGEST_FILE :]:
            with suppress(OmsError, shapely.errors.GEOSException):
                shapes = _within(source, subject, windows)
                if shapes is not None and len(shapes):
                    shapes = simplify_to_budget(shapes, budget // len(sources), SIDE / 1000)
                if shapes is not None and (paths := paths_of(shapes)):
                    yield Backdrop(source.key, colour, paths, windows is views)
                    break


def _within(source: Address, subject: MapLayer, views: Floats) -> Objects | None:
    """Its features in these views, in the frame's units. None if there are too many."""
    frame, reach = subject.frame, views[:, 2:] * 0.6
    corners = [frame.places(views[:, :2] + side * reach) for side in (-1, 1)]
    windows = earth.mover(subject.address.crs, source.crs)(shapely.box(*np.hstack(corners).T))
    windows = shapely.envelope(windows[np.isfinite(shapely.bounds(windows)).all(axis=1)])
    tree, kept = shapely.STRtree(windows), [np.empty(0, object)]
    for batch in source.layer.batches(geometry=True):
        kept.append(batch.geometry[np.unique(tree.query(batch.geometry)[0])])
        if sum(map(len, kept)) > _MOST:
            return None
    return frame.shapes(earth.mover(source.crs, subject.address.crs)(np.concatenate(kept)))
