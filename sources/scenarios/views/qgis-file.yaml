schema: oms-scenario/v1
about: What can be read from a QGIS project without QGIS.
project: {format: gpkg, crs: "EPSG:27700", key: TOID, geometry: shape}
given: [{write: project.qgz!project.qgs, from: project.qgs}]
verify: {skip: [qgis.runtime_load, qgis.layers_match_manifest, qgis.every_declared_layer_renders]}
mutations:
  - id: path-on-the-authors-disk
    steps: [{replace: ./data/derived/roads, with: "D:/gis/roads", file: &qgs project.qgz!project.qgs}]
    expect: {check: qgis.static_valid, code: broken_datasource}
  - id: layer-in-parquet
    given:
      - {replace: "# after writing", with: 'write(roads, run.root / "roads.parquet")'}
      - rerun
    steps: [{replace: data/derived/roads.gpkg|layername=roads, with: roads.parquet, file: *qgs}]
    expect: {check: qgis.datasources_portable, code: datasource_format_not_portable}
  - id: unstyled-layer
    steps: [{replace: ' symbollevels="0" type="singleSymbol"', with: "", file: *qgs}]
    expect: {check: qgis.styles_declared, code: missing_layer_style}
  - id: group-renamed
    steps: [{replace: The analysis, with: Other, file: *qgs}]
    expect: {check: qgis.groups_match_manifest, code: layer_group_missing_from_qgis}
  - id: reprojection-off
    steps: [{replace: ">1</Proj", with: ">0</Proj", file: *qgs}]
    expect: {check: qgis.every_layer_declares_crs, code: project_reprojection_disabled}
  - id: outdated-crs
    steps: [{replace: "</proj4><authid>EPSG:27700", with: "</proj4><authid>EPSG:4326", file: *qgs}]
    expect: {check: qgis.layer_crs_matches_data, code: layer_crs_mismatch}
