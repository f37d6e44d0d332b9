schema: oms-scenario/v1
about: Mistakes in the Georgia example, without its attested answers.
project: ../../projects/georgia-population-grid
given: [{remove: [validation.expectations]}]
mutations:
  - id: the-wrong-utm-zone
    steps: [{replace: set_crs(26916), with: set_crs(26917)}, rerun]
    expect: {check: differential.carried_values, code: geometry_changed}
    also: [project.status_is_final, validation.report_passed, geodata.layer_extent_within_aoi, differential.totals_conserved]
  - id: hectares-as-square-kilometres
    steps: [{replace: counties.area / 1e6, with: counties.area / 1e4}, rerun]
    expect: {check: differential.measured_field, code: measure_disagrees}
    also:
      - project.status_is_final
      - validation.report_passed
      - geodata.conserves_field
      - differential.totals_conserved
  - id: population-copied-not-shared
    steps: [{replace: ' * (pieces.area / 1e6) / pieces["area_km2"]', with: ""}, rerun]
    expect: {check: differential.totals_conserved, code: total_not_conserved}
    also: [project.status_is_final, validation.report_passed, geodata.conserves_field]
  - id: a-grid-one-column-short
    steps: [{replace: "west : east + 1", with: "west:east"}, rerun]
    expect: {check: differential.totals_conserved, code: total_not_conserved}
    also: [project.status_is_final, validation.report_passed, geodata.conserves_field]
  - id: shared-equally-not-by-area
    steps:
      - replace: '* (pieces.area / 1e6) / pieces["area_km2"]'
        with: / pieces.groupby("AreaKey")["AreaKey"].transform("size")
      - rerun
    expect: {check: differential.totals_conserved, code: total_not_conserved}
  - id: county-listed-twice
    steps: [{tamper: outputs.counties, defect: duplicate}, rehash]
    expect: {check: geodata.key_is_unique, code: key_not_unique}
    also: [geodata.keeps_source_rows, differential.rows_and_totals]
  - id: shared-equally-and-declared
    soft: The steps declare it, and nothing in the project says that it is the wrong method.
    steps:
      - replace: '* (pieces.area / 1e6) / pieces["area_km2"]'
        with: / pieces.groupby("AreaKey")["AreaKey"].transform("size")
      - edit:
          processing.steps.4: {id: cut, operation: intersection, input: projected, target: cells, output: pieces}
          processing.steps.5:
            id: share_out
            operation: calculate
            input: pieces
            group_by: AreaKey
            expression: people = TotPop90 / count()
            output: shared
          processing.steps.6:
            id: apportion
            operation: aggregate
            input: shared
            target: cells
            group_by: cell_id
            expression: population = sum(people)
            output: grid
      - rerun
