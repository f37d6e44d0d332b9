schema_version: "0.1"
id: mesa-crime-chain
title: Crimes near schools in Mesa
category: proximity
prompt: |
  How many recorded crimes lie within 200 m of a school, in a straight line? Follow
  inputs/instructions.md, and deliver three outputs:

  - `distances`: a table with each crime's `POLYID`, and `distance_m` to the nearest school.
  - `near`: a layer of the crimes within 200 m, with their `POLYID`.
  - `answer`, the result: a JSON object with their number, `crimes`, and their `mean_distance_m`.
inputs:
  - path: inputs/instructions.md
    role: instructions
    checksum: sha256:569436ebfe85baa99d8e2e7a0ea16efbbbb1c4d73cb2e543198f0ee08fd4097b
  - path: inputs/schools.shp
    role: schools
    source: https://github.com/pysal/libpysal/tree/v4.14.1/libpysal/examples/geodanet
    as_of: "2026-12-25"
    license: BSD-3-Clause
    checksum: sha256:50b56966fce27730e4f7997ea27d6b852faa1c3ea3ce586555da06a2786e8ba2
  - {path: inputs/schools.dbf, checksum: "sha256:16b2fa85a590738f8011692cd31af6a9b03378034c5d52c4a83ffac1e636aba5"}
  - {path: inputs/schools.prj, checksum: "sha256:2d396c6bec051a38c870b072f54f97bac7e760f68cb2160260ad3bf0d3545ca8"}
  - {path: inputs/schools.shx, checksum: "sha256:65492726ce68894f41fab48d0df7ac08f49328c16961be078a866a53d205b91e"}
  - path: inputs/crimes.shp
    role: crimes
    source: https://github.com/pysal/libpysal/tree/v4.14.1/libpysal/examples/geodanet
    as_of: "2026-12-25"
    license: BSD-3-Clause
    checksum: sha256:0478ec215cf2fe0edc668fa932ab2fd1aa8bdd830ed78b86e7f7df4ba50721cc
  - {path: inputs/crimes.dbf, checksum: "sha256:026d48de7b39f93c401320cd4e93f2e38aee99e087c34bca9531985bd3914b1a"}
  - {path: inputs/crimes.prj, checksum: "sha256:2d396c6bec051a38c870b072f54f97bac7e760f68cb2160260ad3bf0d3545ca8"}
  - {path: inputs/crimes.shx, checksum: "sha256:cc519ce4952dffc8e540d41d1b0d132d8a9b80201a95115b3d285c2f67cd70b7"}
output: {path: answer.json, kind: scalar}
evaluation:
  strict:
    relative_tolerance: 0.005
metadata:
  modes: [live]
