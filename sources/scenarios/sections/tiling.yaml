schema: oms-scenario/v1
about: A planned command for vector tiles that keep every feature.
project: {format: parquet}
given:
  - write: plan.json
    text: '{"command": ["tylertoo", "--max-zoom=14", "--verbatim", "result.parquet", "result.pmtiles"]}'
contracts:
  - id: as-expected
    probes: &probes
      - check: tiling.command_matches
        args:
          path: plan.json
          field: command
          expected: [tylertoo, result.parquet, result.pmtiles, --verbatim, --max-zoom, "14"]
mutations:
  - id: features-may-be-thinned
    probes: *probes
    steps: [{replace: '"--verbatim", ', with: "", file: plan.json}]
    expect: {check: tiling.command_matches, code: tiler_command_mismatch}
