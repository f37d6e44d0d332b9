"""Coordinates are possible in their CRS, and lie where the CRS and the sources say they should."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from oms_checks.checks.geodata.crs import OUTSIDE
from oms_checks.checks.registry import Target, check
from oms_checks.checks.shared import EMPTY, LayerArgs, layer_target
from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Code, Outcome, most_urgent, passed
from oms_checks.core.text import listing, plural
from oms_checks.project import addresses
from oms_checks.project.addresses import GEOMETRY_FAMILIES, Address
from oms_checks.project.folder import Project
from oms_checks.project.lineage import sources_of_outputs
from oms_checks.project.outputs import outputs_shown_as
from oms_checks.steps.graph import graph_of

if TYPE_CHECKING:
    from oms_checks.datasets.location.places import ExpectedArea

_BEYOND_ITS_AREA_KM = 600  # Norway is mapped in one UTM zone, which it overhangs by 500 km

FAR_FROM_CRS = Code.warning("outside_area_of_use", "It is far from where its CRS is used.")
FAR_FROM_SOURCES = Code.warning("far_from_sources", "It is far from its own sources.")
BAD_HEIGHT = Code.warning("non_finite_coordinates", "A height is NaN or infinite.")
UNCUT = Code.warning("crosses_antimeridian", "A shape is not cut at 180°.")
_REPROJECT = "reproject the data; labelling it does not move it"
_SWAPPED = Code.warning("axis_swap_suspected", "It fits with x and y exchanged.")
_DEGREES = Code.warning("degrees_labelled_as_metres", "It fits if read as degrees.")
_OTHER_ZONE = Code.warning("wrong_zone_suspected", "It fits in another UTM zone.")
_OTHER_CRS = Code.warning("crs_mislabelled", "It fits in another CRS or unit.")
_DIAGNOSES = {  # each with its fix
    _SWAPPED: "write easting or longitude first",
    _DEGREES: _REPROJECT,
    _OTHER_ZONE: "label it with the zone that it is in, or reproject it",
    _OTHER_CRS: _REPROJECT,
}


class PlacedArgs(LayerArgs):
    source: str | None = None

    def resolve(self, project: Project) -> Address:
        if key := self.source:
            layers = addresses.source_layers(project, key) or addresses.source_rasters(project, key)
        else:
            layers = addresses.output_data(project)
        return addresses.layer_at(layers, self.path, self.layer)


def each_output_layer(project: Project) -> Iterator[Target]:
    return (layer_target(item) for item in addresses.output_data(project) if item.is_vector)


def _placed_sources(project: Project) -> list[Address]:
    found = (addresses.source_data(project, key) for key in project.document.sources)
    return [item for item in found if item and item.is_placed]


def each_placed_layer(project: Project) -> Iterator[Target]:
    for item in _placed_sources(project):
        args = {"path": item.path, "layer": item.layer.name, "source": item.key}
        yield Target(args, ("sources", item.key))
    for target in each_output_layer(project):
        if PlacedArgs(**target.args).resolve(project).is_placed:
            yield target


@check(
    "geodata.coordinates_plausible",
    applies=each_placed_layer,
    planned="each source and output layer with a CRS",
    codes=[OUTSIDE, *_DIAGNOSES, FAR_FROM_SOURCES, FAR_FROM_CRS, UNCUT, BAD_HEIGHT, EMPTY],
)
async def coordinates_plausible(project: Project, args: PlacedArgs) -> Outcome:
    """A layer lies on the Earth, near its sources, and near where its CRS is meant to be used.

    Limits: a layer is far from a CRS's area of use at over 600 km. An output is far from its
    sources if the gap exceeds 5 km, half the sources' size and twice any declared distance. For
    single features, the gap must exceed 100 km.
    """
    from oms_checks.datasets.location import crs, places
    from oms_checks.datasets.measures import CENSUS

    address, where = args.resolve(project), args.where
    system, layer = address.crs, address.layer
    counted = project.scanner.measure(layer, CENSUS)
    odd = project.scanner.measure(layer, places.oddities(system))
    sources = [] if args.source else _placed_sources(project)
    references = [await _around_sources(project, address, sources), _area_of_use(system)]
    if not (box := (await counted).extent.box):
        return EMPTY.found(f"{address} has no coordinates", fix=None, where=where)
    found = [passed(f"{address} lies near {listing(r.name for r in references if r)}")]
    corners = places.to_lonlat(places.corners(box), system)
    for reference, code in zip(references, (FAR_FROM_SOURCES, FAR_FROM_CRS), strict=True):
        if not reference or (reference.gaps_km(corners) <= reference.whole_km).all():
            continue
        result = await project.scanner.measure(layer, places.remoteness(system, reference))
        far = result.far if result.far.count == result.placed else result.stray
        if rows := result.nowhere or far:
            state, fix = (
                f"are far from {reference.name}",
                "check the layer's CRS, and the rows named",
            )
            if result.nowhere:
                state = f"cannot be in {crs.label(system)}"
            message = f"{rows.count:,} of {result.placed:,} features of {address} {state}"
            points = [sample["at"] for sample in rows.samples[:1]]
            if mistake := places.diagnose(points, system, reference, [x.crs for x in sources]):
                code, fix = next(item for item in _DIAGNOSES.items() if item[0].name == mistake[0])
                message += f"; {mistake[1]}, they would fit"
            code = OUTSIDE if result.nowhere else code
            found.append(code.found(message, fix=fix, where=where, samples=rows.samples))
    oddities = await odd
    for code, rows, fix in (
        (UNCUT, oddities.across_180, "cut them at 180°, or store them in a projected CRS"),
        (BAD_HEIGHT, oddities.heights, "drop or fill the heights"),
    ):
        if rows:
            message = (
                f"in {plural(rows.count, 'feature')} of {address}, {rows.samples[0]['reason']}"
            )
            found.append(code.found(message, fix=fix, where=where, samples=rows.samples))
    return most_urgent(found)


def _area_of_use(system: Any) -> "ExpectedArea":
    from oms_checks.datasets.location import crs, places

    code = None if system.area_of_use else crs.code(system)
    area = system.area_of_use or (crs.from_text(code)[0].area_of_use if code else None)
    west, south, east, north = area.bounds if area else (-180, -90, 180, 90)
    box = (west, south, east + 360 * (east < west), north)
    return places.ExpectedArea(
        f"the area of {crs.label(system)}", (box,), _BEYOND_ITS_AREA_KM, _BEYOND_ITS_AREA_KM
    )


async def _around_sources(
    project: Project, output: Address, sources: list[Address]
) -> "ExpectedArea | None":
    from oms_checks.datasets.location import places
    from oms_checks.datasets.measures import CENSUS

    upstream = sources_of_outputs(project.document).get(output.key, [])
    feeding = [source for source in sources if source.key in upstream]
    boxes = []
    for source, pending in [(x, project.scanner.measure(x.layer, CENSUS)) for x in feeding]:
        with suppress(OmsError):  # reported by the source's own checks
            extent = (await pending).extent.box
            if box := extent and places.lonlat_box(extent, source.crs):
                boxes.append(box)
    if not boxes:
        return None
    declared = [node.distance.metres() / 1000 for node in graph_of(project) if node.distance]
    size, reach = max(map(places.size_km, boxes)), 2 * max(declared, default=0)
    stray = max(100, size, reach)
    whole = max(5, size / 2, reach) if len(boxes) == len(upstream) else stray
    return places.ExpectedArea("its sources", tuple(boxes), whole, stray)


WRONG_BOX = Code.warning("bbox_metadata_mismatch", "Features lie outside the stated box.")
WRONG_TYPE = Code.warning("geometry_type_mismatch", "A feature is not of a stated type.")


def _stated_families(project: Project, address: Address) -> Iterator[tuple[str, set[int]]]:
    """Who says which kinds of geometry a layer holds, and which they are."""
    output, maps = project.document.outputs[address.key], project.document.presentation.map.layers
    shown = [x.geometry for x in maps if address.key in outputs_shown_as(project, x.source or "")]
    own = [output.extra(name) for name in ("geometry", "geometry_type") if output.extra(name)]
    for who, words in (
        ("the file's header", address.layer.geometry.types),
        ("the manifest", (own or shown) if address.alone else ()),
    ):
        found = [
            next((n for n, f in enumerate(GEOMETRY_FAMILIES) if f in str(word).lower()), -1)
            for word in words
        ]
        if found and -1 not in found:
            yield who, set(found)


def _has_header_claims(project: Project) -> Iterator[Target]:
    for target in each_output_layer(project):
        address = PlacedArgs(**target.args).resolve(project)
        has_claims = address.layer.geometry.box or any(_stated_families(project, address))
        if has_claims and not address.is_raster:
            yield target


@check(
    "geodata.header_matches_data",
    applies=_has_header_claims,
    planned="each output layer whose header makes claims",
    codes=[WRONG_TYPE, WRONG_BOX, EMPTY],
)
async def header_matches_data(project: Project, args: PlacedArgs) -> Outcome:
    """The features match the bounding box and the geometry types that are stated for them.

    Why: a reader that filters by the box, or trusts the type, silently loses features.
    """
    from oms_checks.datasets.measures import CENSUS, Offenders

    address, where = args.resolve(project), args.where
    census = await project.scanner.measure(address.layer, CENSUS)
    if not (box := census.extent.box):
        return EMPTY.found(f"{address} has no coordinates", fix=None, where=where)
    for who, families in _stated_families(project, address):
        strangers = (rows for n, rows in enumerate(census.families) if n not in families)
        if other := sum(strangers, Offenders()):
            kinds = listing(f"{GEOMETRY_FAMILIES[number]}s" for number in sorted(families))
            message = (
                f"{who} says that {address} holds {kinds}, but "
                f"{other.count:,} of {census.rows:,} features are not"
            )
            fix = "drop or convert those rows; an overlay often leaves such slivers"
            return WRONG_TYPE.found(message, fix=fix, where=where, samples=other.samples)
    stated = address.layer.geometry.box
    if stated and not address.layer.geometry.spherical:
        room = 1e-6 * max(1, *map(abs, box))  # some writers keep the box as 32-bit floats
        axes = (1,) if stated[0] > stated[2] else (0, 1)  # across 180°, x says nothing
        if any(box[n] < stated[n] - room or box[n + 2] > stated[n + 2] + room for n in axes):
            said, real = (listing(f"{value:.9g}" for value in item) for item in (stated, box))
            message = f"the header of {address} states the box {said}, but the features span {real}"
            return WRONG_BOX.found(
                message, fix="write the file again, so that its header is recomputed", where=where
            )
    return passed(f"the features of {address} fit what is stated of their box and type")
