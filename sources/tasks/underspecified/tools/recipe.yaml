interpretation:
  assumptions:
    - id: units
      statement: Distances are straight lines in metres, in NAD83 / Arizona Central.
      rationale: The files are in US survey feet, so they are transformed before anything is measured.
    - id: around
      statement: Around a school means within 300 m of it, and the measure is the number of crimes.
      rationale: The request names neither. That is a walk of about four minutes.
processing:
  analysis_crs: EPSG:26949
  storage_crs: EPSG:26949
  steps:
    - {id: load_schools, operation: reproject, source: schools, output: sites}
    - {id: load_crimes, operation: reproject, source: crimes, output: points}
    - {id: draw, operation: buffer, input: sites, distance_m: 300, output: circles}
    - {id: count, operation: count_points_in_polygons, input: circles, target: points, output_field: crimes, overlap: intended, output: zones}
outputs:
  result: {path: data/derived/result.gpkg, format: "GeoPackage (EPSG:26949)", generated_by: count}
validation: {required: [geometry_valid]}
