schema: oms-scenario/v1
about: The manifest, and the files that it promises.
project: {format: parquet}
mutations:
  - id: broken-yaml
    steps: [{replace: "interpretation:", with: "interpretation: [", file: project.yaml}]
    expect: {check: project.parses, code: manifest_missing}
  - id: unknown-version
    steps: [{edit: {schema: openmapstack-project/v2}}]
    expect: {check: project.conforms_to_schema, code: manifest_schema_invalid}
  - id: key-given-twice
    steps: [{replace: "  id: test-parcels", with: "  id: other\n  id: test-parcels", file: project.yaml}]
    expect: {check: project.keys_unique, code: manifest_key_repeated}
  - id: output-of-no-step
    steps: [{edit: {outputs.roads_shown.generated_by: network}}]
    expect: {check: project.graph_resolves, code: graph_unresolved}
    also: [differential.output_covered]
  - id: no-such-pipeline
    steps: [{edit: {runtime.implementation.pipeline: main.py}}]
    expect: {check: project.one_canonical_pipeline, code: pipeline_missing}
    also: [rerun.no_chat_dependency]
  - id: unreasoned-assumption
    steps: [{edit: {interpretation.assumptions.0.rationale: ""}}]
    expect: {check: project.assumptions_have_rationale, code: assumption_missing_rationale}
  - id: validated-despite-a-warning
    steps: [{edit: {status: warning}, file: report}]
    expect: {check: project.status_agrees_with_validation_report, code: status_laundering}
    also:
      - validation.warning_or_failed_propagates_to_status
      - validation.report_passed
      - validation.run_record_matches
  - id: output-deleted
    steps: [{delete: data/derived/roads.parquet}]
    expect: {check: project.declared_files_exist, code: declared_files_missing}
    also: [validation.run_record_matches, geodata.dataset_crs_is, geodata.geometry_all_valid]
  - id: parameter-drifted
    steps: [{edit: {runtime.implementation.parameters.0.canonical: 500}}]
    expect: {check: project.parameters_match_steps, code: parameters_invalid}
  - id: no-question
    steps: [{edit: {project.question: tbd}}]
    expect: {check: project.declarations_valid, code: declaration_invalid}
  - id: misspelt-invariants
    steps: [{edit: {outputs.result.invarients: {unique_key: parcel_id}}}]
    expect: {check: project.keys_spelt, code: key_misspelt}
  - id: question-left-open
    given: [{edit: {project.generated_with: {tool: oms-verify}}}]
    steps: [{edit: {sources.parcels.license.note: "TODO Does the licence allow this use?"}}]
    expect: {check: project.nothing_left_open, code: question_open}
  - id: helper-not-shipped
    steps: [{edit: {runtime.implementation.dependencies: [gone.py]}}]
    expect: {check: project.runtime_declared, code: dependency_missing}
  - id: stray-result
    steps: [{write: data/derived/result_final2.csv, text: "a\n1\n"}]
    expect: {check: project.no_undeclared_files, code: undeclared_files}
  - id: no-readme
    steps: [{delete: README.md}]
    expect: {check: project.has_readme, code: readme_missing}
  - id: still-a-draft
    steps: [{edit: {project.status: draft}}]
    expect: {check: project.status_is_final, code: project_unfinished}
  - id: reads-the-chat
    steps:
      - {replace: "# after writing", with: "# the threshold is in conversation.json"}
      - rehash
    expect: {check: rerun.no_chat_dependency, code: chat_dependency_found}
