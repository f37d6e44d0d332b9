schema: oms-scenario/v1
about: A step that belongs to a dbt model, and the receipt that binds them.
project: {format: parquet}
given:
  - {write: write_receipt.py, from: write_receipt.py}
  - {write: models/large.sql, text: select * from measured where area_m2 >= 2000}
  - {write: integration.json}
  - {replace: 'run.check("near_road", True)', with: "run.check(\"near_road\", True)\n    from write_receipt import write\n    write(run.conclude())"}
  - edit:
      outputs.receipt: {path: integration.json, format: JSON, kind: document, generated_by: near}
      processing.steps.2.integration: models
      runtime.implementation.dependencies: [write_receipt.py, models]
      integrations:
        schema: openmapstack-integrations/v1
        evidence: receipt
        bindings:
          - id: models
            role: transformation
            owner: dbt
            definition: models
            sha256: sha256:fec069b65a911683989a7b4440164dd2cabc482154cf6110b37cc72cf895ea90
            steps: [large]
            steps_sha256: sha256:11a691f19daf4ff303add62127a871c177a2c67fdf30f9d44ae0e82ecc623645
  - rerun
contracts:
  - id: bound
mutations:
  - id: model-edited-behind-the-manifest
    steps: [{replace: "2000", with: "1500", file: models/large.sql}, rerun, rehash]
    expect: {check: integration.bindings_valid, code: integration_binding_invalid}
    also: [integration.evidence_matches]
  - id: receipt-of-other-code
    steps: [{replace: write(run.conclude()), with: ""}, rerun]
    expect: {check: integration.evidence_matches, code: integration_evidence_mismatch}
