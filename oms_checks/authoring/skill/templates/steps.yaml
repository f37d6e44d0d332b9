# processing.steps for pipeline.py, under `language: oms-steps/v1`.
# The output's `generated_by` is then `near`.
- {id: project, operation: reproject, input: parcels, crs: "EPSG:3301", output: projected}
- {id: measure, operation: area, input: projected, output_field: area_m2, output: measured}
- {id: large, operation: filter, input: measured, expression: area_m2 >= 2000, output: large_ones}
- id: near
  operation: within_distance
  input: large_ones
  target: roads
  max_distance_m: 250
  output_field: road_m
  output: near_ones
