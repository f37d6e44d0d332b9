schema_version: "0.1"
id: georgia-density
title: Georgia's densest counties in 1990
category: measurement
prompt: |
  Which of Georgia's counties had more than 200 people to the square kilometre in 1990? The
  population is `TotPop90`, and the coordinates are NAD83 / UTM zone 16N. Follow
  inputs/instructions.md, and deliver three outputs:

  - `state`: a JSON object with the state's number of `counties`, and its `population`.
  - `areas`: a table with each county's `AreaKey`, and its `area_km2`.
  - `dense`, the result: a CSV table of those counties, with `AreaKey` and `people_per_km2`.
inputs:
  - path: inputs/instructions.md
    role: instructions
    checksum: sha256:569436ebfe85baa99d8e2e7a0ea16efbbbb1c4d73cb2e543198f0ee08fd4097b
  - path: inputs/G_utm.shp
    role: counties
    source: https://github.com/pysal/libpysal/tree/v4.14.1/libpysal/examples/georgia
    as_of: "2026-12-25"
    license: BSD-3-Clause
    checksum: sha256:10a1189649666008807c81153e8d5f2be25e016c52e7831df36f0951fda4f1c5
  - {path: inputs/G_utm.cpg, checksum: "sha256:09fc313075748ce8ead962229ed89c919d5a9ff71974ee725a0b48bb87d975a2"}
  - {path: inputs/G_utm.dbf, checksum: "sha256:2ce4f154e27e8f9a65dc2f8ceaa2a98dc2ba54a61d7595c862fb0519cc64aefa"}
  - {path: inputs/G_utm.shx, checksum: "sha256:791f5066d25f4dde9dea9d859915d9bfdee398950c7483fbca944bb715d3254a"}
output: {path: dense.csv, kind: table}
evaluation:
  strict:
    key: AreaKey
    numeric_tolerance: {people_per_km2: {relative: 0.01}}
metadata:
  modes: [live]
