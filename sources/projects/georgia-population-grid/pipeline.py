"""Move Georgia's 1990 population from counties to square cells, in proportion to area."""

import geopandas as gpd
import numpy as np
import shapely

from oms_checks.api import record_run


def grid_over(layer, size):
    """Cells on multiples of `size`, so that a cell's id and place do not depend on the data."""
    west, south, east, north = (layer.total_bounds // size).astype(int)
    column, row = np.mgrid[west : east + 1, south : north + 1].reshape(2, -1)
    boxes = shapely.box(column * size, row * size, (column + 1) * size, (row + 1) * size)
    ids = [f"E{x}N{y}" for x, y in zip(column, row, strict=True)]
    return gpd.GeoDataFrame({"cell_id": ids}, geometry=boxes, crs=layer.crs)


with record_run(__file__) as run:
    # The file has no .prj. Its own latitude and longitude columns test the CRS that we give it.
    census = gpd.read_file(run.source("census")).set_crs(26916)
    stated = gpd.GeoSeries.from_xy(census["Longitud"], census["Latitude"], crs=4269)
    offset_m = census.centroid.distance(stated.to_crs(census.crs)).median()

    counties = census[["AreaKey", "TotPop90", "geometry"]].to_crs(5070).sort_values("AreaKey")
    counties["area_km2"] = counties.area / 1e6

    cells = grid_over(counties, run.parameter("cell_size_m"))
    pieces = counties.overlay(cells, how="intersection", keep_geom_type=True)
    pieces["population"] = pieces["TotPop90"] * (pieces.area / 1e6) / pieces["area_km2"]
    grid = cells.merge(pieces.groupby("cell_id", as_index=False)["population"].sum())
    grid = grid.round({"population": 3})

    counties.round({"area_km2": 3}).to_parquet(run.output("counties"), index=False)
    run.output("grid").unlink(missing_ok=True)  # or GDAL would add to the old file
    grid.to_file(run.output("grid"), layer="population_grid")

    before, after = counties["TotPop90"].sum(), round(grid["population"].sum())
    run.check("geometry_valid", counties.is_valid.all() and grid.is_valid.all())
    run.check("crs_known", grid.crs == "EPSG:5070")
    run.check("no_duplicate_cell_id", grid["cell_id"].is_unique)
    run.check("source_crs_fits", offset_m < 1000, median_offset_m=round(offset_m))
    run.check("population_conserved", before == after, in_counties=before, in_cells=after)
    run.check("population_not_negative", (grid["population"] >= 0).all())
