"""Measure the street and count the crimes within reach of each school."""

import geopandas as gpd
import pandas as pd

from oms_checks.api import record_run

METRES = "EPSG:26949"  # NAD83 / Arizona Central; the sources are the same projection in US feet


def load(path, key, name):
    layer = gpd.read_file(path).to_crs(METRES).rename(columns={key: name})
    return layer[[name, "geometry"]].sort_values(name).reset_index(drop=True)


with record_run(__file__) as run:
    reach = run.parameter("reach_m")
    schools = load(run.source("schools"), "POLYID", "school_id")
    streets = load(run.source("streets"), "ID", "street_id")
    crimes = load(run.source("crimes"), "POLYID", "crime_id")

    # Crimes are chosen by true distance, since a drawn circle falls just inside the real one.
    zones = schools.set_geometry(schools.buffer(reach, 64))
    zones["street_length_m"] = [streets.intersection(zone).length.sum() for zone in zones.geometry]
    zones["crimes"] = [crimes.dwithin(school, reach).sum() for school in schools.geometry]

    near = crimes.sjoin_nearest(schools, max_distance=reach, distance_col="distance_m")
    near = near.sort_values(["crime_id", "school_id"]).drop_duplicates("crime_id")
    near = near.drop(columns="index_right").round({"distance_m": 2})

    # The zones overlap, so the totals come from their union and not from their sum.
    street_near = streets.intersection(zones.union_all()).length.sum()
    totals = pd.DataFrame(
        {
            "part": ["near a school", "elsewhere"],
            "street_length_m": [street_near, streets.length.sum() - street_near],
            "crimes": [len(near), len(crimes) - len(near)],
        }
    )

    run.output("zones").unlink(missing_ok=True)  # or GDAL would add to the old file
    zones.round({"street_length_m": 1}).to_file(run.output("zones"), layer="school_zones")
    # NAD83 is taken as WGS 84, which is right to about a metre and needs no grid file.
    lonlat = near.to_crs(4269).set_crs(4326, allow_override=True)
    lonlat.to_file(run.output("crimes_near_schools"), RFC7946="YES")
    totals.round(1).to_csv(run.output("totals"), index=False)

    farthest = near["distance_m"].max()
    run.check("geometry_valid", zones.is_valid.all() and near.is_valid.all())
    run.check("crs_known", zones.crs == METRES)
    run.check("row_count_gt_zero", len(zones) > 0, rows=len(zones))
    run.check("crimes_within_reach", farthest <= reach, farthest_m=farthest)
