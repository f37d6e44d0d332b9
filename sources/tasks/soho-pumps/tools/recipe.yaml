interpretation:
  assumptions:
    - id: grid
      statement: Distances are measured on the British National Grid, and weighted by deaths.
      rationale: The files are in Web Mercator, which overstates distances in London by 60%.
processing:
  analysis_crs: EPSG:27700
  storage_crs: EPSG:27700
  steps:
    - {id: load_addresses, operation: reproject, source: addresses, output: homes}
    - {id: load_pumps, operation: reproject, source: pumps, output: wells}
    - {id: assign, operation: nearest_join, input: homes, target: wells, output: assigned}
    - {id: total, operation: aggregate, input: assigned, group_by: pump, expression: deaths = sum(Count), output: totals}
    - {id: describe, operation: describe, input: totals, output: described}
outputs:
  by_pump: {path: data/derived/by_pump.csv, format: CSV, kind: table, generated_by: total, table: {key: pump, columns: [{name: pump, type: integer}, {name: deaths, type: integer}]}}
  answer: {path: data/derived/answer.json, format: JSON, kind: document, generated_by: describe}
validation: {required: [deaths_conserved]}
