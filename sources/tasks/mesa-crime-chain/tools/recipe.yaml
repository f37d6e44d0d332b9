interpretation:
  assumptions:
    - id: units
      statement: Distances are straight lines in metres, in NAD83 / Arizona Central.
      rationale: The files are in US survey feet, so they are transformed before anything is measured.
processing:
  analysis_crs: EPSG:26949
  storage_crs: EPSG:26949
  steps:
    - {id: load_schools, operation: reproject, source: schools, output: sites}
    - {id: load_crimes, operation: reproject, source: crimes, output: points}
    - {id: measure, operation: nearest_join, input: points, target: sites, output_field: distance_m, output: measured}
    - {id: select, operation: filter, input: measured, expression: distance_m <= 200, output: selected}
    - {id: describe, operation: describe, input: selected, output: described}
outputs:
  distances: {path: data/derived/distances.csv, format: CSV, kind: table, generated_by: measure, table: {key: POLYID, columns: [{name: POLYID, type: integer}, {name: distance_m, type: number}]}}
  near: {path: data/derived/near.geojson, format: "GeoJSON (EPSG:26949)", generated_by: select}
  answer: {path: data/derived/answer.json, format: JSON, kind: document, generated_by: describe}
validation: {required: [geometry_valid]}
