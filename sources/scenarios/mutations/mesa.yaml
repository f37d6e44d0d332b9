schema: oms-scenario/v1
about: Mistakes in the Mesa example.
project: ../../projects/mesa-schools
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
      - differential.carried_values
      - differential.buffer_width
      - differential.totals_conserved
  - id: crimes-near-two-schools-kept-twice
    steps:
      - replace: near.sort_values(["crime_id", "school_id"]).drop_duplicates("crime_id")
        with: near.loc[near.index.repeat(2)]
      - rerun
    expect: {check: differential.rows_and_totals, code: rows_multiplied}
    also: [differential.totals_conserved] # the totals count them twice too
  - id: crimes-at-one-place-counted-once
    steps: [{replace: crimes.dwithin, with: crimes.drop_duplicates("geometry").dwithin}, rerun]
    expect: {check: differential.totals_conserved, code: count_disagrees}
  - id: overlapping-zones-added-up
    steps:
      - replace: streets.intersection(zones.union_all()).length.sum()
        with: zones["street_length_m"].sum()
      - rerun
    expect: {check: differential.totals_conserved, code: total_not_conserved}
  - id: crimes-at-one-place-merged-and-declared
    soft: The steps declare it, and only a reader knows that each point is a crime of its own.
    steps:
      - {replace: '"POLYID", "crime_id")', with: '"POLYID", "crime_id").drop_duplicates("geometry")'}
      - edit:
          processing.steps.2:
            id: load_crimes
            operation: deduplicate
            source: crimes
            key: geometry
            keep: first
            rename: {POLYID: crime_id}
            output_crs: EPSG:26949
            output: points
      - rerun
