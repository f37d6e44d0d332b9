schema: oms-scenario/v1
about: Mistakes in the Jacksboro example.
project: ../../projects/jacksboro-slopes
mutations:
  - id: square-cells-in-degrees
    steps: [{replace: (8 * width), with: (8 * height)}, rerun]
    expect: {check: differential.raster_values, code: value_disagrees}
  - id: nodata-not-declared
    steps: [{replace: "profile, NO_SLOPE)", with: "profile, None)"}, rerun]
    expect: {check: geodata.raster_sound, code: nodata_undeclared}
    also: [differential.raster_values]
  - id: half-a-cell-off
    steps:
      - replace: "    write(run.output(\"classes\")"
        with: "    profile[\"transform\"] @= rasterio.Affine.translation(0.5, 0.5)\n    write(run.output(\"classes\")"
      - rerun
    expect: {check: geodata.raster_fits_source, code: grid_shifted}
    also: [differential.raster_values, differential.output_covered]
