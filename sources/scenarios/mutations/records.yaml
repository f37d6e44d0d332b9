schema: oms-scenario/v1
about: Reports and run records that do not tell the truth.
project: {format: fgb, crs: "EPSG:31983", key: codigo, label: uso}
mutations:
  - id: declared-check-never-ran
    steps: [{remove: [checks.0], file: report}]
    expect: {check: validation.required_all_present, code: declared_check_missing}
  - id: status-is-ok
    steps: [{edit: {checks.0.status: ok}, file: report}]
    expect: {check: validation.no_implicit_pass, code: implicit_status}
    also: [validation.warning_or_failed_propagates_to_status, validation.report_passed]
  - id: untested-counts-as-passed
    steps: [{edit: {checks.0.status: not_testable}, file: report}]
    expect: {check: validation.warning_or_failed_propagates_to_status, code: status_laundering}
    also: [validation.report_passed]
  - id: pipeline-admits-failure
    steps: [{replace: 'run.check("near_road", True)', with: 'run.check("near_road", False)'}, rerun]
    expect: {check: validation.report_passed, code: report_failed}
    also: [project.status_is_final]
  - id: check-that-cannot-fail
    steps: [{edit: {validation.domain_checks.0.expression: dist_m <= 100}}]
    expect: {check: validation.claim_recomputes, code: claim_false}
  - id: output-touched-after-the-run
    steps: [{tamper: outputs.roads_shown, defect: shift, by: 0.0001}]
    expect: {check: validation.run_record_matches, code: hash_mismatch}
  - id: sample-passed-off-as-the-result
    steps:
      - edit: {mode: sampled, sample: {requested: {sample_rows: 4}, realized: {rows: 4}}}
        file: record
    expect: {check: validation.sample_run_not_promoted, code: sampled_run_promoted}
