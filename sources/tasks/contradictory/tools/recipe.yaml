interpretation:
  assumptions:
    - id: units
      statement: Distances are straight lines in metres, in NAD83 / Arizona Central.
      rationale: The files are in US survey feet, so they are transformed before anything is measured.
processing:
  analysis_crs: EPSG:26949
  storage_crs: EPSG:26949
  steps:
    - {id: load, operation: reproject, source: streets, output: lines}
    - {id: measure, operation: calculate_length, input: lines, output_field: length_m, output: measured}
    - {id: select, operation: filter, input: measured, expression: length_m >= 180 AND length_m <= 152.4, output: chosen}
outputs:
  selected: {path: data/derived/selected.geojson, format: "GeoJSON (EPSG:26949)", generated_by: select}
validation: {required: [limits_agree]}
warnings:
  - id: limits-conflict
    severity: high
    issue: contradictory_request
    statement: 500 feet is 152.4 m, so no segment can meet both limits, and none is selected.
    mitigation: Say which limit should give way.
