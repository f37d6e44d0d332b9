schema: oms-scenario/v1
about: In a browser.
mode: visual
project: {format: parquet}
given:
  - {write: dashboard.html, from: workspace.html}
  - edit:
      presentation.design_language: openmapstack-views/0.1
      presentation.legend: {visible: true}
      presentation.map.basemap: {id: plain, tiles: ["https://tiles.example/{z}/{x}/{y}.png"], attribution: © Example}
contracts:
  - id: loads-and-draws
mutations:
  - id: switch-that-does-nothing
    steps: [{replace: "parcels.hidden = !layer.checked;", with: "", file: dashboard.html}]
    expect: {check: visual.dashboard_loads_in_browser, code: layer_group_not_rendered}
  - id: second-page-hides-that-it-is-exploratory
    given:
      - {write: district.html, from: workspace.html}
      - edit:
          outputs.city: {path: dashboard.html, format: HTML, kind: document, generated_by: near}
          outputs.district: {path: district.html, format: HTML, kind: document, generated_by: near}
          views: [{id: city, output: city, entry: true}, {id: district, output: district}]
      - rehash
    steps: [{replace: "label.hidden = !isMoved();", with: "", file: district.html}, rehash]
    expect: {check: visual.dashboard_loads_in_browser, code: exploratory_label_missing}
