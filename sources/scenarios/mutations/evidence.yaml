schema: oms-scenario/v1
about: Attested answers, relations and reruns.
project: {format: parquet}
mutations:
  - id: attested-count-is-missed
    given:
      - edit:
          processing.steps.5: # so that nothing else can tell
            {id: choose, operation: custom, input: near_ones, output: chosen}
          outputs.result.generated_by: choose
          validation.expectations:
            - {id: twelve, check: geodata.row_count, args: {path: data/derived/result.parquet, equals: 12}}
      - attest: twelve
    steps: [{tamper: outputs.result, defect: drop}, rehash]
    expect: {check: expectation.holds, code: row_count_equals}
    also: [differential.output_covered] # the attested count was all that checked the rows
  - id: answer-changed-after-its-attestation
    project: ../../projects/georgia-population-grid
    steps: [{edit: {validation.expectations.0.args.equals: 158}}]
    expect: {check: expectation.holds, code: expectation_changed}
  - id: relation-about-no-output
    given: &order
      - edit:
          validation.metamorphic:
            - id: order
              relation: input_permutation_invariance
              outputs: [result]
              key: parcel_id
              source: {path: data/source/parcels.parquet}
              preconditions: {tie_break: None can arise.}
    steps: [{edit: {validation.metamorphic.0.outputs: [other]}}]
    expect: {check: metamorphic.declarations_valid, code: metamorphic_declaration_invalid}
  - id: rank-from-row-order
    given: *order
    verify: {with: [metamorphic]}
    steps: [{replace: "# after the analysis", with: 'result["rank"] = range(len(result))'}, rerun]
    expect: {check: metamorphic.relation_holds, code: permutation_changed_output}
    also: [differential.output_covered]
  - id: output-edited-and-rehashed
    verify: &rerun {with: [rerun]}
    steps: [{tamper: outputs.roads_shown, defect: shift, by: 0.0001}, rehash]
    expect: {check: rerun.outputs_semantically_equal, code: output_semantically_changed}
  - id: needs-a-file-that-is-not-declared
    verify: *rerun
    steps:
      - {write: notes.txt, text: Kept on the side.}
      - {replace: "# after writing", with: (run.root / "notes.txt").read_text()}
      - rehash
    expect: {check: rerun.clean_execution_succeeded, code: clean_rerun_failed}
    also:
      - overrides.source_files_byte_identical
      - rerun.no_hazard_seen
      - rerun.outputs_semantically_equal
      - rerun.validation_report_reproducible
