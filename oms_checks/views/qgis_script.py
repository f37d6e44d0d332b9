"""Load and draw a QGIS project. This runs under the Python that has PyQGIS, apart from our package.

It works in the current folder: it reads `request.json`, and writes `answer.json` and pictures.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

NO_PYQGIS = 3


def main() -> int:
    try:
        from osgeo import ogr
        from qgis import core
        from qgis.PyQt.QtCore import QUrl
    except ImportError:
        return NO_PYQGIS
    request = json.loads(Path("request.json").read_bytes())
    application = core.QgsApplication([], False, "profile")
    application.initQgis()
    if not request["allow_remote"]:  # a symbol or a label can name a URL too
        core.QgsNetworkAccessManager.setRequestPreprocessor(lambda sent: sent.setUrl(QUrl()))
    project = core.QgsProject.instance()
    stated: dict[str, str] = {}  # QGIS replaces an id of ten characters or fewer with its own
    project.readMapLayer.connect(
        lambda layer, entry: stated.update({layer.id(): entry.firstChildElement("id").text()})
    )
    project.read(request["project"])
    layers = project.mapLayers()
    answer = {
        "version": core.Qgis.QGIS_VERSION,
        "error": project.error() if not layers else "",
        "reads_parquet": bool(ogr.GetDriverByName("Parquet")),
        "layers": {stated.get(name, name): _facts(layer) for name, layer in layers.items()},
    }
    Path("answer.json").write_text(json.dumps(answer))  # before drawing, which can crash
    undrawn = request["undrawn"]
    drawn = {n: x for n, x in layers.items() if x.isValid() and x.isSpatial() and n not in undrawn}
    tree = project.layerTreeRoot()
    order = [layer.id() for layer in tree.layerOrder() if layer]
    tiles = (name for name in order if name in undrawn and tree.findLayer(name).isVisible())
    if hiding := [name for name in tiles if layers[name].opacity() == 1]:
        for name in order[order.index(hiding[0]) + 1 :]:
            answer["layers"][name]["under_tiles"] = True
    answer["pictures"] = _pictures(core, project, drawn, request["local"])
    Path("answer.json").write_text(json.dumps(answer))
    os._exit(0)  # QGIS often crashes as it shuts down


def _facts(layer: Any) -> dict[str, Any]:
    kind = layer.geometryType() if hasattr(layer, "geometryType") else None
    return {
        "valid": layer.isValid(),
        "crs": layer.crs().authid() or ("custom" if layer.crs().isValid() else None),
        "data_crs": layer.dataProvider().crs().toWkt() if layer.isValid() else None,
        "geometry_type": None if kind is None else int(getattr(kind, "value", kind)),
    }


def _pictures(core: Any, project: Any, drawn: dict[str, Any], local: list[str]) -> dict[str, Any]:
    """The map as it opens; and for each local layer, pairs with it and without it, far and near."""
    from qgis.PyQt.QtCore import QSize

    tree = project.layerTreeRoot()
    order = [layer.id() for layer in tree.layerOrder() if layer and layer.id() in drawn]
    visible = {name for name in order if tree.findLayer(name).isVisible()}
    settings, extent = core.QgsMapSettings(), core.QgsRectangle()
    systems = [project.crs(), *(drawn[name].crs() for name in order)]
    settings.setDestinationCrs(next((crs for crs in systems if crs.isValid()), project.crs()))
    settings.setTransformContext(project.transformContext())
    settings.setOutputSize(QSize(1200, 900))
    own = [name for name in order if name in local]
    boxes = {n: settings.layerExtentToOutputExtent(drawn[n], drawn[n].extent()) for n in own}
    extent.setMinimal() if hasattr(extent, "setMinimal") else extent.setNull()
    for box in (box for box in boxes.values() if not box.isNull()):
        extent.combineExtentWith(box)
    files: dict[tuple[str, frozenset[str]], str] = {}

    def draw(box: Any, names: set[str]) -> str:
        if (key := (box.toString(), frozenset(names))) not in files:
            settings.setExtent(box.buffered(max(box.width(), box.height()) / 20 or 1))
            settings.setLayers([drawn[name] for name in order if name in names])
            job = core.QgsMapRendererSequentialJob(settings)
            job.start()
            job.waitForFinished()
            files[key] = f"{len(files)}.png"
            job.renderedImage().save(files[key])
        return files[key]

    whole, pairs = draw(extent, visible), {}
    for name, box in boxes.items():
        if drawn[name].hasScaleBasedVisibility():
            drawn[name].setScaleBasedVisibility(False)
            # The pictures so far are outdated, so they get keys that nothing asks for.
            files = {(str(n), frozenset()): file for n, file in enumerate(files.values())}
        is_small = not box.isNull() and max(box.width(), box.height()) < extent.width() / 4
        views = [extent, box] if is_small else [extent]
        pairs[name] = [[draw(x, visible | {name}), draw(x, visible - {name})] for x in views]
    return {"map": whole, "layers": pairs}


if __name__ == "__main__":
    sys.exit(main())
