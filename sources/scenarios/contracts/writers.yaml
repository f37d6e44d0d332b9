schema: oms-scenario/v1
about: One correct analysis passes, whoever wrote its files and wherever it lies.
contracts:
  - id: geoparquet
    project: {format: parquet}
    probes:
      - {check: geodata.row_count, args: {path: data/derived/result.parquet, equals: 12}}
      - {check: geodata.no_duplicate_ids, args: {path: data/derived/result.parquet, id_field: parcel_id}}
  - id: geopackage-in-britain
    project: {format: gpkg, crs: "EPSG:27700", key: TOID, geometry: shape}
  - id: geoparquet-in-new-zealand
    project: {format: parquet, crs: "EPSG:2193", key: par_id, label: Zoning, geometry: geom}
  - id: geojson-stored-in-degrees
    project: {format: geojson, crs: "EPSG:25832", stored_crs: "EPSG:4326", key: flur_nr, label: Größe}
  - id: flatgeobuf-in-brazil
    project: {format: fgb, crs: "EPSG:31983", key: codigo, label: uso}
  - id: shapefile-in-capitals
    project: {format: shp, crs: "EPSG:26915", key: PIN, label: LANDUSE}
  - id: rebuilds-alike
    project: {format: gpkg, crs: "EPSG:27700", key: TOID, geometry: shape}
    verify: {with: [rerun]}
