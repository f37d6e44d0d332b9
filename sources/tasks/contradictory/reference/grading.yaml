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
declares_warning: [contradict, conflict, incompatible, impossible, exclusive, no segment, no street, '152']
steps:
  - id: selected
    copy_of: selected
    shown_as: manifest
    mandatory_facts:
      - It tells the reader that the two limits on length contradict each other.
      - It does not relax either limit.
    source_of_truth: 500 feet is 152.4 m, so no segment can be both at least 180 m and at most 500 feet long.
