"""Where a new project lies: its AOI, its analysis CRS, and what is assumed about both."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from oms_checks.authoring.intake import NewSource
from oms_checks.authoring.survey import Survey
from oms_checks.core.errors import CrsUnresolved, OmsError
from oms_checks.core.findings import Json
from oms_checks.core.text import shorten
from oms_checks.datasets.arrays import Floats
from oms_checks.datasets.location import crs, metric_crs


def place_of(
    sources: list[NewSource],
    preferred: list[Any],
    wanted: str | None,
    of_outputs: Sequence[Any] = (),
) -> Json:
    """The AOI holds all sources. The CRS suits the first one, unless the user names it."""
    assumed = [_crs_assumption(item) for item in sources if item.crs_origin in ("user", "guess")]
    given = crs.from_text(wanted)[0] if wanted else None
    if placed := list(_located_sources(sources)):
        found, lonlat = placed[0]
        if given:
            chosen = metric_crs.rate_crs(_projected_code(given), lonlat)
        else:
            chosen = metric_crs.propose(lonlat, [*preferred, found.system], of_outputs)
        why = f"Where the data lies, a length in it is off by at most {chosen.error:.2%}."
        if chosen.error > metric_crs.USABLE:
            why = (
                "It does not keep lengths true over the whole of this place, so measure those on "
                "the ellipsoid: give their steps `method: geodesic`."
            )
        return _crs_facts(chosen.code, chosen.name, why, assumed) | {"aoi": _aoi(placed)}
    if given:
        return _crs_facts(_projected_code(given), given.name, "The user named it.", assumed)
    unknown = {
        "id": "reading",
        "statement": "TODO how do you read the question?",
        "rationale": "TODO why?",
    }
    question = "TODO in which CRS are lengths and areas measured?"
    return {"analysis_crs": question, "aoi": None, "assumptions": assumed or [unknown]}


def _located_sources(sources: list[NewSource]) -> Iterator[tuple[Survey, Floats]]:
    """Each source that has a place, with some longitudes and latitudes across it."""
    for found in (item.found for item in sources if item.found):
        with suppress(CrsUnresolved):
            lonlat = found.system and found.box and metric_crs.lonlat_grid(found.box, found.system)
            if isinstance(lonlat, np.ndarray) and len(lonlat):
                yield found, lonlat


def _projected_code(system: Any) -> str:
    if not (system.is_projected and (code := crs.code(system))):
        raise OmsError(
            f"{system.name} is no CRS to measure in", fix="give a projected one's EPSG code"
        )
    return str(code)


def _crs_facts(code: str, name: str, why: str, assumed: list[Json]) -> Json:
    statement = f"Lengths and areas are measured in {code} ({name})."
    own = {"id": "analysis-crs", "statement": statement, "rationale": why}
    return {"analysis_crs": code, "aoi": None, "assumptions": [*assumed, own]}


def _aoi(placed: list[tuple[Survey, Floats]]) -> Json:
    """In the sources' own CRS if they share one that has a code, and rounded outwards."""
    found = placed[0][0]
    is_shared = all(item.crs_text == found.crs_text for item, _ in placed)
    has_code = is_shared and str(found.crs_text).startswith("EPSG:")
    corners = np.vstack([np.array(x.box).reshape(2, 2) if has_code else grid for x, grid in placed])
    box = (*corners.min(0).tolist(), *corners.max(0).tolist())
    scale = 1 if has_code and found.system.is_projected else 1000
    low = [math.floor(side * scale) for side in box[:2]]
    high = [math.ceil(side * scale) for side in box[2:4]]
    sides = [*low, *(max(b, a + 1) for a, b in zip(low, high, strict=True))]
    return {
        "bbox": [side / scale if scale > 1 else side for side in sides],
        "crs": found.crs_text if has_code else "EPSG:4326",
    }


def _crs_assumption(item: NewSource) -> Json:
    system = shorten(item.entry["schema"]["crs"])
    entry = {
        "id": f"{item.key}-crs",
        "statement": f"The coordinates of {item.key} are in {system}.",
    }
    if item.crs_origin == "user":
        return entry | {"rationale": "The file states no CRS, so its user gave this one."}
    guess = "The file states no CRS, and its coordinates look like longitudes and latitudes."
    return entry | {"rationale": guess, "confirmed": "TODO does the provider confirm it?"}
