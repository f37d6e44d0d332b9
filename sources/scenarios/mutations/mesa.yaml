schema: oms-scenario/v1
about: Mistakes in the Mesa example.
project: ../../projects/mesa-schools
given: [{remove: [validation.expectations]}]
mutations:
  - id: a-buffer-of-300-feet
    steps:
      - replace: schools.buffer(reach, 64)
        with: schools.to_crs(2223).buffer(reach, 64).to_crs(METRES)
      - rerun
    expect: {check: differential.buffer_width, code: buffer_width_disagrees}
    also: [differential.totals_conserved]
  - id: feet-labelled-as-metres
    steps: [{replace: .to_crs(METRES), with: ".set_crs(METRES, allow_override=True)"}, rerun]
    expect: {check: geodata.coordinates_plausible, code: crs_mislabelled}
    also:
      - geodata.layer_extent_within_aoi
      - geodata.coordinates_plausible
      - differential.distance
      - differential.buffer_width
      - differential.rows_and_totals
      - differential.totals_conserved
  - id: crimes-near-two-schools-kept-twice
    steps:
      - replace: near.sort_values(["crime_id", "school_id"]).drop_duplicates("crime_id")
        with: near.loc[near.index.repeat(2)]
      - rerun
    expect: {check: differential.rows_and_totals, code: features_unexpected}
  - id: crimes-at-one-place-counted-once
    steps: [{replace: crimes.dwithin, with: crimes.drop_duplicates("geometry").dwithin}, rerun]
    expect: {check: differential.totals_conserved, code: count_disagrees}
  - id: overlapping-zones-added-up
    soft: The step that makes the totals is one that we cannot follow.
    steps:
      - replace: streets.intersection(zones.union_all()).length.sum()
        with: zones["street_length_m"].sum()
      - rerun
    expect: {check: differential.totals_conserved, code: double_counted}
