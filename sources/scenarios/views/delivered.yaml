schema: oms-scenario/v1
about: A delivered page, in a browser.
mode: visual
project: {format: parquet}
verify: {only: [delivery.web_view_loads]}
given:
  - write: view.html
    text: <p>Twelve parcels qualify.<p data-openmapstack-provenance>From the Synthetic Registry
  - edit:
      outputs.view: {path: view.html, format: HTML, kind: document, generated_by: near}
      delivery:
        schema: openmapstack-delivery/v1
        targets: [{id: main, kind: dashboard, output: view}]
mutations:
  - id: provider-not-named
    steps: [{replace: the Synthetic Registry, with: open data, file: view.html}]
    expect: {check: delivery.web_view_loads, code: delivery_view_unhealthy}
