schema: oms-scenario/v1
about: Credits, in a browser.
mode: visual
project: {format: parquet}
given:
  - {write: report.html, from: credited.html}
  - edit:
      project.author: {name: Ann Example, email: ann@people.example}
      project.generated_with: {tool: OpenMapStack, url: "https://toolkit.example/"}
      outputs.page: {path: report.html, format: HTML, kind: document, generated_by: near}
      runs.latest.completed_at: "2099-01-05T10:00:00Z"
  - {edit: {completed_at: "2099-01-05T10:00:00Z"}, file: record}
  - rehash
mutations:
  - id: hidden-by-a-style-sheet
    steps: [{replace: <title>, with: "<style>time {display: none}</style><title>", file: report.html}, rehash]
    expect: {check: visual.credits_visible_in_browser, code: credits_not_visible}
