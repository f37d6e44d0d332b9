schema: oms-scenario/v1
about: Mistakes in the Helsinki example.
project: ../../projects/helsinki-taxis
mutations:
  - id: one-way-signs-ignored
    steps: [{replace: 'way.oneway != "yes"', with: way.oneway != True}, rerun]
    expect: {check: differential.network_costs, code: distance_disagrees}
  - id: edges-counted-in-work-that-we-cannot-follow
    given: [{edit: {processing.steps.1.turn_costs: none}}]
    steps: [{replace: 'weight="length"', with: 'weight="metres"'}, rerun]
    expect: {check: geodata.network_costs_possible, code: shorter_than_straight_line}
    also: [differential.values_explained]
  - id: streets-left-out-before-work-that-we-cannot-follow
    given: [{edit: {processing.steps.1.turn_costs: none}}]
    steps: [{replace: '"unclassified", "residential"', with: '"unclassified", "service"'}, rerun]
    expect: {check: differential.script_follows_steps, code: step_contradicted}
