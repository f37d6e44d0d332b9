schema_version: "0.1"
id: soho-pumps
title: Cholera deaths by nearest pump
category: proximity
prompt: |
  Give each address on John Snow's map to its nearest pump, in a straight line. `Count` is the
  deaths at an address. Number the pumps from 1, in the order of their file. Follow
  inputs/instructions.md, and deliver two outputs:

  - `by_pump`: a table of every `pump`, with its `deaths`.
  - `answer`, the result: a JSON object with the `pump` that has most deaths, and `mean_distance_m`,
    the distance on the ground from it to those deaths, on average.
inputs:
  - path: inputs/instructions.md
    role: instructions
    checksum: sha256:569436ebfe85baa99d8e2e7a0ea16efbbbb1c4d73cb2e543198f0ee08fd4097b
  - path: inputs/SohoPeople.shp
    role: addresses
    source: https://github.com/pysal/libpysal/tree/v4.14.1/libpysal/examples/snow_maps
    as_of: "2026-12-25"
    license: BSD-3-Clause
    checksum: sha256:7c3fe6db8e0e49ebc61a3a87c4783167edefb53c56c5dbc869c12b6fa5a24a0c
  - {path: inputs/SohoPeople.dbf, checksum: "sha256:c2b709031c31be332995779ab2d194fd69a32cd63da4cadae76b8b134001645d"}
  - {path: inputs/SohoPeople.prj, checksum: "sha256:f2e7fb14d55bdd8d6a3bc2c272a48729d8f9d0ad72936e20eae6a9a81c2fccd0"}
  - {path: inputs/SohoPeople.shx, checksum: "sha256:33b87e44e9035b4ef0063cd31cf287aa766be6dfb7a2c6eb57b21b5afb8efc87"}
  - path: inputs/SohoWater.shp
    role: pumps
    source: https://github.com/pysal/libpysal/tree/v4.14.1/libpysal/examples/snow_maps
    as_of: "2026-12-25"
    license: BSD-3-Clause
    checksum: sha256:3f4fc3f6a702cce87d0c1f518fe479a9c7c45420aa2d40d6fce49b3ef376ff65
  - {path: inputs/SohoWater.dbf, checksum: "sha256:74a3f3afc3a0b9c8a0239f4389c6097dd30056202ad2320be800bf66d3a7cb85"}
  - {path: inputs/SohoWater.prj, checksum: "sha256:f2e7fb14d55bdd8d6a3bc2c272a48729d8f9d0ad72936e20eae6a9a81c2fccd0"}
  - {path: inputs/SohoWater.shx, checksum: "sha256:84f5cbf101fcf8a6cd22125d4909d042a8c2b972bb9a10f427fc0a9412172541"}
output: {path: answer.json, kind: scalar}
evaluation:
  strict:
    relative_tolerance: 0.01
metadata:
  modes: [live]
