schema: oms-scenario/v1
about: A correction to a source, from its declaration to the output.
project: {format: gpkg, crs: "EPSG:27700", key: TOID, geometry: shape}
mutations:
  - id: no-author
    steps: [{remove: [overrides.0.created_by]}]
    expect: {check: overrides.every_override_has_provenance, code: override_missing_provenance}
  - id: no-evidence
    steps: [{remove: [overrides.0.evidence]}]
    expect: {check: overrides.evidence_not_placeholder, code: placeholder_evidence}
  - id: unknown-action
    steps: [{edit: {overrides.0.action: modify}}]
    expect: {check: overrides.declarations_valid, code: override_invalid}
    also: [differential.rows_and_totals, differential.output_covered] # it cannot be replayed
  - id: source-never-said-that
    steps: [{edit: {overrides.0.change.from: forest}}]
    expect: {check: overrides.from_value_matches_source, code: from_value_mismatch}
  - id: rejected-by-the-pipeline
    steps: [{edit: {checks.1.results.0.status: rejected}, file: report}]
    expect: {check: overrides.reported_applied, code: override_status_mismatch}
  - id: reported-but-not-applied
    steps: [{replace: '= "industrial"', with: '= "farm"'}, rerun]
    expect: {check: overrides.reached_output, code: override_not_applied}
    also: [differential.carried_values]
