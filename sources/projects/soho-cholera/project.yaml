schema: openmapstack-project/v1

project:
  id: soho-cholera
  title: Cholera deaths by nearest pump, Soho 1854
  question: How many of the mapped cholera deaths lie nearest to each public water pump?
  created_at: "2026-12-25T09:00:00Z"
  updated_at: "2026-12-25T09:00:57Z"
  status: validated
  aoi: {bbox: [-0.142, 51.509, -0.130, 51.518], crs: "EPSG:4326"}

interpretation:
  objective: Assign each mapped address to its nearest pump, and total the deaths for each pump.
  assumptions:
    - id: straight-line
      statement: Nearest means in a straight line, not along the streets.
      rationale: It needs no model of the street network, and is the usual first reading of the map.
    - id: national-grid
      statement: Distances are measured on the British National Grid, not in the files' Web Mercator.
      rationale: At London's latitude Web Mercator makes every distance 1.6 times too long.
    - id: datum-shift
      statement: WGS 84 becomes OSGB36 by the Helmert transformation EPSG:1314.
      rationale: >-
        PROJ would otherwise use the OSTN15 grid on machines that have it, and move every point by
        a metre or two. The shift is the same for pumps and addresses, so distances are unaffected.
    - id: numbering
      statement: Pumps and addresses are numbered from west to east. A tie goes to the lower pump.
      rationale: Every Id in both files is 0, and numbering by position does not depend on row order.

sources:
  people:
    role: authoritative_input
    provider: PySAL, from John Snow's cholera map
    dataset: Addresses in Soho, with cholera deaths at each
    source_url: https://github.com/pysal/libpysal/tree/v4.14.1/libpysal/examples/snow_maps
    access:
      method: copied from the libpysal 4.14.1 distribution
      retrieved_at: 2026-12-25
      file: {name: SohoPeople.shp, format: Shapefile, row_count: 324}
    version: {identifier: libpysal 4.14.1}
    pin:
      class: local_snapshot
      path: data/source/SohoPeople.shp
      sha256: sha256:7c3fe6db8e0e49ebc61a3a87c4783167edefb53c56c5dbc869c12b6fa5a24a0c
      sidecars:
        dbf: sha256:c2b709031c31be332995779ab2d194fd69a32cd63da4cadae76b8b134001645d
        prj: sha256:f2e7fb14d55bdd8d6a3bc2c272a48729d8f9d0ad72936e20eae6a9a81c2fccd0
        shx: sha256:33b87e44e9035b4ef0063cd31cf287aa766be6dfb7a2c6eb57b21b5afb8efc87
      captured_at: 2026-12-25
    selection: {filter: all rows}
    license: &libpysal
      name: BSD-3-Clause
      url: https://github.com/pysal/libpysal/blob/v4.14.1/LICENSE.txt
    schema:
      crs: EPSG:3857
      columns: [Id, Count]
    rationale: It gives a count for each address, in the same frame as the pumps.
  water:
    role: authoritative_input
    provider: PySAL, from John Snow's cholera map
    dataset: Public water pumps in Soho
    source_url: https://github.com/pysal/libpysal/tree/v4.14.1/libpysal/examples/snow_maps
    access:
      method: copied from the libpysal 4.14.1 distribution
      retrieved_at: 2026-12-25
      file: {name: SohoWater.shp, format: Shapefile, row_count: 13}
    version: {identifier: libpysal 4.14.1}
    pin:
      class: local_snapshot
      path: data/source/SohoWater.shp
      sha256: sha256:3f4fc3f6a702cce87d0c1f518fe479a9c7c45420aa2d40d6fce49b3ef376ff65
      sidecars:
        dbf: sha256:74a3f3afc3a0b9c8a0239f4389c6097dd30056202ad2320be800bf66d3a7cb85
        prj: sha256:f2e7fb14d55bdd8d6a3bc2c272a48729d8f9d0ad72936e20eae6a9a81c2fccd0
        shx: sha256:84f5cbf101fcf8a6cd22125d4909d042a8c2b972bb9a10f427fc0a9412172541
      captured_at: 2026-12-25
    selection: {filter: all rows}
    license: *libpysal
    schema:
      crs: EPSG:3857
      columns: [Id]
    rationale: It has all 13 pumps of the map.

overrides: []

processing:
  language: oms-steps/v1
  analysis_crs: EPSG:27700
  storage_crs: EPSG:27700
  steps:
    - {id: load_addresses, operation: reproject, source: people, crs: "EPSG:27700", output: homes}
    - {id: load_pumps, operation: reproject, source: water, crs: "EPSG:27700", output: wells}
    - {id: locate_pumps, operation: coordinates, input: wells, x: x, y: y, output: wells_xy}
    - id: number_pumps
      operation: row_number
      input: wells_xy
      by: [x, y]
      output_field: pump_id
      columns: [pump_id]
      output: pumps
    - id: assign
      operation: nearest
      input: homes
      target: pumps
      method: planar
      output_field: distance_m
      output: assigned
    - {id: locate_addresses, operation: coordinates, input: assigned, x: x, y: y, output: assigned_xy}
    - id: number_addresses
      operation: row_number
      input: assigned_xy
      by: [x, y, Count]
      output_field: address_id
      columns: [address_id, Count, pump_id, distance_m]
      output: addresses
    - id: total
      operation: aggregate
      input: assigned
      target: pumps
      group_by: pump_id
      expression: deaths = sum(Count)
      fill: 0
      output: totals
    - id: share_out
      operation: calculate
      input: totals
      expression: share = deaths / sum(deaths)
      output: shares

outputs:
  addresses:
    path: data/derived/addresses.parquet
    format: GeoParquet (EPSG:27700)
    generated_by: number_addresses
    invariants: {keeps_rows_of: people}
  pumps:
    path: data/derived/pumps.geojson
    format: GeoJSON (EPSG:4326)
    generated_by: total
  deaths_by_pump:
    path: data/derived/deaths_by_pump.csv
    format: CSV
    kind: table
    generated_by: share_out
    invariants:
      conserves: [{field: deaths, source: people, source_field: Count}]
    table:
      key: pump_id
      columns:
        - {name: pump_id, type: integer}
        - {name: deaths, type: integer}
        - {name: share, type: number, description: Of all mapped deaths}

validation:
  required: [geometry_valid, crs_known, no_duplicate_address_id, deaths_conserved]
  domain_checks:
    - {name: pump_within_walking_distance, expression: distance_m >= 0 AND distance_m <= 500}
    - {name: share_is_a_fraction, expression: share BETWEEN 0 AND 1}
  expectations:
    - id: thirteen-pumps
      check: geodata.row_count
      args: {path: data/derived/pumps.geojson, equals: 13}
      attestation:
        status: verified
        verified_by: a language model, not a person
        verified_against: the manual of the R package cholera 0.8.0, topic pumps
        verified_at: "2026-12-25T11:48:30Z"
        evidence_path: validation/pumps-published.md
        evidence_sha256: sha256:4185759fde5a24a1520c728ff08e0abae002a48f48d660ea699408c323190a43
        expectation_sha256: sha256:1303095932ffe483d160713b220094479c2a45f4983b1c2f11c3466b72703e90
        inputs_hash: sha256:e18595d77fd59afb0c256c86ba58e4ed363bea5b963d0c68ca65726b5751b70e
  suites:
    - {id: addresses, path: validation/addresses.suite.json, output: addresses}
  metamorphic:
    - id: pump-order
      relation: input_permutation_invariance
      outputs: [addresses]
      key: address_id
      source: {path: data/source/SohoWater.shp}
      preconditions: {tie_break: The pump with the lower number wins.}
    - id: deaths-add-up
      relation: subset_additivity
      outputs: [deaths_by_pump]
      key: pump_id
      source: {path: data/source/SohoPeople.shp}
      preconditions: {independence: An address's nearest pump does not depend on other addresses.}
      measures: {additive: [deaths]}
    - id: addresses-in-degrees
      relation: crs_round_trip_stability
      outputs: [addresses]
      key: address_id
      source: {path: data/source/SohoPeople.shp}
      variant: {crs: "EPSG:4326", mode: delivered}
      preconditions:
        validity_area: {bbox: [-0.15, 51.50, -0.12, 51.53], crs: "EPSG:4326"}
      tolerance: {metres: 0.001, absolute: 0.011} # distances are rounded to 0.01 m

warnings:
  - id: partial-count
    severity: medium
    issue: incomplete_source
    statement: The file has 392 deaths, and libpysal does not say how it was digitised from the map.
    mitigation: Read the result as shares of these deaths, not as the toll of the outbreak.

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
      - {source: addresses, group: analysis, semantic_role: secondary_result, geometry: point}
      - {source: pumps, group: analysis, semantic_role: primary_result, geometry: point}

runtime:
  implementation:
    pipeline: pipeline.py
  environment: {python: "3.11", geopandas: "1.2", pyproj: "3.7", shapely: "2.2"}

runs:
  latest: # written by the pipeline
    id: run-20261225-090057
    started_at: "2026-12-25T09:00:57Z"
    completed_at: "2026-12-25T09:00:57Z"
    status: passed
    inputs_hash: sha256:e18595d77fd59afb0c256c86ba58e4ed363bea5b963d0c68ca65726b5751b70e
    outputs_hash: sha256:58d05537f7dc365bc2750feb8b496c650fce41d25b8af9c421a1c5fb00abf95b
    validation_report: {path: validation/latest-report.json}
