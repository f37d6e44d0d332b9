schema: openmapstack-project/v1

project:
  id: georgia-population-grid
  title: Georgia's 1990 population on a 25 km grid
  question: How many people lived in each 25 km square of Georgia in 1990?
  created_at: "2026-12-25T09:00:00Z"
  updated_at: "2026-12-25T09:00:50Z"
  status: validated
  aoi: {bbox: [-85.7, 30.3, -80.7, 35.1], crs: "EPSG:4326"}

interpretation:
  objective: Move the census count from counties to square cells, without gaining or losing anyone.
  assumptions:
    - id: source-crs
      statement: The counties are in NAD83 / UTM zone 16N (EPSG:26916).
      rationale: >-
        The file has no .prj. Read that way, the counties' centres fall on the Latitude and Longitud
        columns of their own rows; the pipeline tests this. The datum cannot be told from the file.
    - id: even-density
      statement: People are spread evenly within each county.
      rationale: The source has nothing finer. It flattens cities, most of all in large counties.
    - id: equal-area
      statement: The grid and all areas are in Conus Albers (EPSG:5070).
      rationale: It keeps areas true, and the eastern half of the state lies outside UTM zone 16.

sources:
  census:
    role: authoritative_input
    provider: PySAL, from the 1990 United States census
    dataset: Georgia counties with 1990 census variables
    source_url: https://github.com/pysal/libpysal/tree/v4.14.1/libpysal/examples/georgia
    access:
      method: copied from the libpysal 4.14.1 distribution
      retrieved_at: 2026-12-25
      file: {name: G_utm.shp, format: Shapefile, row_count: 159}
    version: {identifier: libpysal 4.14.1}
    pin:
      class: local_snapshot
      path: data/source/G_utm.shp
      sha256: sha256:10a1189649666008807c81153e8d5f2be25e016c52e7831df36f0951fda4f1c5
      sidecars:
        dbf: sha256:2ce4f154e27e8f9a65dc2f8ceaa2a98dc2ba54a61d7595c862fb0519cc64aefa
        shx: sha256:791f5066d25f4dde9dea9d859915d9bfdee398950c7483fbca944bb715d3254a
        cpg: sha256:09fc313075748ce8ead962229ed89c919d5a9ff71974ee725a0b48bb87d975a2
      captured_at: 2026-12-25
    selection: {filter: all rows}
    license: &libpysal
      name: BSD-3-Clause
      url: https://github.com/pysal/libpysal/blob/v4.14.1/LICENSE.txt
    schema:
      crs: EPSG:26916 # assumed; see source-crs above
      key: AreaKey
      columns: [AreaKey, TotPop90, Latitude, Longitud]
    rationale: It has each county's boundary and census count in one file.

overrides: []

processing:
  language: oms-steps/v1
  analysis_crs: EPSG:5070
  storage_crs: EPSG:5070
  steps:
    - {id: load_counties, operation: reproject, source: census, crs: "EPSG:5070", output: projected}
    - id: measure
      operation: area
      input: projected
      method: planar
      output_field: area_km2
      output: counties
    - id: make_grid
      operation: grid
      input: projected
      cell_size_m: 25000
      origin: zero
      keep: intersecting
      output: squares
    - id: name_cells
      operation: calculate
      input: squares
      expression: cell_id = concat('E', grid_column, 'N', grid_row)
      output: cells
    - id: apportion
      operation: areal_interpolation
      input: projected
      target: cells
      field: TotPop90
      output_field: population
      output: grid

outputs:
  counties:
    path: data/derived/counties.parquet
    format: GeoParquet (EPSG:5070)
    generated_by: measure
    invariants: {keeps_rows_of: census, unique_key: AreaKey}
  grid:
    path: data/derived/population_grid.gpkg
    format: GeoPackage (EPSG:5070)
    generated_by: apportion
    invariants:
      conserves: [{field: population, source: census, source_field: TotPop90, tolerance: 1}]

validation:
  required: [geometry_valid, crs_known, no_duplicate_cell_id, source_crs_fits, population_conserved]
  domain_checks:
    - {name: population_not_negative, expression: population >= 0}
  expectations:
    - id: counties
      check: geodata.row_count
      args: {path: data/derived/counties.parquet, equals: 159}
      attestation:
        status: verified
        verified_by: a language model, not a person
        verified_against: Georgia Department of Community Affairs, County Snapshots
        verified_at: "2026-12-25T11:48:31Z"
        evidence_path: validation/census-published.md
        evidence_sha256: sha256:05062304258f668ff4fb23340eaeada37c99236a35f7ac5aef3fd09c5011b24f
        expectation_sha256: sha256:a17855971dba109a79c8e2c2e1848677287473843e2298a296f4cba156dfe6fe
        inputs_hash: sha256:c2258af0e80d53db21be76a5777992e4f5934917b6d8f46dc97ebf03ce0012d6
    - id: state-population
      check: geodata.field_sum
      args:
        path: data/derived/population_grid.gpkg
        field: population
        equals: 6478216
        tolerance: 0.5 # each cell is rounded to a thousandth of a person
      attestation:
        status: verified
        verified_by: a language model, not a person
        verified_against: the 1990 census, as reprinted in Zdeb, Maps Made Easy Using SAS (2002)
        verified_at: "2026-12-25T11:48:32Z"
        evidence_path: validation/census-published.md
        evidence_sha256: sha256:05062304258f668ff4fb23340eaeada37c99236a35f7ac5aef3fd09c5011b24f
        expectation_sha256: sha256:b9b7973df8e3a646c5a8b4723633774435c3ecd1b20d321c1557470a22c41310
        inputs_hash: sha256:c2258af0e80d53db21be76a5777992e4f5934917b6d8f46dc97ebf03ce0012d6
    - id: fulton-population
      check: geodata.feature_field_equals
      args:
        {path: data/derived/counties.parquet, id_field: AreaKey, id: 13121, field: TotPop90, equals: 648951}
      attestation:
        status: verified
        verified_by: a language model, not a person
        verified_against: the 1990 census, as reprinted in Zdeb, Maps Made Easy Using SAS (2002)
        verified_at: "2026-12-25T11:48:33Z"
        evidence_path: validation/census-published.md
        evidence_sha256: sha256:05062304258f668ff4fb23340eaeada37c99236a35f7ac5aef3fd09c5011b24f
        expectation_sha256: sha256:e64111b0a189b87af67fa49d514555e2a2a2e45ea8c566c610be586c995ca95e
        inputs_hash: sha256:c2258af0e80d53db21be76a5777992e4f5934917b6d8f46dc97ebf03ce0012d6
  metamorphic:
    - id: people-add-up
      relation: subset_additivity
      outputs: [grid]
      key: cell_id
      source: {path: data/source/G_utm.shp}
      preconditions: {independence: Each county is shared out alone among cells of a fixed grid.}
      measures: {additive: [population]}
    - id: areas-scale
      relation: area_scale_consistency
      outputs: [counties]
      key: AreaKey
      variant: {scale: 0.5}
      preconditions: {projection_model: planar, crs: "EPSG:5070"}
      measures: {areas: [area_km2], unchanged: [TotPop90]}

warnings:
  - id: estimates
    severity: medium
    issue: modelled_values
    statement: A cell's population is an estimate, and a border cell counts only its part in Georgia.
    mitigation: Use the cells to compare regions, and the counties for any exact figure.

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
      - {source: counties, group: analysis, semantic_role: context, geometry: polygon}
      - {source: grid, group: analysis, semantic_role: primary_result, geometry: polygon}

runtime:
  implementation:
    pipeline: pipeline.py
    parameters:
      - id: cell_size_m
        type: integer
        canonical: 25000
        binding: {argument: --cell-size-m}
        step: make_grid
        field: cell_size_m
  environment: {python: "3.11", geopandas: "1.2", pyproj: "3.7", shapely: "2.2"}

runs:
  latest: # written by the pipeline
    id: run-20261225-090050
    started_at: "2026-12-25T09:00:50Z"
    completed_at: "2026-12-25T09:00:50Z"
    status: passed
    inputs_hash: sha256:c2258af0e80d53db21be76a5777992e4f5934917b6d8f46dc97ebf03ce0012d6
    outputs_hash: sha256:448ea4db4bfa4a8b98c4b2481d715858c344d3668ec4d5e4de5109559e3bd171
    validation_report: {path: validation/latest-report.json}
