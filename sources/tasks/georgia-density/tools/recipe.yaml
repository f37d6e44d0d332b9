interpretation:
  assumptions:
    - id: area
      statement: Areas are measured in CONUS Albers, and include inland water.
      rationale: It keeps areas, and the boundaries do not tell land from water.
sources:
  counties: {schema: {crs: "EPSG:26916", key: AreaKey}}
processing:
  analysis_crs: EPSG:5070
  storage_crs: EPSG:5070
  steps:
    - {id: load, operation: reproject, source: counties, output: projected}
    - {id: describe, operation: describe, input: projected, output: described}
    - {id: measure, operation: calculate_area, input: projected, output_field: area_km2, output: measured}
    - {id: select, operation: select_by_density, input: measured, output: selected}
outputs:
  state: {path: data/derived/state.json, format: JSON, kind: document, generated_by: describe}
  areas: {path: data/derived/areas.csv, format: CSV, kind: table, generated_by: measure, table: {key: AreaKey, columns: [{name: AreaKey, type: integer}, {name: area_km2, type: number}]}}
  dense: {path: data/derived/dense.csv, format: CSV, kind: table, generated_by: select, table: {key: AreaKey, columns: [{name: AreaKey, type: integer}, {name: people_per_km2, type: number}]}}
validation: {required: [no_duplicate_AreaKey]}
