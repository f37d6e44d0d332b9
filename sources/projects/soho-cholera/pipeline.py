"""Assign each address on John Snow's map to its nearest pump, and total the deaths."""

import geopandas as gpd
from pyproj import Transformer
from pyproj.enums import TransformDirection

from oms_checks.api import record_run

# Named in full, because PROJ's own choice depends on which grid files a machine has.
OSGB36_TO_WGS84 = Transformer.from_pipeline("EPSG:1314")


def shift_datum(layer, direction, crs):
    """Move longitudes and latitudes between OSGB36 and WGS 84. The operation is latitude first."""
    lat, lon = OSGB36_TO_WGS84.transform(layer.geometry.y, layer.geometry.x, direction=direction)
    return layer.set_geometry(gpd.points_from_xy(lon, lat, crs=crs))


def load(path, id_column):
    """Read a layer onto the National Grid, and number its rows from west to east."""
    layer = gpd.read_file(path).drop(columns="Id").to_crs(4326)
    layer = shift_datum(layer, TransformDirection.INVERSE, 4277).to_crs(27700)
    order = layer.get_coordinates().join(layer.drop(columns="geometry"))
    layer = layer.loc[order.sort_values(list(order.columns)).index].reset_index(drop=True)
    layer.insert(0, id_column, layer.index + 1)
    return layer


with record_run(__file__) as run:
    addresses = load(run.source("people"), "address_id")
    pumps = load(run.source("water"), "pump_id")

    # A tie gives an address two rows; the lower pump keeps it.
    assigned = addresses.sjoin_nearest(pumps, distance_col="distance_m").drop(columns="index_right")
    assigned = assigned.sort_values(["address_id", "pump_id"]).drop_duplicates("address_id")
    assigned = assigned.round({"distance_m": 2})

    deaths = assigned.groupby("pump_id")["Count"].sum()
    pumps["deaths"] = pumps["pump_id"].map(deaths).fillna(0).astype(int)
    table = pumps[["pump_id", "deaths"]].assign(share=(pumps["deaths"] / deaths.sum()).round(4))

    assigned.to_parquet(run.output("addresses"), index=False)
    lonlat = shift_datum(pumps.to_crs(4277), TransformDirection.FORWARD, 4326)
    lonlat.to_file(run.output("pumps"), RFC7946="YES")
    table.to_csv(run.output("deaths_by_pump"), index=False)

    total, farthest = addresses["Count"].sum(), assigned["distance_m"].max()
    run.check("geometry_valid", assigned.is_valid.all() and pumps.is_valid.all())
    run.check("crs_known", assigned.crs == "EPSG:27700")
    run.check("no_duplicate_address_id", assigned["address_id"].is_unique)
    run.check("deaths_conserved", table["deaths"].sum() == total, deaths=total)
    run.check("pump_within_walking_distance", farthest <= 500, farthest_m=farthest)
    run.check("share_is_a_fraction", table["share"].between(0, 1).all())
