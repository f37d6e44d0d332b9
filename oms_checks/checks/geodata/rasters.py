"""Each raster is whole, placed and plausible, whatever is declared about it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from oms_checks.checks.geodata.crs import NO_CRS
from oms_checks.checks.registry import Target, check
from oms_checks.checks.shared import LayerArgs, PathArgs, layer_target
from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Code, Outcome, most_urgent, passed
from oms_checks.core.text import listing, plural
from oms_checks.project import addresses
from oms_checks.project.addresses import Address
from oms_checks.project.folder import Project
from oms_checks.project.lineage import sources_of_outputs
from oms_checks.project.outputs import OutputKind, outputs_of_kind
from oms_checks.steps.graph import graph_of
from oms_checks.steps.operations.rasters import RasterCalculate, Reclassify, Warp
from oms_checks.steps.operations.surfaces import Focal, Terrain
from oms_checks.steps.products import product_at

if TYPE_CHECKING:
    from oms_checks.datasets.rasters.reading import Band, Raster

NO_DATA = Code.warning("raster_all_nodata", "No cell of a band has data.")
FILL = Code.warning("nodata_undeclared", "A fill value is not declared as nodata.")
CLIPPED = Code.warning("values_clipped", "Values pile up at the limit of their type.")
CONTRADICTED = Code.warning("sidecar_contradicts", "A sidecar contradicts its file.")
UNPLACED = Code.warning("raster_unplaced", "A source has no CRS or no transform.")
NEW_CLASSES = Code.warning("classes_not_in_source", "It blends its source's classes.")
SHIFTED = Code.warning("grid_shifted", "It has its source's grid, in another place.")
FLIPPED = Code.warning("grid_flipped", "It is a mirror image of its source.")


class RasterArgs(PathArgs):
    source: str | None = None


def each_raster(project: Project) -> Iterator[Target]:
    for key in project.document.sources:
        if path := addresses.raster_file(project, key):
            yield Target({"path": path, "source": key}, ("sources", key))
    for key, output in outputs_of_kind(project, OutputKind.RASTER).items():
        yield Target({"path": output.path}, ("outputs", key))


@check(
    "geodata.raster_sound",
    applies=each_raster,
    planned="each raster that is a source or an output",
    codes=[NO_CRS, UNPLACED, NO_DATA, FILL, CLIPPED, CONTRADICTED],
)
def raster_sound(project: Project, args: RasterArgs) -> Outcome:
    """A raster can be read to its end, has a CRS, has data, and declares its nodata value.

    Why: a fill value such as -9999 that is not declared is summed like any other, and a value that
    its type cannot hold is silently clipped.

    Limits: we notice only common fill values that lie far from all other values. For a source, a
    step's `nodata` or its `schema.nodata` may declare it. Clipping is looked for only in outputs.
    """
    from oms_checks.datasets.rasters.reading import contradictions

    layers, where = project.rasters(args.path).layers, args.where
    chosen = addresses.source_rasters(project, args.source) if args.source else []
    found, cells = [], 0
    for raster in filter(None, (x.raster for x in [x.layer for x in chosen] or layers)):
        cells += raster.grid.whole.size
        declared = chosen[0].declared_crs if chosen else None
        if not (raster.is_placed and (raster.grid.system or declared)):
            message = f"{args.path} has no {'CRS' if raster.is_placed else 'place on any map'}"
            fix = "write it with its CRS and its transform"
            if args.source and raster.is_placed:
                fix = "give its `schema.crs`"
            found.append((UNPLACED if args.source else NO_CRS).found(message, fix=fix, where=where))
        if said := list(contradictions(raster)):
            fix = "remove the sidecar, or write the raster again with what is right"
            message = f"{listing(said)} than {args.path} itself has"
            found.append(CONTRADICTED.found(message, fix=fix, where=where))
        found += [x for band in raster.bands for x in _faults(project, args, raster, band)]
    return most_urgent(
        [passed(f"{args.path} has {plural(cells, 'cell')}, placed and sound"), *found]
    )


def _declared_fills(project: Project, source: str | None) -> list[object]:
    if source is None:
        return []
    steps = (node for node in graph_of(project) if source in node.step.reads)
    stated = [
        getattr(item, name, None)
        for node in steps
        for item in node.operations
        for name in ("nodata", "source_nodata")
    ]
    return [*stated, project.document.sources[source].described("nodata")]


def _faults(
    project: Project, args: RasterArgs, raster: "Raster", band: "Band"
) -> Iterator[Outcome]:
    from oms_checks.datasets.rasters.census import census

    found, where = census(raster, band), args.where
    subject = args.path if len(raster.bands) == 1 else f"{band.name} of {args.path}"
    of_all = f"of the {found.count:,} values of {subject}"
    if not found.count:
        fix = "check its nodata value, and that its mask or window overlaps the data"
        yield NO_DATA.found(f"no cell of {subject} has data", fix=fix, where=where)
    for fill in (x for x in found.fills(band) if x not in _declared_fills(project, args.source)):
        message = f"{found.suspects[fill]:,} {of_all} are {fill:.10g}"
        fix = "write it with that as its nodata value"
        if args.source:
            fix = f"add `nodata: {fill:.10g}` to its `schema`"
        yield FILL.found(f"{message}, which is not its nodata value", fix=fix, where=where)
    if not (args.source or band.is_colour) and (piled := found.saturated(band)):
        sources = (addresses.source_raster(project, key) for key in project.document.sources)
        rasters = [x.layer.raster for x in sources if x and x.layer.raster]
        bands = [(x, own) for x in rasters for own in x.bands if own.type == band.type]
        if any(census(x, own).saturated(own) for x, own in bands):
            return  # it came so
        message = f"{piled[1]:,} {of_all} are {piled[0]:.10g}"
        fix = "write it in a wider type; or, if that value marks a gap, declare it as nodata"
        yield CLIPPED.found(f"{message}, the limit of {band.type}", fix=fix, where=where)


def _sources(project: Project, output: Address) -> list[Address]:
    keys = sources_of_outputs(project.document)[output.key]
    return [found for key in keys if (found := addresses.source_raster(project, key))]


def each_raster_with_sources(project: Project) -> Iterator[Target]:
    return (layer_target(x) for x in addresses.output_rasters(project) if _sources(project, x))


@check(
    "geodata.raster_fits_source",
    applies=each_raster_with_sources,
    planned="each raster output that comes from a raster",
    codes=[NEW_CLASSES, SHIFTED, FLIPPED],
)
def raster_fits_source(project: Project, args: LayerArgs) -> Outcome:
    """A raster is not a shifted or mirrored copy of its source, and does not blend its classes.

    Limits: a shift or a mirror image is seen only in a grid of the source's size. Classes are
    looked at if the source has at most 64 whole values, and no step computes new ones.
    """
    from oms_checks.datasets.rasters import likeness

    address = addresses.layer_at(addresses.output_rasters(project), args.path, args.layer)
    output, where = address.layer.raster, args.where
    sources = [(x.key, x.layer.raster) for x in _sources(project, address) if x.layer.raster]
    product = product_at(project, args.path, args.layer)
    nodes = product.nodes if product else []
    computes = any(x.does(RasterCalculate, Reclassify, Terrain, Focal) for x in nodes)
    computes |= any((warp := x.find(Warp)) and warp.method in ("average", "sum") for x in nodes)
    assert output
    is_on_a_grid = any(x.grid.place_of(output.grid) == x.grid.whole for _, x in sources)
    for key, source in sources:
        try:
            shift, mirror = likeness.shift(source, output), likeness.mirroring(source, output)
            blended = [] if computes else likeness.blended_classes(source, output)
        except OmsError:  # the rasters' own checks report it
            continue
        if mirror:
            message = f"{args.path} is {key} {mirror}"
            fix = "check the order of its rows, and its transform"
            return FLIPPED.found(message, fix=fix, where=where)
        if shift and not is_on_a_grid:
            moved = f"{shift[1]:.3g} cells across and {shift[0]:.3g} down"
            message = f"{args.path} has the grid of {key}, moved by {moved}"
            return SHIFTED.found(message, fix="write it with its source's transform", where=where)
        if blended:
            values = listing(f"{value:.7g}" for value in blended)
            message = f"{args.path} has values between the classes of {key}: {values}"
            return NEW_CLASSES.found(
                message, fix="resample classes by `nearest` or `mode`", where=where
            )
    return passed(
        f"{args.path} is not shifted, mirrored or blended against {listing(dict(sources))}"
    )
