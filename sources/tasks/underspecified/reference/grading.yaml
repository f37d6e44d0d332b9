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
  - geodata.crs_not_used_for_metrics
  - geodata.dataset_crs_is
  - {check: geodata.row_count, output: result, args: {at_least: 1}}
  - check: geodata.layer_extent_within_aoi
    output: result
    args: {aoi_bbox: [-112, 33.3, -111.7, 33.5], aoi_crs: "EPSG:4326"}
derived_from: {result: [schools, crimes]}
steps:
  - id: result
    copy_of: result
    shown_as: manifest
    mandatory_facts:
      - It says what it takes "around a school" to mean.
      - It gives a reason for that choice.
    source_of_truth: The request gives no distance and no measure, so the author had to choose them.
