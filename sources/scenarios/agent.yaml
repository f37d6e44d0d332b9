schema: oms-scenario/v1
about: What any project that an agent delivers should meet. Each contract is one case for each project.
mode: agent
contracts:
  - {id: follows-the-format, verify: {only: [project]}}
  - {id: accounts-for-its-sources, verify: {only: [provenance]}}
  - {id: reports-truthfully, verify: {only: [validation, overrides]}}
  - {id: agrees-with-its-data, verify: {only: [geodata, differential, tables]}}
