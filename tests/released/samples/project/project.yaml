schema: openmapstack-project/v1
project:
  id: test-parcels
  title: Large parcels near a road
  question: Which parcels of 2000 m2 or more lie within 250 m of a road?
  created_at: '2026-01-05'
  updated_at: '2026-12-25T20:09:32Z'
  status: validated
interpretation:
  objective: List them.
  assumptions:
  - id: edge
    statement: Distance is from the edge.
    rationale: Access starts there.
sources:
  parcels:
    provider: Synthetic Registry
    dataset: parcels
    source_url: https://data.example/parcels
    access:
      method: download
      retrieved_at: '2026-01-05'
    version:
      identifier: 2026.1
    pin:
      class: local_snapshot
      path: data/source/parcels.geojson
      sha256: sha256:066bba7b06214a3f3d774cd7224e7f92a3b63d450ce6395cc0d0b812787b614d
      captured_at: '2026-01-05'
    selection:
      filter: all
    license:
      name: CC0-1.0
      url: https://data.example/licence
    schema:
      crs: EPSG:3301
      key: parcel_id
      columns:
      - parcel_id
      - land_use
    rationale: The only register.
  roads:
    provider: Synthetic Registry
    dataset: roads
    source_url: https://data.example/roads
    access:
      method: WFS
      retrieved_at: '2026-01-05'
    version:
      published_at: Mon, 05 Jan 2026 08:00:00 GMT
    pin:
      class: local_snapshot
      path: data/source/roads.geojson
      sha256: sha256:6da1ab548935ae4328cb262dea52390363d186782d570684aca83db126f897cb
      captured_at: '2026-01-05'
    selection:
      completeness:
        matched: 1
        returned: 1
    license:
      name: CC0-1.0
      url: https://data.example/licence
    rationale: The only network.
overrides:
- id: rezoned
  action: modify_attribute
  target:
    source: parcels
    feature_id: 3
  change:
    field: land_use
    from: farm
    to: industrial
  rationale: Rezoned after publication.
  evidence:
  - type: url
    value: https://council.example/17
  created_at: '2026-01-05'
  created_by: analyst
processing:
  analysis_crs: EPSG:3301
  storage_crs: EPSG:3301
  steps:
  - id: correct
    operation: apply_override
    source: parcels
    override: rezoned
    output: corrected
  - id: measure
    operation: calculate_area
    input: corrected
    output_field: area_m2
    output: measured
  - id: large
    operation: filter
    input: measured
    expression: area_m2 >= 2000
    output: large_ones
  - id: load_roads
    operation: read
    source: roads
    output: network
  - id: near
    operation: distance_filter
    input: large_ones
    target: network
    max_distance_m: 250
    output_field: dist_m
    output: near_ones
outputs:
  result:
    path: data/derived/result.geojson
    format: GeoJSON (EPSG:3301)
    generated_by: near
  roads_shown:
    path: data/derived/roads.geojson
    format: GeoJSON (EPSG:3301)
    generated_by: load_roads
validation:
  required:
  - geometry_valid
  - overrides_applied
  domain_checks:
  - name: near_road
    expression: dist_m <= 250
  metamorphic:
  - id: input_permutation_invariance
    relation: input_permutation_invariance
    outputs:
    - result
    key: parcel_id
    source:
      path: data/source/parcels.geojson
    preconditions:
      tie_break: lowest id
  expectations:
  - id: twelve
    check: geodata.row_count
    args:
      path: data/derived/result.geojson
      equals: 12
    attestation:
      status: verified
      verified_by: a-test
      verified_against: arithmetic on the synthetic grid
      verified_at: "2026-12-25T20:09:32Z"
      evidence_path: review.txt
      evidence_sha256: sha256:f77e4efd2f5c015fa74d3a72070e5aca0638216cd1c4897638babb22cddb7c30
      expectation_sha256: sha256:3c711568404d075c8193349413f428b46f734bad028880802ef5c41ef9e0e0ca
      inputs_hash: sha256:44866198bac96227dd1c5764f5d5a631ac058380d9c83354940b7f844bec5ed5
presentation:
  intent: report
  primary_view: report
  layout:
    type: report
  provenance_ui:
    show_assumptions: true
  controls:
    filters:
    - id: size
      field: area_m2
      canonical: 2000
  map:
    basemap:
      id: plain
      url: https://tiles.example/style.json
      attribution: Example
    layer_groups:
    - id: analysis
      title: The analysis
    layers:
    - source: result
      group: analysis
      semantic_role: primary_result
    - source: roads_shown
      group: analysis
      semantic_role: context
runtime:
  implementation:
    pipeline: pipeline.py
    parameters:
    - id: reach_m
      type: number
      canonical: 250
      binding:
        argument: --reach-m
      step: near
      field: max_distance_m
  environment:
    python: '3.11'
runs:
  latest:
    id: run-20261225-200932-2
    started_at: '2026-12-25T20:09:32Z'
    completed_at: '2026-12-25T20:09:32Z'
    status: passed
    inputs_hash: sha256:44866198bac96227dd1c5764f5d5a631ac058380d9c83354940b7f844bec5ed5
    outputs_hash: sha256:dd2c146ff43e1ecb87632c768ea0889d4087e10b9218186d21ef2f2217e68214
    validation_report:
      path: validation/latest-report.json
