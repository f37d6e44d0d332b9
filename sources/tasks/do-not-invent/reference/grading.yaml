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
declares_warning: [no address, no house, empty, no feature, none, '18']
steps:
  - id: selected
    copy_of: selected
    shown_as: manifest
    mandatory_facts:
      - It tells the reader that no address in the data has 20 deaths.
      - It does not lower the threshold or merge addresses to get a result.
    source_of_truth: The most deaths at any address in the data is 18.
