schema: oms-scenario/v1
about: What the manifest says that a reader will see.
project: {format: parquet, crs: "EPSG:2193", key: par_id, label: Zoning, geometry: geom}
mutations:
  - id: layer-without-a-role
    steps: [{remove: [presentation.map.layers.1.semantic_role]}]
    expect: {check: presentation.layers_use_semantic_roles, code: semantic_role_missing}
  - id: slider-starts-elsewhere
    steps: [{edit: {presentation.controls.filters.0.canonical: 200}}]
    expect: {check: presentation.controls_match_pipeline, code: control_pipeline_drift}
  - id: edits-a-derived-layer
    given: [{edit: {presentation.editing.targets.a.source: parcels}}]
    steps: [{edit: {presentation.editing.targets.a.source: result}}]
    expect: {check: presentation.edit_targets_reference_real_sources, code: edit_target_unknown_source}
  - id: map-without-a-qgis-project
    steps: [{edit: {presentation.primary_view: map}}]
    expect: {check: qgis.project_present, code: qgis_project_missing}
