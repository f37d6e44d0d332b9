schema: oms-scenario/v1
about: A page that says who made the analysis, with what and when.
project: {format: parquet}
verify: {skip: [visual]} # credits-shown.yaml opens it
given:
  - {write: report.html, from: credited.html}
  - edit:
      project.author: {name: Ann Example, email: ann@people.example}
      project.generated_with: {tool: OpenMapStack, url: "https://toolkit.example/"}
      outputs.page: {path: report.html, format: HTML, kind: document, generated_by: near}
      runs.latest.completed_at: "2099-01-05T10:00:00Z"
  - {edit: {completed_at: "2099-01-05T10:00:00Z"}, file: record}
  - rehash
contracts:
  - id: credited
mutations:
  - id: author-without-an-address
    steps: [{remove: [project.author.email]}]
    expect: {check: credits.declaration_valid, code: credits_declaration_invalid}
    also: [credits.rendered_matches]
  - id: time-of-an-earlier-run
    steps: [{replace: "T12:00:00+02:00", with: "T11:00:00+02:00", file: report.html}, rehash]
    expect: {check: credits.rendered_matches, code: credits_rendered_mismatch}
