schema: oms-grading/v1
checks:
  - project.conforms_to_schema
  - project.graph_resolves
  - project.assumptions_have_rationale
  - project.status_agrees_with_validation_report
  - provenance.every_source_has_provider_and_access
  - provenance.every_source_pinned
  - provenance.license_present_where_required
  - validation.required_all_present
  - validation.no_implicit_pass
  - validation.warning_or_failed_propagates_to_status
  - validation.run_record_matches
steps:
  - id: distances
    output: distances
    kind: table
    reference: distances.csv
    strict:
      key: POLYID
      numeric_tolerance: {distance_m: {absolute: 0.5, relative: 0.005}}
  - id: near
    output: near
    kind: vector
    reference: near.geojson
    strict:
      crs: ignore
      feature_count: exact
      geometry: {match: entity, key: POLYID, tolerance: 3} # metres, which allows for a datum shift
  - {id: answer, copy_of: answer}
