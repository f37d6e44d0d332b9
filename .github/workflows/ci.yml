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
    timeout-minutes: 60
    steps:
      - name: Install what .ci/run starts from
        run: |
          apt-get update -qq
          apt-get install -y -qq --no-install-recommends ca-certificates git make curl bzip2 python3 python3-venv
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: .ci/run
