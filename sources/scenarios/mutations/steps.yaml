schema: oms-scenario/v1
about: An output that departs from its declared steps, with every digest in order.
project: {format: gpkg, crs: "EPSG:27700", key: TOID, geometry: shape}
mutations:
  - id: small-parcels-kept
    steps: [{replace: ">= 2000", with: ">= 1500"}, rerun]
    expect: {check: differential.filter_holds, code: filter_violated}
  - id: parcel-dropped
    steps: [{tamper: outputs.result, defect: drop}, rehash]
    expect: {check: differential.rows_and_totals, code: features_missing}
  - id: labels-exchanged
    steps: [{tamper: outputs.result, defect: relabel, column: land_use}, rehash]
    expect: {check: differential.carried_values, code: attribute_changed}
  - id: areas-doubled
    project: {format: shp, crs: "EPSG:26915", key: PIN, label: LANDUSE}
    steps: [{tamper: outputs.result, defect: scale, column: area_m2}, rehash]
    expect: {check: differential.measured_field, code: measure_disagrees}
  - id: owners-exchanged
    given:
      - {write: data/source/owners.csv, text: "TOID,owner\n3,Crown\n4,Church\n5,Parish\n6,Trust\n9,Mill\n10,Abbey\n11,Crown\n12,Mill\n"}
      - edit:
          sources.owners:
            provider: Synthetic Registry
            dataset: owners
            source_url: https://data.example/owners
            access: {method: download, retrieved_at: 2026-01-05}
            version: {identifier: "1"}
            pin: {class: local_snapshot, path: data/source/owners.csv, sha256: x, captured_at: 2026-01-05}
            selection: {filter: all}
            license: {name: CC0-1.0, url: "https://data.example/licence"}
            rationale: The only list.
          processing.steps.5: {id: own, operation: left_join, input: near_ones, target: owners, "on": TOID, output: owned}
          outputs.result.generated_by: own
      - replace: "# after the analysis"
        with: result = result.merge(run.read("owners"), how="left", on="TOID")
      - repin
      - rerun
    steps: [{tamper: outputs.result, defect: relabel, column: owner}, rehash]
    expect: {check: differential.joined_values, code: join_disagrees}
  - id: operation-misspelt
    steps: [{edit: {processing.steps.1.operation: calculate_aera}}]
    expect: {check: differential.steps_sound, code: step_misspelt}
    also: [differential.output_covered]
  - id: filter-on-no-such-column
    given: [{edit: {processing.language: oms-steps/v1}}]
    steps: [{edit: {processing.steps.2.expression: size_m2 >= 2000}}]
    expect: {check: differential.steps_sound, code: step_invalid}
    also: # none of them can be tested
      - differential.filter_holds
      - differential.rows_and_totals
      - differential.output_covered
      - presentation.controls_match_pipeline
  - id: undeclared-column-in-the-wrong-unit
    given:
      - replace: '    write(result, run.output("result"))'
        with: "    result[\"size_ha\"] = result.area / 1e4\n    write(result, run.output(\"result\"))"
      - rerun
    steps: [{replace: "/ 1e4", with: "/ 1e6"}, rerun]
    expect: {check: differential.values_explained, code: unit_contradicted}
