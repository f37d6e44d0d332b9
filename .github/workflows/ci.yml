name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    container:
      image: debian:bookworm # .ci/run installs this release's PostGIS and QGIS
      options: --init
    timeout-minutes: 45
    steps:
      - name: Install what .ci/run starts from
        run: |
          apt-get update -qq
          apt-get install -y -qq --no-install-recommends ca-certificates git make python3 python3-venv
      - uses: actions/checkout@v4
      - run: .ci/run
