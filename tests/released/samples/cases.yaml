schema: oms-scenario/v1
project: project
mutations:
  - id: no-readme
    steps: [{delete: README.md}]
    expect: {check: project.has_readme, code: readme_missing}
