schema: oms-scenario/v1
about: Two pages, of which one has controls of its own.
project: {format: parquet}
given:
  - {write: city.html, text: <p>All parcels}
  - {write: district.html, text: <p>One district}
  - edit:
      outputs.city: {path: city.html, format: HTML, kind: document, generated_by: near}
      outputs.district: {path: district.html, format: HTML, kind: document, generated_by: near}
      views:
        - {id: city, output: city, archetype: workspace, scope: city, entry: true}
        - id: district
          output: district
          archetype: report
          scope: district
          presentation: {controls: {filters: [{id: size, field: area_m2, canonical: 2000}]}}
  - rehash
contracts:
  - id: two-pages
mutations:
  - id: page-of-no-output
    steps: [{edit: {views.1.output: districts}}]
    expect: {check: views.declaration_valid, code: view_output_unresolved}
  - id: one-page-starts-at-another-limit
    steps: [{edit: {views.1.presentation.controls.filters.0.canonical: 1500}}]
    expect: {check: presentation.controls_match_pipeline, code: control_pipeline_drift}
