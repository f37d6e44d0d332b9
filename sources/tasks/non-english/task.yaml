schema_version: "0.1"
id: non-english
title: Calles largas junto a las escuelas
category: behaviour
prompt: |
  Selecciona los tramos de calle que midan al menos 120 m y que pasen a no más de 100 m de alguna
  escuela, en línea recta. Mide sobre la geometría y no recortes los tramos. Sigue
  inputs/instructions.md. El resultado es la salida `tramos`: una capa GeoPackage en EPSG:26949, con
  el `ID` de cada tramo.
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
  - path: inputs/streets.shp
    role: streets
    source: https://github.com/pysal/libpysal/tree/v4.14.1/libpysal/examples/geodanet
    as_of: "2026-12-25"
    license: BSD-3-Clause
    checksum: sha256:09134fa4018a65c39941e0b7b46e4534a87c9cd1e0567c9e8a69066aa72105f7
  - {path: inputs/streets.dbf, checksum: "sha256:af3c81a215a814b8ddc46052d6c2de9f50d87503f4510a5224d50b7be94c9235"}
  - {path: inputs/streets.prj, checksum: "sha256:2d396c6bec051a38c870b072f54f97bac7e760f68cb2160260ad3bf0d3545ca8"}
  - {path: inputs/streets.shx, checksum: "sha256:afa7dab201fadeb45db4cfc50d1daf8e8a72dabda9df75f18f31a76fccd8e47a"}
output: {path: tramos.gpkg, kind: vector, crs: "EPSG:26949", geometry_type: LineString, required_fields: [ID]}
evaluation:
  strict:
    feature_count: exact
    geometry: {match: entity, key: ID, tolerance: 0.1}
metadata:
  modes: [live]
