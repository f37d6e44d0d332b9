schema: oms-scenario/v1
about: In QGIS itself.
mode: visual
project: {format: gpkg, crs: "EPSG:27700", key: TOID, geometry: shape}
given:
  - {write: project.qgz!project.qgs, from: project.qgs}
  - edit: {presentation.map.layers.1.geometry: line}
contracts:
  - id: loads-and-draws
mutations:
  - id: layer-renamed-in-its-file
    steps: [{replace: layername=result, with: layername=renamed, file: &qgs project.qgz!project.qgs}]
    expect: {check: qgis.runtime_load, code: invalid_layers}
    also: [qgis.static_valid, qgis.layers_match_manifest, qgis.every_declared_layer_renders]
  - id: declared-layer-left-out
    steps: [{replace: roads.gpkg|layername=roads, with: result.gpkg|layername=result, file: *qgs}]
    expect: {check: qgis.layers_match_manifest, code: manifest_layer_mismatch}
    also: [qgis.every_declared_layer_renders]
  - id: id-too-short-for-qgis # it loads the layer under another id, so the layer tree loses it
    steps:
      - {replace: <id>roads_20260105, with: <id>roads, file: *qgs}
      - {replace: id="roads_20260105", with: id="roads", file: *qgs}
    expect: {check: qgis.every_declared_layer_renders, code: declared_layer_not_visible}
  - id: transparent-result
    steps: [{replace: type="fill" alpha="1", with: type="fill" alpha="0", file: *qgs}]
    expect: {check: qgis.every_declared_layer_renders, code: declared_layer_not_visible}
