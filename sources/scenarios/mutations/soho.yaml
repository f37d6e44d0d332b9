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
  - id: totals-on-the-wrong-pumps
    soft: The total is kept, and a group's own sum is not recomputed when its key is made by the pipeline.
    steps: [{replace: 'pumps["pump_id"].map(deaths)', with: '(14 - pumps["pump_id"]).map(deaths)'}, rerun]
    expect: {check: differential.totals_conserved, code: total_not_conserved}
  - id: outside-the-suite
    given:
      - edit: {validation.suites: [{id: addresses, path: validation/addresses.suite.json, output: addresses}]}
    steps: [{tamper: outputs.addresses, defect: overwrite, column: pump_id, by: null}, rehash]
    expect: {check: suite.expectation_holds, code: suite_expectation_failed}
