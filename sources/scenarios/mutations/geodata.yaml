schema: oms-scenario/v1
about: Geometry, position and the CRS of the analysis.
project: {format: parquet}
mutations:
  - id: measured-in-web-mercator
    steps: [{edit: {processing.analysis_crs: "EPSG:3857"}}]
    expect: {check: geodata.crs_not_used_for_metrics, code: forbidden_analysis_crs}
    also: [geodata.crs_distortion_small]
  - id: degrees-behind-vague-steps
    given: [{edit: {processing.steps.1.operation: size, processing.steps.4.operation: select}}]
    steps: [{edit: {processing.analysis_crs: "EPSG:4326"}}]
    expect: {check: geodata.analysis_crs_is_metric, code: analysis_crs_not_metric}
  - id: measured-in-world-mercator
    steps: [{edit: {processing.analysis_crs: "EPSG:3395"}}]
    expect: {check: geodata.crs_distortion_small, code: crs_distortion_excessive}
  - id: metres-in-a-crs-of-feet
    project: ../../projects/mesa-schools
    given: # so that no output shows the buffer
      - edit:
          processing.steps.5.operation: custom
          processing.steps.7.operation: custom
          processing.steps.8.operation: custom
    steps: [{edit: {processing.steps.4.crs: "EPSG:2223"}}]
    expect: {check: geodata.crs_unit_matches, code: crs_unit_differs}
  - id: analysis-on-a-far-datum
    project: {format: geojson, crs: "EPSG:25832", stored_crs: "EPSG:4326", key: flur_nr, label: Größe}
    steps: [{edit: {processing.analysis_crs: +proj=utm +zone=32 +ellps=bessel}}]
    expect: {check: geodata.datum_shift_known, code: ballpark_datum_shift}
  - id: another-crs-than-declared
    steps: [{edit: {outputs.result.format: "GeoParquet (EPSG:3035)"}}]
    expect: {check: geodata.dataset_crs_is, code: dataset_crs_mismatch}
  - id: bow-tie
    project: {format: parquet, crs: "EPSG:2193", key: par_id, label: Zoning, geometry: geom}
    steps: [{tamper: outputs.result, defect: twist}, rehash]
    expect: {check: geodata.geometry_all_valid, code: invalid_geometry}
    also: [validation.claim_recomputes, differential.carried_values]
  - id: outside-the-study-area
    given: [{edit: {project.aoi: {bbox: [24, 58, 26, 59], crs: "EPSG:4326"}}}]
    steps: [{edit: {project.aoi.bbox: [27, 57.5, 27.1, 57.6]}}]
    expect: {check: geodata.layer_extent_within_aoi, code: extent_outside_aoi}
  - id: axes-swapped
    project: {format: geojson, crs: "EPSG:25832", stored_crs: "EPSG:4326", key: flur_nr, label: Größe}
    steps: [{tamper: outputs.roads_shown, defect: swap_axes}, rehash]
    expect: {check: geodata.coordinates_plausible, code: axis_swap_suspected}
    also: [differential.carried_values]
  - id: lines-shown-as-points
    given: [{edit: {presentation.map.layers.1.geometry: line}}]
    steps: [{edit: {presentation.map.layers.1.geometry: point}}]
    expect: {check: geodata.header_matches_data, code: geometry_type_mismatch}
