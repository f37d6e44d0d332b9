schema: oms-scenario/v1
about: A delivered page and its receipt.
project: {format: parquet}
verify: {skip: [delivery.web_view_loads]} # views/delivered.yaml opens a page
given:
  - write: view.html
    text: |
      <script type="application/json">{"analytical_outputs": {
        "result": "${sha256:data/derived/result.parquet}",
        "roads_shown": "${sha256:data/derived/roads.parquet}"}}</script>
  - write: receipt.json
    text: |
      {"view_sha256": "${sha256:view.html}", "metadata": {"analytical_outputs": {
        "result": "${sha256:data/derived/result.parquet}",
        "roads_shown": "${sha256:data/derived/roads.parquet}"}}}
  - edit:
      outputs.view: {path: view.html, format: HTML, kind: document, generated_by: near}
      outputs.receipt: {path: receipt.json, format: JSON, kind: document, generated_by: near}
      delivery:
        schema: openmapstack-delivery/v1
        targets: [{id: main, kind: dashboard, output: view, evidence: receipt, inputs: [result, roads_shown]}]
  - rehash
mutations:
  - id: shown-but-not-an-input
    steps: [{edit: {delivery.targets.0.inputs: [result]}}]
    expect: {check: delivery.declaration_valid, code: delivery_declaration_invalid}
  - id: page-edited-after-its-receipt
    steps: [{replace: <script, with: <h1>Approved</h1><script, file: view.html}, rehash]
    expect: {check: delivery.evidence_matches, code: delivery_evidence_mismatch}
  - id: layer-of-no-output
    steps: [{edit: {presentation.map.layers.1.source: streets}}]
    expect: {check: presentation.layers_reference_outputs, code: presentation_source_unresolved}
