schema: oms-scenario/v1
about: Written findings that cite the result.
project: {format: parquet}
given:
  - {write: write_findings.py, from: write_findings.py}
  - {write: findings.md}
  - {replace: 'run.check("near_road", True)', with: "run.check(\"near_road\", True)\n    from write_findings import write\n    write(run.conclude())"}
  - edit:
      outputs.findings: {path: findings.md, format: Markdown, kind: document, generated_by: near}
      findings: {schema: openmapstack-findings/v1, output: findings}
      runtime.implementation.dependencies: [write_findings.py]
  - rerun
contracts:
  - id: of-this-run
    verify: {with: [rerun]}
mutations:
  - id: number-edited-by-hand
    steps: [{replace: "**12 parcels", with: "**21 parcels", file: findings.md}, rehash]
    expect: {check: findings.artifact_matches, code: findings_inconsistent}
  - id: not-rewritten-by-a-later-run
    steps: [{replace: write(run.conclude()), with: ""}, rerun]
    expect: {check: findings.artifact_matches, code: findings_inconsistent}
