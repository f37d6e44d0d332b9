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
  - {id: by_pump, output: by_pump, kind: table, reference: by_pump.csv, strict: {key: pump}}
  - {id: answer, copy_of: answer}
