"""Open a QGIS project in real QGIS, in a subprocess, and on a copy: QGIS writes to what it opens.

Unless remote content is allowed, the copy holds only layers of the project's own files, and tile
layers, which load without a request and are not drawn.
"""

import json
import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from xml.etree.ElementTree import tostring

from oms_checks.core import progress
from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Json
from oms_checks.core.paths import normalise
from oms_checks.core.scratch import held_folder
from oms_checks.execution import process
from oms_checks.project.folder import Project
from oms_checks.views import pictures, qgis_script
from oms_checks.views.qgis import QgisLayer, QgisProject, read_qgis

TIMEOUT_S = 300
_SETTINGS = {"QT_QPA_PLATFORM": "offscreen", "PROJ_NETWORK": "OFF", "GDAL_PAM_ENABLED": "YES"}
_OFFLINE = {
    "GDAL_SKIP": "VRT OGR_VRT WMS WMTS WCS WFS OAPIF OGCAPI HTTP STACIT STACTA GTI",
    "CPL_VSIL_CURL_ALLOWED_FILENAME": "none",
}


class QgisUnavailable(OmsError):
    fix = "install it (`sudo apt install python3-qgis`), or name its Python in OMS_QGIS_PYTHON"


class QgisTimeout(OmsError):
    fix = "open the project in QGIS to see which layer is slow"


class LoadFailed(OmsError):
    fix = "open the project in QGIS, mend it and save it"


@dataclass(frozen=True)
class Loaded:
    layer: QgisLayer
    valid: bool = False
    crs: str | None = None
    geometry_type: int | None = None
    data_crs: str | None = None  # what its file says, as WKT
    under_tiles: bool = False  # then tiles that were not drawn may hide it
    untried: str | None = None  # why this machine says nothing about it
    change: float | None = None  # the share of the map's pixels that it accounts for


@dataclass(frozen=True)
class LoadedProject:
    document: QgisProject
    layers: list[Loaded]
    picture: bytes | None = field(repr=False)  # None if drawing failed


def load_in_qgis(project: Project, name: str, allow_remote: bool) -> LoadedProject:
    """QGIS is started once for all checks, also when it fails."""
    known: dict[tuple[str, bool], LoadedProject | OmsError] = project.memory(load_in_qgis)
    if (name, allow_remote) not in known:
        try:
            with held_folder("qgis") as folder:
                known[name, allow_remote] = _open(project, name, allow_remote, folder)
        except OmsError as error:
            known[name, allow_remote] = error
    if isinstance(found := known[name, allow_remote], OmsError):
        raise found
    return found


def _open(project: Project, name: str, allow_remote: bool, folder: Path) -> LoadedProject:
    document = read_qgis(project, name)
    layers = document.layers
    untried = [_untried(project, layer, allow_remote) for layer in layers]
    kept = [layer for layer, reason in zip(layers, untried, strict=True) if not reason]
    request = {
        "project": str(_copy(project, document, kept, folder / "copy")),
        "allow_remote": allow_remote,
        "undrawn": [layer.id for layer in kept if layer.is_tiles and not allow_remote],
        "local": [layer.id for layer in kept if layer.path],
    }
    answer = _ask(project, name, request, folder)
    drawn, found = answer.get("pictures", {}), []
    for layer, reason in zip(layers, untried, strict=True):
        facts = answer["layers"].get(layer.id, {})
        is_parquet = str(layer.path).lower().endswith("parquet") and project.is_file(layer.path)
        if is_parquet and not (reason or answer["reads_parquet"]):
            reason = "this build of QGIS does not read Parquet"
        pairs = drawn.get("layers", {}).get(layer.id, [])
        changes = (pictures.change(*((folder / x).read_bytes() for x in pair)) for pair in pairs)
        found.append(Loaded(layer, **facts, untried=reason, change=max(changes, default=None)))
    return LoadedProject(document, found, (folder / drawn["map"]).read_bytes() if drawn else None)


def _untried(project: Project, layer: QgisLayer, allow_remote: bool) -> str | None:
    if layer.path is not None and not project.is_safe(layer.path or "."):
        return "its file is outside the project"
    if layer.element.get("embedded") == "1":
        return "it is embedded from another project"
    is_virtual = str(layer.path).lower().endswith((".vrt", ".xml"))
    is_local = layer.provider == "memory" or (layer.path is not None and not is_virtual)
    if is_local or layer.is_tiles or allow_remote:
        return None
    return "it may reach a service, which needs --allow-remote"


def _copy(project: Project, document: QgisProject, kept: list[QgisLayer], root: Path) -> Path:
    for path in {layer.path for layer in kept if layer.path}:
        start = str(PurePosixPath(path).with_suffix("")) if PurePosixPath(path).name else path
        beside = project.files(str(PurePosixPath(path).parent))
        for name in (n for n in beside if n.startswith((f"{start}.", f"{path}/")) or n == path):
            if project.is_file(name):
                (root / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(project.file(name), root / name)
    wanted, tree = {layer.element for layer in kept}, document.root
    for parent in list(tree.iter()):
        for child in list(parent):
            key = child.get("key", child.get("name"))
            is_embedded = child.get("embedded") == "1" or key == "embedded"
            if is_embedded or (child.tag == "maplayer" and child not in wanted):
                parent.remove(child)
    target = root / PurePosixPath(normalise(document.name)).with_suffix(".copy.qgs")
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(tostring(tree, "utf-8"))
    return target


def _ask(project: Project, name: str, request: Json, folder: Path) -> Json:
    if not (python := shutil.which(os.environ.get("OMS_QGIS_PYTHON") or "/usr/bin/python3")):
        raise QgisUnavailable("there is no Python for PyQGIS")
    progress.tell(f"opening {name} in QGIS")
    (folder / "request.json").write_text(json.dumps(request))
    environment = {**os.environ, **_SETTINGS, **({} if request["allow_remote"] else _OFFLINE)}
    command = [os.path.abspath(python), "-c", Path(qgis_script.__file__).read_text("utf-8")]  # noqa: PTH100
    done = process.run(command, folder, environment, TIMEOUT_S, project.redactor)
    if done.returncode == qgis_script.NO_PYQGIS:
        raise QgisUnavailable("PyQGIS is not installed")
    if done.returncode is None:
        raise QgisTimeout(f"QGIS did not finish with {name} within {TIMEOUT_S} s")
    if not (folder / "answer.json").exists():  # which need not be the project's fault
        said = done.stderr.strip()[-200:]
        raise QgisUnavailable(f"QGIS ended with code {done.returncode}: {said}")
    answer: Json = json.loads((folder / "answer.json").read_bytes())
    if answer["error"]:
        said = answer["error"].replace(request["project"], name)
        raise LoadFailed(f"QGIS cannot load {name}: {said}")
    return answer
