"""The length, the cost and the direction of each edge of a network."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyproj import Geod

from oms_checks.datasets import arrays, values
from oms_checks.datasets.arrays import Floats, Mask
from oms_checks.datasets.location import earth
from oms_checks.steps.operations.networks import OnNetwork
from oms_checks.steps.operations.travel import kmh_in, seconds_in
from oms_checks.steps.replay import formulas, measures
from oms_checks.steps.replay.networks.places import Places
from oms_checks.steps.replay.networks.topology import Topology
from oms_checks.steps.replay.run import StepContext
from oms_checks.steps.replay.table import Geometry, Table
from oms_checks.steps.units import unit_in

_FORWARD, _BACKWARD = r"^(yes|true|1(\.0)?|y|ft|forward)$", r"^(-1(\.0)?|reverse|tf|backward)$"
_WALKING_KMH = 5
_SPHERE = Geod(a=6_371_009, b=6_371_009)


def lengths_of(
    run: StepContext, stated: Any, topology: Topology, geometry: Geometry, tied: list[Places]
) -> tuple[Floats, list[Floats]]:
    """In metres: of each edge, and of each place's link."""
    tried: Any = run.operation
    plane = run.plane(geometry, measuring=True)
    on_earth = measures.is_geodesic(run, tried.method, geometry, plane) or run.options.get("sphere")
    if not stated.method and not run.is_crs_declared(geometry):
        run.usual("lengths are measured on a sphere", sphere=True)

    def between(starts: Floats, ends: Floats) -> Floats:
        if not (on_earth and geometry.system):
            return np.asarray(np.hypot(*(ends - starts).T) * geometry.metres)
        move = earth.transformer(geometry.system, earth.degrees_of(geometry.system)).transform
        geod = _SPHERE if run.options.get("sphere") else earth.GEOD
        return np.asarray(geod.inv(*move(*starts.T), *move(*ends.T))[2])

    links = [between(own.xy[own.rows], topology.xy[own.nodes]) for own in tied]
    return between(topology.xy[topology.tail], topology.xy[topology.head]), links


def costs_of(
    run: StepContext, stated: Any, lines: Table, topology: Topology, lengths_m: Floats
) -> tuple[Floats, float | None, float | None, float]:
    """Each edge's cost; the seconds or the metres in a unit of that; and a link's cost a metre."""
    tried: Any = run.operation
    whole = np.bincount(topology.line, topology.lengths * topology.is_whole, lines.size)
    share = np.nan_to_num(topology.lengths / whole[topology.line])

    def of_lines(name: str) -> Floats:
        is_column = lines.find(name) or name.isidentifier()
        column = lines[name] if is_column else formulas.evaluate(run, lines, name)
        return values.as_numbers(column.values, name)[topology.line] * share

    run.mistake("it is a count of edges, as when a search is given no weight", counts="lines")
    run.mistake(
        "it is a count of straight segments, as when a search is given no weight", counts="edges"
    )
    length_field = tried.length_field
    if not stated.length_field and (own := lines.find("length") or lines.find("length_m")):
        run.usual(f"lengths are those of the column {own}", length_field=own)
    if length_field:
        lengths_m = of_lines(length_field) * (unit.metres if (unit := unit_in(length_field)) else 1)
    has_speed = bool(tried.speed or tried.speed_field or tried.speeds)
    cost = tried.cost
    if cost and cost.isidentifier() and not lines.find(cost):  # the pipeline has worked it out
        if seconds_in(cost) or "time" in cost:
            cost = "time"
        elif unit_in(cost) or "length" in cost:
            cost = "length"
    is_time = cost == "time" or (has_speed and not cost and not _wants_length(tried))
    one_speed = None if tried.speed_field or tried.speeds else tried.speed
    walking = 3.6 / (tried.link_speed or one_speed or _WALKING_KMH)
    if cost not in (None, "length", "time") or (is_time and not has_speed):
        name = cost if cost != "time" else lines.find("travel_time") or "time"
        unit, seconds = unit_in(name), seconds_in(name)
        seconds = 1.0 if name == "travel_time" else seconds  # as OSMnx writes it
        costs, metres = of_lines(name), unit.metres if unit else None
        link = walking / seconds if seconds else 1 / (metres or 1)
    elif is_time:
        costs = lengths_m * 3.6 / _speeds(run, lines)[topology.line]
        seconds = 1.0
        metres = None
        link = walking
    else:
        costs, seconds, metres, link = lengths_m, None, 1.0, 1
    if counts := run.options.get("counts"):
        return share if counts == "lines" else np.ones(len(share)), None, None, 0
    return costs, seconds, metres, link


def _wants_length(operation: OnNetwork) -> bool:
    stated = [getattr(operation, "max_cost", None), *getattr(operation, "thresholds", ())]
    named = unit_in(getattr(operation, "output_field", None)) or unit_in(operation.unit)
    return bool(named or any(item and item.metres for item in stated))


def _speeds(run: StepContext, lines: Table) -> Floats:
    """In km/h. A line with none cannot be used."""
    tried: Any = run.operation
    found = np.full(lines.size, np.nan)
    class_field = tried.class_field or "highway"
    cells = lines[tried.speed_field].values if tried.speed_field else None
    is_text = cells is not None and arrays.is_text(cells.type)
    if is_text and values.matches_any(cells, tried.speeds).any():
        class_field = tried.speed_field  # it holds the classes
    elif tried.speed_field:
        text = values.as_text(lines[tried.speed_field].values)
        digits = pc.struct_field(pc.extract_regex(text, r"^\W*(?P<n>\d+\.?\d*)"), 0)
        is_mph = arrays.mask(pc.match_substring(text, "mph", ignore_case=True))
        factors = np.where(is_mph, kmh_in("mph") or 1, kmh_in(tried.speed_field) or 1)
        if (factors != 1).any():
            run.mistake("speeds in other units were taken as km/h", as_kmh=True)
        found = arrays.floats(digits.cast(pa.float64()))
        found = found if run.options.get("as_kmh") else found * factors
    if tried.speeds:
        classes = lines[class_field].values
        for name, speed in tried.speeds.items():
            found[~(found > 0) & values.matches(classes, name)] = speed
    fallback = tried.speed or tried.speeds.get("default") or tried.speeds.get("other") or np.nan
    for name, factor in (("mph", 1.609344), ("m/s", 3.6)):
        run.mistake(f"km/h were taken as {name}", faster=factor)
    return np.asarray(np.where(found > 0, found, fallback) * run.options.get("faster", 1))


def directions_of(run: StepContext, stated: Any, lines: Table) -> tuple[Mask, Mask]:
    """Whether each line may be travelled from its start to its end, and the other way."""
    name = stated.oneway_field or lines.find("oneway") or lines.find("one_way")
    if not name:
        return np.ones(lines.size, bool), np.ones(lines.size, bool)
    flags = pc.utf8_lower(pc.utf8_trim_whitespace(values.as_text(lines[name].values)))
    is_geofabrik = pc.any(pc.match_substring_regex(flags, "^b$")).as_py()  # F, T and B
    patterns = ("^f$", "^t$") if is_geofabrik else (f"{_FORWARD}|^t$", _BACKWARD)
    forward, backward = (arrays.matching(flags, x) for x in patterns)
    for flag, way in stated.oneway_values.items():
        own = values.matches(lines[name].values, flag)
        forward = np.where(own, way == "forward", forward)
        backward = np.where(own, way in ("backward", "reverse"), backward)
    if junction := lines.find("junction"):
        run.usual("a roundabout with no flag is two-way", flags_only=True)
        is_round = values.matches(lines[junction].values, "roundabout") & arrays.nulls(flags)
        forward = forward | (is_round & (not run.options.get("flags_only")))
    if backward.any():
        those = "lines that are one-way against their direction"
        run.mistake(f"{those} were taken as two-way", reversed="ignored")
        run.mistake(f"{those} were not turned", reversed="along")
    if slip := run.options.get("reversed"):
        forward, backward = forward | (backward & (slip == "along")), backward & False
    return ~backward, ~forward


def is_directed(run: StepContext, stated: Any, has_flags: bool) -> bool:
    said = stated.directed
    if said is None and not stated.oneway_field:
        said = {"walk": False, "drive": True}.get(stated.mode)
    obeys = said is not False
    is_stated = said is not None or bool(stated.oneway_field)
    if has_flags:
        sentence = f"one-way flags {'are ignored' if obeys else 'are obeyed'}"
        (run.mistake if is_stated else run.usual)(sentence, other_way=True, is_subtle=is_stated)
    return obeys != bool(run.options.get("other_way"))
