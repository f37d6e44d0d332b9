"""Real QGIS loads the project, and draws the layers that the manifest declares."""

from oms_checks.checks.registry import Applies, check
from oms_checks.checks.shared import offline, write_picture
from oms_checks.checks.views.qgis import (
    ERRORS,
    NO_LAYERS,
    QgisArgs,
    each_qgis_project,
    no_layers,
)
from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Code, Outcome, Problem, passed
from oms_checks.core.paths import normalise
from oms_checks.core.text import listing, plural
from oms_checks.manifest.presentation import DeclaredMapLayer
from oms_checks.project.folder import Project
from oms_checks.project.outputs import outputs_shown_as
from oms_checks.views import pictures
from oms_checks.views.qgis_runtime import (
    Loaded,
    LoadedProject,
    LoadFailed,
    QgisTimeout,
    QgisUnavailable,
    load_in_qgis,
)

TOOL = "PyQGIS"
_FAMILIES = {"point": 0, "line": 1, "polygon": 2, "raster": None}  # as QGIS numbers them
_ERRORS: dict[type[OmsError], Code] = {
    **ERRORS,
    QgisUnavailable: Code.untested(
        "pyqgis_unavailable", "PyQGIS is not installed, or does not start."
    ),
    QgisTimeout: Code.untested("pyqgis_timeout", "QGIS did not finish in time."),
    LoadFailed: Code.failure("load_failed", "QGIS cannot load the project."),
}
UNTRIED = Code.untested(
    "layers_not_loaded", "A layer is remote, outside the project, or beyond this QGIS."
)
NO_RENDER = Code.failure("render_failed", "QGIS did not draw the map.")


class RuntimeArgs(QgisArgs):
    allow_remote: bool = False


def _each(name: str, *, with_layers: bool = False) -> Applies:
    targets = each_qgis_project(name, _declared if with_layers else bool)

    return lambda project: map(offline, targets(project))


def _declared(project: Project) -> list[DeclaredMapLayer]:
    return [layer for layer in project.document.presentation.map.layers if layer.is_file_backed]


def _untried(qgis: LoadedProject, layers: list[Loaded]) -> Outcome | None:
    problems = [
        Problem(f"layer {item.layer.name} was not loaded: {item.untried}", qgis.document.place)
        for item in layers
        if item.untried
    ]
    fix = "deliver it as a GeoPackage in the project"
    return UNTRIED.listing(problems, fix=fix) if problems else None


def _not_drawn(qgis: LoadedProject) -> Outcome:
    message = f"QGIS loaded {qgis.document.name}, but failed to draw it"
    return NO_RENDER.found(message, fix="open it in QGIS to see why", where=[qgis.document.place])


class LoadArgs(RuntimeArgs):
    render_png: str | None = None


INVALID = Code.failure("invalid_layers", "QGIS cannot open a layer's data.")
BLANK = Code.failure("blank_render", "The picture shows nothing.")
UNDECODABLE = Code.failure("render_undecodable", "What QGIS drew is not a picture.")


@check(
    "qgis.runtime_load",
    applies=_each("qgis.runtime_load"),
    planned="each QGIS project",
    codes=[NO_LAYERS, INVALID, UNTRIED, NO_RENDER, BLANK],
    errors={**_ERRORS, pictures.NotAPicture: UNDECODABLE},
    tool=TOOL,
    manifest=False,
)
def runtime_load(project: Project, args: LoadArgs) -> Outcome:
    """QGIS loads every layer. With `render_png` it also saves the map, which must not be blank.

    Limits: no server is contacted without `--allow-remote`; tile layers load, but are not drawn.
    """
    qgis = load_in_qgis(project, args.path, args.allow_remote)
    if not qgis.layers:
        return no_layers(qgis.document)
    if invalid := [item.layer.name for item in qgis.layers if not (item.valid or item.untried)]:
        problems = [
            Problem(f"QGIS cannot open layer {name}", qgis.document.place) for name in invalid
        ]
        return INVALID.listing(problems, fix="repair their data sources", invalid_layers=invalid)
    if args.render_png and qgis.picture:
        write_picture(project, args.render_png, qgis.picture)
    if gap := _untried(qgis, qgis.layers):
        return gap
    if args.render_png and not qgis.picture:
        return _not_drawn(qgis)
    if args.render_png and qgis.picture and pictures.ink(qgis.picture) < pictures.LEAST_INK:
        return BLANK.found(
            "the map is blank", fix="check its layers' styles and CRS", where=[qgis.document.place]
        )
    layers = [
        {
            "name": x.layer.name,
            "source": x.layer.path,
            "crs": x.crs,
            "geometry_type": x.geometry_type,
        }
        for x in qgis.layers
    ]
    return passed(
        f"QGIS loads {plural(len(layers), 'layer')}",
        layers=layers,
        layer_tree_groups=list(filter(None, qgis.document.groups)),
        rendered=bool(args.render_png),
    )


def _matches(project: Project, qgis: LoadedProject) -> list[tuple[DeclaredMapLayer, list[Loaded]]]:
    """Each declared layer, with the QGIS layers that show one of the files that it can mean."""
    document, found = project.document, []
    for declared in _declared(project):
        paths = [document.outputs[x].path for x in outputs_shown_as(project, declared.source or "")]
        paths += [o.geometry_file.path for o in document.overrides if o.layer == declared.source]
        paths += [s.local_path for key, s in document.sources.items() if key == declared.source]
        files = {normalise(path) for path in paths if path}
        found.append((declared, [item for item in qgis.layers if item.layer.path in files]))
    return found


MISMATCH = Code.failure(
    "manifest_layer_mismatch", "A declared layer is absent, broken or of another kind."
)
NONE_DECLARED = Code.untested(
    "no_layers_declared", "The manifest declares no layer that a file backs."
)


def _unless_matched(
    qgis: LoadedProject, matches: list[tuple[DeclaredMapLayer, list[Loaded]]]
) -> Outcome | None:
    if not matches:
        return NONE_DECLARED.found(
            "the map declares no layer", fix="list them under presentation.map.layers"
        )
    problems = [
        Problem(f"layer {declared.source} {fault}", qgis.document.place)
        for declared, loaded in matches
        if not any(item.untried for item in loaded) and (fault := _fault(declared, loaded))
    ]
    if problems:
        return MISMATCH.listing(problems, fix="make the QGIS project and the manifest agree")
    return _untried(qgis, [item for _, loaded in matches for item in loaded])


def _fault(declared: DeclaredMapLayer, loaded: list[Loaded]) -> str | None:
    if not loaded:
        return "is not in the QGIS project"
    if not (valid := [item for item in loaded if item.valid]):
        return "does not load"
    if not (placed := [item for item in valid if item.crs]):
        return "has no CRS"
    family = str(declared.geometry).lower()
    if family in _FAMILIES and all(item.geometry_type != _FAMILIES[family] for item in placed):
        return f"is not a {family} layer"
    return None


@check(
    "qgis.layers_match_manifest",
    applies=_each("qgis.layers_match_manifest", with_layers=True),
    planned="each QGIS project, if map layers are declared",
    codes=[MISMATCH, UNTRIED, NONE_DECLARED],
    errors=_ERRORS,
    tool=TOOL,
)
def layers_match_manifest(project: Project, args: RuntimeArgs) -> Outcome:
    """Each declared map layer loads in QGIS, with a CRS and the declared kind of geometry."""
    qgis = load_in_qgis(project, args.path, args.allow_remote)
    matches, layers = _matches(project, qgis), project.document.presentation.map.layers
    used = {item.layer.id for _, loaded in matches for item in loaded}
    return _unless_matched(qgis, matches) or passed(
        f"{plural(len(matches), 'declared layer')} found and loaded",
        matched=[declared.source for declared, _ in matches],
        undeclared_layers=[item.layer.name for item in qgis.layers if item.layer.id not in used],
        client_local_layers=[layer.source for layer in layers if not layer.is_file_backed],
    )


COVERED = Code.untested("layer_under_tiles", "Tiles that were not fetched may hide a layer.")
INVISIBLE = Code.failure("declared_layer_not_visible", "The map looks the same without a layer.")


@check(
    "qgis.every_declared_layer_renders",
    applies=_each("qgis.every_declared_layer_renders", with_layers=True),
    planned="each QGIS project, if map layers are declared",
    codes=[MISMATCH, UNTRIED, NONE_DECLARED, NO_RENDER, INVISIBLE, COVERED],
    errors=_ERRORS,
    tool=TOOL,
)
def every_declared_layer_renders(project: Project, args: RuntimeArgs) -> Outcome:
    """Each declared layer changes over 0.005% of the map's pixels.

    Limits: we draw the extent of all local layers, and also zoom in on each small layer. We switch
    on any layer that is off, or out of its range of scales.
    """
    qgis = load_in_qgis(project, args.path, args.allow_remote)
    if fault := _unless_matched(qgis, matches := _matches(project, qgis)):
        return fault
    if not qgis.picture:
        return _not_drawn(qgis)
    shares = {str(d.source): max(item.change or 0 for item in loaded) for d, loaded in matches}
    if unseen := [name for name, share in shares.items() if share <= pictures.LEAST_CHANGE]:
        place = qgis.document.place
        problems = [Problem(f"layer {name} leaves no mark on the map", place) for name in unseen]
        fix = "check its rows, style and CRS, and whether another layer covers it"
        return INVISIBLE.listing(problems, fix=fix, render_diff_fraction=shares)
    if covered := [str(d.source) for d, loaded in matches if all(x.under_tiles for x in loaded)]:
        fix = "move the tile layer below them, or see what it hides with --allow-remote"
        return COVERED.found(
            f"a tile layer lies over {listing(covered)}", fix=fix, where=[qgis.document.place]
        )
    return passed(
        f"QGIS draws {plural(len(shares), 'declared layer')}", render_diff_fraction=shares
    )
