schema: oms-scenario/v1
about: Mistakes in the Soho example. Its attested answer is taken away, as most projects have none.
project: ../../projects/soho-cholera
given: [{remove: [validation.expectations, validation.suites]}]
mutations:
  - id: distances-in-web-mercator
    steps:
      - replace: addresses.sjoin_nearest(pumps, distance_col="distance_m")
        with: addresses.to_crs(3857).sjoin_nearest(pumps.to_crs(3857), distance_col="distance_m").to_crs(27700)
      - rerun
    expect: {check: differential.distance, code: distance_disagrees}
  - id: addresses-counted-not-deaths
    steps:
      - {replace: 'groupby("pump_id")["Count"].sum()', with: 'groupby("pump_id")["Count"].count()'}
      - rerun
    expect: {check: geodata.conserves_field, code: total_not_conserved}
    also: [project.status_is_final, validation.report_passed, differential.totals_conserved]
  - id: repeated-places-dropped
    steps: [{replace: 'drop_duplicates("address_id")', with: 'drop_duplicates("geometry")'}, rerun]
    expect: {check: geodata.keeps_source_rows, code: rows_not_kept}
    also: [differential.rows_and_totals]
  - id: a-pump-left-out
    steps: [{replace: "sjoin_nearest(pumps,", with: "sjoin_nearest(pumps.drop(index=6),"}, rerun]
    expect: {check: differential.distance, code: distance_disagrees}
    also: [differential.totals_conserved] # the other two outputs are wrong as well
  - id: totals-on-the-wrong-pumps
    steps: [{replace: 'pumps["pump_id"].map(deaths)', with: '(14 - pumps["pump_id"]).map(deaths)'}, rerun]
    expect: {check: differential.totals_conserved, code: total_not_conserved}
  - id: shares-of-the-largest-total
    steps: [{replace: / deaths.sum(), with: / deaths.max()}, rerun]
    expect: {check: differential.computed_values, code: value_disagrees}
  - id: a-pump-missing-from-the-source
    soft: The outputs follow from the source, and only a figure from elsewhere shows what it lacks.
    steps:
      - {tamper: sources.water, defect: drop}
      - edit: {sources.water.access.file.row_count: 12}
      - repin
      - rerun
  - id: pumps-moved
    steps: [{tamper: outputs.pumps, defect: shift}, rehash]
    expect: {check: differential.output_covered, code: geometry_changed}
  - id: outside-the-suite
    given:
      - edit: {validation.suites: [{id: addresses, path: validation/addresses.suite.json, output: addresses}]}
    steps: [{tamper: outputs.addresses, defect: overwrite, column: pump_id, by: null}, rehash]
    expect: {check: suite.expectation_holds, code: suite_expectation_failed}
    also: [differential.distance]
