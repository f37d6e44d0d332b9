schema: oms-scenario/v1
about: In a browser.
mode: visual
project: {format: parquet}
given:
  - {write: dashboard.html, from: dashboard.html}
  - edit:
      presentation.design_language: openmapstack-views/0.1
      presentation.legend: {visible: true}
      presentation.map.basemap: {id: plain, tiles: ["https://tiles.example/{z}/{x}/{y}.png"], attribution: © Example}
contracts:
  - id: loads-and-draws
mutations:
  - id: switch-that-does-nothing
    steps: [{replace: "parcels.hidden = !a.checked;", with: "", file: dashboard.html}]
    expect: {check: visual.dashboard_loads_in_browser, code: layer_group_not_rendered}
