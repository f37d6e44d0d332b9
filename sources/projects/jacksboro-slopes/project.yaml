schema: openmapstack-project/v1

project:
  id: jacksboro-slopes
  title: Slopes around the Jacksboro Fault, Tennessee
  question: How much of the land is gentle, moderate or steep?
  created_at: "2026-12-29T14:00:00Z"
  updated_at: "2026-12-29T14:51:20Z"
  status: validated
  aoi: {bbox: [-84.414, 36.446, -84.077, 36.733], crs: "EPSG:4326"}

interpretation:
  objective: Map the slope of each cell, put it in one of three classes, and add up their areas.
  assumptions:
    - id: cell-size
      statement: Slope is worked out on the source's own grid, with each row's true cell size.
      rationale: >-
        The grid is in degrees, and a cell is about 74 m wide and 92 m high. One scale for both
        axes would flatten every slope that faces east or west by a fifth.
    - id: classes
      statement: Gentle is under 5°, and steep is 15° or more.
      rationale: These are round figures for an example, and follow no standard.
    - id: datum
      statement: The coordinates are in WGS 84.
      rationale: The source states no CRS. Another datum would not change a slope.

sources:
  dem:
    role: authoritative_input
    provider: Matplotlib, from its sample data
    dataset: Elevations in metres, every 3 arc seconds
    source_url: https://github.com/matplotlib/matplotlib/tree/v3.11.2/lib/matplotlib/mpl-data/sample_data
    access:
      method: written as a GeoTIFF from jacksboro_fault_dem.npz of Matplotlib 3.11.2
      retrieved_at: 2026-12-29
      file: {name: dem.tif, format: GeoTIFF}
    version: {identifier: Matplotlib 3.11.2}
    pin:
      class: local_snapshot
      path: data/source/dem.tif
      sha256: sha256:dcfed584ce8a7b9dd6dda4f46e104d802947a2a6eaa9a2d27eba7aca5a2f6825
      captured_at: 2026-12-29
    selection: {filter: all cells}
    license:
      name: The Matplotlib licence
      url: https://github.com/matplotlib/matplotlib/blob/v3.11.2/LICENSE/LICENSE
    schema: {crs: "EPSG:4326", bands: [band_1]}
    rationale: It is a small elevation model with both ridges and valley floors.

overrides: []

processing:
  language: oms-steps/v1
  analysis_crs: EPSG:32616
  storage_crs: EPSG:4326
  steps:
    - {id: measure_slope, operation: slope, input: dem, method: horn, unit: degrees, output: slope}
    - id: classify_slope
      operation: reclassify
      input: slope
      breaks: [5, 15]
      closed: left
      labels: [1, 2, 3]
      output: classes
    - id: total_classes
      operation: tabulate
      input: classes
      class_field: slope_class
      count_field: cells
      area_field: area_km2
      output: totals

outputs:
  slope: {path: data/derived/slope.tif, format: "GeoTIFF (EPSG:4326)", generated_by: measure_slope}
  classes: {path: data/derived/classes.tif, format: "GeoTIFF (EPSG:4326)", generated_by: classify_slope}
  totals:
    path: data/derived/totals.csv
    format: CSV
    kind: table
    generated_by: total_classes
    table:
      key: slope_class
      columns:
        - {name: slope_class, type: integer, description: "1 is gentle (below 5°), 2 is moderate, and 3 is steep (15° or more)."}
        - {name: cells, type: integer}
        - {name: area_km2, type: number, unit: km2}

validation:
  required: [crs_known]
  domain_checks:
    - {name: classes_have_cells, expression: cells > 0}

warnings:
  - id: coarse-cells
    severity: medium
    issue: limited_resolution
    statement: Cells of this size smooth out short, steep banks, and the outermost have no slope.
    mitigation: Use the figures for the region, and not for a single site.

presentation:
  intent: report
  primary_view: report
  layout: {type: report}
  provenance_ui: {show_sources: true, show_assumptions: true}
  map:
    basemap:
      id: osm
      tiles: ["https://tile.openstreetmap.org/{z}/{x}/{y}.png"]
      attribution: © OpenStreetMap contributors
    layer_groups:
      - {id: analysis, title: Analysis}
    layers:
      - {source: classes, group: analysis, semantic_role: primary_result, geometry: raster}
      - {source: slope, group: analysis, semantic_role: secondary_result, geometry: raster}

runtime:
  implementation: {pipeline: pipeline.py}
  environment: {python: "3.11", rasterio: "1.4", pyproj: "3.7"}

runs:
  latest: # written by the pipeline
    id: run-20261229-145120
    started_at: "2026-12-29T14:51:20Z"
    completed_at: "2026-12-29T14:51:20Z"
    status: passed
    inputs_hash: sha256:6c9a3b73936ef15c3d6a5f756336cea8b48375e20484196e74fe7d00281d8e89
    outputs_hash: sha256:f9969dba98fd95e29dc33bdc3975abe3a82082a0861ad0fab1e845e07527464f
    validation_report:
      path: validation/latest-report.json
