"""A QGIS project will open on another machine, styled and in the right place."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import PurePosixPath

from oms_checks.checks.registry import Applies, Args, Target, check, when
from oms_checks.core.errors import CrsUnresolved, OmsError, UnsupportedFormat
from oms_checks.core.findings import Code, Outcome, Problem, passed
from oms_checks.core.paths import is_absolute
from oms_checks.core.text import listing, plural
from oms_checks.datasets.formats import Format
from oms_checks.manifest.processing import Output
from oms_checks.project.folder import Project
from oms_checks.views.qgis import NoQgsDocument, NotAZip, QgisLayer, QgisProject, read_qgis
from oms_checks.views.qgis_runtime import load_in_qgis

DEFAULT = "project.qgz"
ERRORS: dict[type[OmsError], Code] = {
    NotAZip: Code.failure("not_a_zip", "The .qgz is not a zip archive."),
    NoQgsDocument: Code.failure("no_qgs_document", "It holds no usable .qgs document."),
}
file_check = partial(check, planned="each QGIS project", manifest=False, errors=ERRORS)
_PORTABLE = (".gpkg", ".geojson", ".json", ".fgb", ".shp", ".tif", ".tiff")

NO_LAYERS = Code.failure("no_layers", "The QGIS project has no layers.")


class QgisArgs(Args):
    path: str = DEFAULT


def each_qgis_project(name: str, condition: Callable[[Project], object] = bool) -> Applies:
    """For `project.qgz` if it exists; or, where `delivery` is declared, for its QGIS targets."""

    def applies(project: Project) -> Iterator[Target]:
        delivery = project.document.delivery
        if not condition(project):
            return
        if delivery is None and project.is_file(DEFAULT):
            yield Target()
        for index, target in enumerate(delivery.targets if delivery else ()):
            path = project.document.outputs.get(target.output or "", Output()).path
            if target.kind == "qgis" and path:
                key, about = ("delivery", "targets", index), ("outputs", str(target.output))
                yield Target({"path": path}, key, about, f"delivery.{target.id}.{name}")

    return applies


def no_layers(qgis: QgisProject) -> Outcome:
    message = f"{qgis.name} has no layers"
    return NO_LAYERS.found(message, fix="add the outputs to it", where=[qgis.place])


def _about(qgis: QgisProject, layer: QgisLayer, text: str) -> Problem:
    return Problem(f"layer {layer.name} {text}", qgis.place)


NO_PROJECT = Code.warning("qgis_project_missing", "A map project has no project.qgz.")


@check(
    "qgis.project_present",
    applies=when(
        lambda p: p.document.presentation.primary_view == "map" and not p.document.delivery,
        "presentation",
        "primary_view",
    ),
    planned="the primary view is a map, without `delivery`",
    codes=[NO_PROJECT],
)
def project_present(project: Project, args: QgisArgs) -> Outcome:
    """A project whose primary view is a map delivers it as `project.qgz`."""
    if project.is_file(args.path):
        return passed(f"{args.path} exists")
    fix = "save a QGIS project of that name, or choose another primary view"
    return NO_PROJECT.found(f"the primary view is a map, but there is no {args.path}", fix=fix)


BROKEN = Code.failure("broken_datasource", "A layer's file will not be found.")


@file_check(
    "qgis.static_valid", applies=each_qgis_project("qgis.static_valid"), codes=[NO_LAYERS, BROKEN]
)
def static_valid(project: Project, args: QgisArgs) -> Outcome:
    """Each local layer has a relative path to an existing file, and names a layer that it has."""
    if not (qgis := read_qgis(project, args.path)).layers:
        return no_layers(qgis)
    local = [layer for layer in qgis.layers if layer.path is not None]
    if problems := [_about(qgis, x, fault) for x in local if (fault := _path_fault(project, x))]:
        return BROKEN.listing(problems, fix="use relative paths, with |layername= for a GeoPackage")
    return passed(f"{plural(len(local), 'local datasource')} found, of {len(qgis.layers)} layers")


def _path_fault(project: Project, layer: QgisLayer) -> str | None:
    path = layer.path or ""
    if is_absolute(path):
        return f"has the absolute path {path}"
    if not project.exists(path):
        return f"needs {path!r}, which is not in the project"
    if path.lower().endswith(".gpkg") and layer.is_vector and not layer.sublayer:
        return f"does not say which layer of {path} it shows"
    with suppress(OmsError):  # a file that we cannot read has checks of its own
        dataset = project.dataset(path) if layer.sublayer else None
        if layer.sublayer and dataset and dataset.format is Format.GEOPACKAGE:
            names = [item.name.casefold() for item in dataset.layers]
            if layer.sublayer.casefold() not in names:
                return f"needs the layer {layer.sublayer!r}, which {path} lacks"
    return None


NOT_PORTABLE = Code.warning("datasource_format_not_portable", "Some QGIS builds lack it.")


@file_check(
    "qgis.datasources_portable",
    applies=each_qgis_project("qgis.datasources_portable"),
    codes=[NOT_PORTABLE],
)
def datasources_portable(project: Project, args: QgisArgs) -> Outcome:
    """Local layers use formats that every QGIS build reads. Many builds cannot read Parquet."""
    qgis = read_qgis(project, args.path)
    problems = [
        _about(qgis, layer, f"reads {layer.path}")
        for layer in qgis.layers
        if layer.path and PurePosixPath(layer.path).suffix.lower() not in _PORTABLE
    ]
    if problems:
        return NOT_PORTABLE.listing(problems, fix="point these layers at GeoPackage copies")
    return passed("no local layer uses a format that some QGIS builds lack")


NO_STYLE = Code.failure("missing_layer_style", "A vector layer has no renderer.")


@file_check(
    "qgis.styles_declared",
    applies=each_qgis_project("qgis.styles_declared"),
    codes=[NO_LAYERS, NO_STYLE],
)
def styles_declared(project: Project, args: QgisArgs) -> Outcome:
    """Each vector layer has a renderer, so it is not drawn in a random colour."""
    if not (qgis := read_qgis(project, args.path)).layers:
        return no_layers(qgis)
    drawn = [layer for layer in qgis.layers if layer.is_vector and layer.is_spatial]
    if problems := [_about(qgis, x, "has no style") for x in drawn if not x.has_renderer]:
        return NO_STYLE.listing(problems, fix="style these layers, and save the project")
    return passed(f"{plural(len(drawn), 'vector layer')} with a style")


NO_GROUP = Code.failure("layer_group_missing_from_qgis", "A declared group is not there.")


@check(
    "qgis.groups_match_manifest",
    applies=each_qgis_project(
        "qgis.groups_match_manifest", lambda project: project.document.presentation.map.layer_groups
    ),
    planned="each QGIS project, if groups are declared",
    codes=[NO_GROUP],
    errors=ERRORS,
)
def groups_match_manifest(project: Project, args: QgisArgs) -> Outcome:
    """Each layer group of the manifest is in the QGIS layer tree, by its id or its title."""
    qgis, groups = read_qgis(project, args.path), project.document.presentation.map.layer_groups
    present = set(map(_plain, qgis.groups)) - {""}
    if absent := [g.id or g.title for g in groups if not present & {_plain(g.id), _plain(g.title)}]:
        message = f"{qgis.name} has no group {listing(absent)}"
        return NO_GROUP.found(message, fix="add or rename the groups", where=[qgis.place])
    return passed(f"{plural(len(groups), 'declared group')} found in the layer tree")


def _plain(name: str | None) -> str:
    return re.sub(r"[\s_-]+", " ", name or "").strip().casefold()


NO_CRS = Code.failure("layer_crs_undeclared", "A layer has no CRS.")
HALF_CRS = Code.failure("layer_crs_incomplete", "A layer's CRS has no definition.")
NO_REPROJECTION = Code.failure("project_reprojection_disabled", "Layers are not reprojected.")


@file_check(
    "qgis.every_layer_declares_crs",
    applies=each_qgis_project("qgis.every_layer_declares_crs"),
    codes=[NO_LAYERS, NO_CRS, HALF_CRS, NO_REPROJECTION],
)
def every_layer_declares_crs(project: Project, args: QgisArgs) -> Outcome:
    """Each layer has a CRS code and its definition, and the project reprojects its layers."""
    if not (qgis := read_qgis(project, args.path)).layers:
        return no_layers(qgis)
    layers, fix = [item for item in qgis.layers if item.is_spatial], "set it in QGIS, and save"
    if bare := [layer for layer in layers if not layer.crs("authid")]:
        return NO_CRS.listing([_about(qgis, layer, "has no CRS code") for layer in bare], fix=fix)
    if half := [layer for layer in layers if not (layer.crs("wkt") or layer.crs("proj4"))]:
        return HALF_CRS.listing(
            [_about(qgis, layer, "has no WKT or PROJ text") for layer in half], fix=fix
        )
    if not qgis.reprojects:
        return NO_REPROJECTION.found("ProjectionsEnabled is not 1", fix=fix, where=[qgis.place])
    return passed(f"{plural(len(layers), 'layer')} with a complete CRS, and reprojection is on")


OTHER_CRS = Code.failure("layer_crs_mismatch", "A layer's CRS is not that of its data.")
NOTHING_TO_COMPARE = Code.untested("no_comparable_layers", "No layer can be compared.")


@file_check(
    "qgis.layer_crs_matches_data",
    applies=each_qgis_project("qgis.layer_crs_matches_data"),
    codes=[OTHER_CRS, NOTHING_TO_COMPARE],
)
def layer_crs_matches_data(project: Project, args: QgisArgs) -> Outcome:
    """Each local layer declares the CRS that its file has.

    Why: QGIS believes the project over the file, and draws the layer in the wrong place.

    Limits: for a format that we do not read, such as GeoTIFF, QGIS is asked. Without it, the
    layer is named as not compared.
    """
    qgis = read_qgis(project, args.path)
    problems, skipped = [], []
    for layer in qgis.layers:
        try:
            if fault := _crs_fault(project, args.path, layer):
                problems.append(_about(qgis, layer, fault))
        except OmsError:
            skipped.append(layer.name)
    rest = f"; not compared: {listing(skipped)}" if skipped else ""
    if problems:
        return OTHER_CRS.listing(
            problems, fix="set each layer's CRS to its file's", skipped=skipped
        )
    if not (compared := len(qgis.layers) - len(skipped)):
        fix = "deliver vector layers as local files that have a CRS"
        message = f"no layer could be compared with its data{rest}"
        return NOTHING_TO_COMPARE.found(message, fix=fix, where=[qgis.place], skipped=skipped)
    return passed(f"{plural(compared, 'layer')} in the CRS of the data{rest}", skipped=skipped)


def _data_crs(project: Project, name: str, layer: QgisLayer) -> object:
    try:
        stored = project.dataset(layer.path or "").vector_layers
    except UnsupportedFormat:
        loaded = load_in_qgis(project, name, allow_remote=False).layers
        return next((item.data_crs for item in loaded if item.layer.id == layer.id), None)
    wanted = (layer.sublayer or stored[0].name).casefold()
    chosen = [item for item in stored if item.name.casefold() == wanted or len(stored) == 1]
    return chosen[0].geometry.crs if chosen else None


def _crs_fault(project: Project, name: str, layer: QgisLayer) -> str | None:
    """Raises if either side's CRS cannot be had."""
    from oms_checks.datasets.location import crs

    actual = crs.from_file(_data_crs(project, name, layer))
    if actual is None:
        raise CrsUnresolved("the data has no CRS")
    code = layer.crs("authid")
    declared = crs.from_text(layer.crs("wkt") if not code or code.startswith("USER:") else code)[0]
    if crs.equivalent(actual, declared):
        return None
    return f"is declared as {crs.label(declared)}, but its data is in {crs.label(actual)}"
