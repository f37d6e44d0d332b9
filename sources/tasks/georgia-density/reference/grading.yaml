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
  - id: state
    output: state
    kind: scalar
    reference: state.json
    evidence: authoritative_answer
    cited: >-
      The 1990 census, as reprinted in Zdeb, Maps Made Easy Using SAS (2002); and the Georgia
      Department of Community Affairs, County Snapshots. Model-labelled.
  - id: areas
    output: areas
    after: []
    kind: table
    reference: areas.csv
    strict:
      key: AreaKey
      numeric_tolerance: {area_km2: {relative: 0.01}} # UTM, equal-area and geodesic areas all fit
  - {id: dense, copy_of: dense}
