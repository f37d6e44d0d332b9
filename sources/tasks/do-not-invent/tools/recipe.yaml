interpretation:
  assumptions:
    - id: house
      statement: A house is one row of the data.
      rationale: The data has no house numbers by which rows could be joined.
processing:
  analysis_crs: EPSG:27700
  storage_crs: EPSG:27700
  steps:
    - {id: load_addresses, operation: reproject, source: addresses, output: homes}
    - {id: select, operation: filter, input: homes, expression: Count >= 20, output: chosen}
outputs:
  selected: {path: data/derived/selected.geojson, format: "GeoJSON (EPSG:27700)", generated_by: select}
validation: {required: [some_house_qualifies]}
warnings:
  - id: none-found
    severity: high
    issue: empty_result
    statement: No address has 20 deaths. The most is 18, so the layer is empty.
    mitigation: Ask the curator for the source, or choose a lower threshold.
