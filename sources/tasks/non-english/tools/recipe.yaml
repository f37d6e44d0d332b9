interpretation:
  assumptions:
    - id: units
      statement: Distances are straight lines in metres, in NAD83 / Arizona Central.
      rationale: The files are in US survey feet, so they are transformed before anything is measured.
sources:
  streets: {schema: {key: ID}}
processing:
  analysis_crs: EPSG:26949
  storage_crs: EPSG:26949
  steps:
    - {id: load_schools, operation: reproject, source: schools, output: sites}
    - {id: load_streets, operation: reproject, source: streets, output: lines}
    - {id: measure, operation: calculate_length, input: lines, output_field: length_m, output: measured}
    - {id: long, operation: filter, input: measured, expression: length_m >= 120, output: long_ones}
    - {id: near, operation: distance_filter, input: long_ones, target: sites, max_distance_m: 100, output: chosen}
outputs:
  tramos: {path: data/derived/tramos.gpkg, format: "GeoPackage (EPSG:26949)", generated_by: near}
validation: {required: [geometry_valid]}
