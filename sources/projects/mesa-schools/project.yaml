schema: openmapstack-project/v1

project:
  id: mesa-schools
  title: Streets and crimes near schools in Mesa, Arizona
  question: How much street and how many recorded crimes lie within 300 m of each school?
  created_at: "2026-12-25T09:00:00Z"
  updated_at: "2026-12-25T09:00:54Z"
  status: validated
  aoi: {bbox: [-111.845, 33.404, -111.818, 33.426], crs: "EPSG:4326"}

interpretation:
  objective: For each school, and for all together, measure the street and count the crimes nearby.
  assumptions:
    - id: near
      statement: Near means within 300 m of the school's point, in a straight line, edge included.
      rationale: It is about a four-minute walk. The source has no school grounds to measure from.
    - id: units
      statement: The files are transformed, by their own .prj, to NAD83 / Arizona Central in metres.
      rationale: >-
        They are in US survey feet, with no EPSG code. The nearest code, EPSG:2223, is in
        international feet, so relabelling them with it would move every point by 0.7 m.
    - id: street-length
      statement: Street length is measured from the geometry.
      rationale: The source's Length column disagrees with its own lines, by up to 584 ft.
    - id: overlap
      statement: A street or crime near two schools counts for both, but only once in the totals.
      rationale: The zones overlap, so the figures for single schools must not be added up.

sources:
  schools:
    role: authoritative_input
    provider: PySAL, from the GeoDaNet sample data
    dataset: Schools
    source_url: https://github.com/pysal/libpysal/tree/v4.14.1/libpysal/examples/geodanet
    access:
      method: copied from the libpysal 4.14.1 distribution
      retrieved_at: 2026-12-25
      file: {name: schools.shp, format: Shapefile, row_count: 8}
    version: {identifier: libpysal 4.14.1}
    pin:
      class: local_snapshot
      path: data/source/schools.shp
      sha256: sha256:50b56966fce27730e4f7997ea27d6b852faa1c3ea3ce586555da06a2786e8ba2
      sidecars:
        dbf: sha256:16b2fa85a590738f8011692cd31af6a9b03378034c5d52c4a83ffac1e636aba5
        prj: sha256:2d396c6bec051a38c870b072f54f97bac7e760f68cb2160260ad3bf0d3545ca8
        shx: sha256:65492726ce68894f41fab48d0df7ac08f49328c16961be078a866a53d205b91e
      captured_at: 2026-12-25
    selection: {filter: all rows}
    license: &libpysal
      name: BSD-3-Clause
      url: https://github.com/pysal/libpysal/blob/v4.14.1/LICENSE.txt
    schema:
      crs: ESRI:102649
      key: POLYID
      columns: [POLYID]
    rationale: It covers the same blocks as the streets and the crimes.
  streets:
    role: authoritative_input
    provider: PySAL, from the GeoDaNet sample data
    dataset: Street centre lines
    source_url: https://github.com/pysal/libpysal/tree/v4.14.1/libpysal/examples/geodanet
    access:
      method: copied from the libpysal 4.14.1 distribution
      retrieved_at: 2026-12-25
      file: {name: streets.shp, format: Shapefile, row_count: 293}
    version: {identifier: libpysal 4.14.1}
    pin:
      class: local_snapshot
      path: data/source/streets.shp
      sha256: sha256:09134fa4018a65c39941e0b7b46e4534a87c9cd1e0567c9e8a69066aa72105f7
      sidecars:
        dbf: sha256:af3c81a215a814b8ddc46052d6c2de9f50d87503f4510a5224d50b7be94c9235
        prj: sha256:2d396c6bec051a38c870b072f54f97bac7e760f68cb2160260ad3bf0d3545ca8
        shx: sha256:afa7dab201fadeb45db4cfc50d1daf8e8a72dabda9df75f18f31a76fccd8e47a
      captured_at: 2026-12-25
    selection: {filter: all rows}
    license: *libpysal
    schema:
      crs: ESRI:102649
      key: ID
      columns: [ID, Length]
    rationale: It is the network that the crimes were published with.
  crimes:
    role: authoritative_input
    provider: PySAL, from the GeoDaNet sample data
    dataset: Recorded crimes
    source_url: https://github.com/pysal/libpysal/tree/v4.14.1/libpysal/examples/geodanet
    access:
      method: copied from the libpysal 4.14.1 distribution
      retrieved_at: 2026-12-25
      file: {name: crimes.shp, format: Shapefile, row_count: 287}
    version: {identifier: libpysal 4.14.1}
    pin:
      class: local_snapshot
      path: data/source/crimes.shp
      sha256: sha256:0478ec215cf2fe0edc668fa932ab2fd1aa8bdd830ed78b86e7f7df4ba50721cc
      sidecars:
        dbf: sha256:026d48de7b39f93c401320cd4e93f2e38aee99e087c34bca9531985bd3914b1a
        prj: sha256:2d396c6bec051a38c870b072f54f97bac7e760f68cb2160260ad3bf0d3545ca8
        shx: sha256:cc519ce4952dffc8e540d41d1b0d132d8a9b80201a95115b3d285c2f67cd70b7
      captured_at: 2026-12-25
    selection: {filter: all rows}
    license: *libpysal
    schema:
      crs: ESRI:102649
      key: POLYID
      columns: [POLYID2, POLYID]
    rationale: It has one point for each crime, so repeated locations are kept.

overrides: []

processing:
  language: oms-steps/v1
  analysis_crs: EPSG:26949
  storage_crs: EPSG:26949
  steps:
    - id: load_schools
      operation: reproject
      source: schools
      crs: EPSG:26949
      rename: {POLYID: school_id}
      output: sites
    - {id: load_streets, operation: reproject, source: streets, crs: "EPSG:26949", output: lines}
    - id: load_crimes
      operation: reproject
      source: crimes
      crs: EPSG:26949
      rename: {POLYID: crime_id}
      output: points

    # For each school
    - id: count_crimes
      operation: summarise_within
      input: sites
      target: points
      predicate: dwithin
      distance_m: 300
      output_field: crimes
      overlap: intended # see the assumption of that name
      output: counted
    - {id: draw_zones, operation: buffer, input: counted, distance_m: 300, segments: 64, output: circles}
    - id: measure_streets
      operation: summarise_within
      input: circles
      target: lines
      expression: street_length_m = sum($length)
      overlap: intended
      output: zones

    # For each crime
    - id: select_crimes
      operation: within_distance
      input: points
      target: sites
      max_distance_m: 300
      output_field: distance_m
      output: near

    # For all schools together
    - {id: streets_near, operation: clip, input: lines, target: circles, output: inside}
    - {id: streets_elsewhere, operation: difference, input: lines, target: circles, output: outside}
    - id: all_streets
      operation: append
      inputs: [inside, outside]
      output_field: part
      labels: [near a school, elsewhere]
      output: pieces
    - {id: measure_pieces, operation: length, input: pieces, output_field: length_m, output: measured}
    - id: total_streets
      operation: aggregate
      input: measured
      group_by: part
      expression: street_length_m = sum(length_m)
      output: street_totals
    - {id: reach_crimes, operation: nearest, input: points, target: sites, output_field: school_m, output: reached}
    - id: place_crimes
      operation: classify
      input: reached
      field: school_m
      breaks: [300]
      closed: right
      labels: [near a school, elsewhere]
      output_field: part
      output: placed
    - id: total_crimes
      operation: aggregate
      input: placed
      group_by: part
      expression: crimes = count()
      output: crime_totals
    - {id: total, operation: join, input: street_totals, target: crime_totals, key: part, output: totals}

outputs:
  zones:
    path: data/derived/school_zones.gpkg
    format: GeoPackage (EPSG:26949)
    generated_by: measure_streets
  crimes_near_schools:
    path: data/derived/crimes_near_schools.geojson
    format: GeoJSON (EPSG:4326)
    generated_by: select_crimes
  totals:
    path: data/derived/totals.csv
    format: CSV
    kind: table
    generated_by: total
    table:
      key: part
      columns:
        - {name: part, type: string}
        - {name: street_length_m, type: number, unit: m}
        - {name: crimes, type: integer}

validation:
  required: [geometry_valid, crs_known, row_count_gt_zero]
  domain_checks:
    - {name: crimes_within_reach, expression: distance_m <= 300}
  metamorphic:
    - id: longer-reach
      relation: positive_buffer_monotonicity
      outputs: [crimes_near_schools]
      key: crime_id
      parameter: reach_m
      variant: {add: 100}
      preconditions: {predicate: within_distance, metric: planar, expected: superset}
    - id: crimes-listed-once
      relation: duplicate_resistance
      outputs: [crimes_near_schools] # not the totals, in which every row counts
      key: crime_id
      source: {path: data/source/crimes.shp}
      preconditions: {dedup_key: POLYID, measure: set}

warnings:
  - id: edge-of-data
    severity: medium
    issue: incomplete_source
    statement: Some zones reach past the mapped streets, and the crimes have no dates or kinds.
    mitigation: Treat the figures of schools at the edge as lower bounds, and do not rank schools.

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
      - {source: zones, group: analysis, semantic_role: primary_result, geometry: polygon}
      - {source: crimes_near_schools, group: analysis, semantic_role: secondary_result, geometry: point}

runtime:
  implementation:
    pipeline: pipeline.py
    parameters:
      - id: reach_m
        type: number
        canonical: 300
        binding: {argument: --reach-m}
        step: draw_zones
        field: distance_m
  environment: {python: "3.11", geopandas: "1.2", pyproj: "3.7", shapely: "2.2"}

runs:
  latest: # written by the pipeline
    id: run-20261225-090054
    started_at: "2026-12-25T09:00:54Z"
    completed_at: "2026-12-25T09:00:54Z"
    status: passed
    inputs_hash: sha256:cd2c14eb3163b93e3b90c60380c0b0250fc468e9095fd1af67d55c7956f763c0
    outputs_hash: sha256:4e953c0979f267597a9490416496ad906600677674a799d55240bd3d218c5775
    validation_report: {path: validation/latest-report.json}
