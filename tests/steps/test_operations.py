"""Each operation, under `oms-steps/v1`: a right result is checked in full, and a wrong one fails.

A case is the steps, a script that follows them, and one change to that script.
"""

import warnings

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
import yaml

from oms_checks.steps.operations import OPERATIONS
from oms_checks.steps.operations.base import Group, Operation
from oms_checks.steps.replay import engine
from oms_checks.steps.replay.run import execute
from tests.helpers.mini import strict, study, verdicts
from tests.steps.chains import sources
from tests.support import BOW_TIE, X, Y, layer

TABLES = sources(1)
TABLES["sales"] = pd.DataFrame({"id": [1, 1, 2, 3], "paid": [5, 7, 11, 13]})
TABLES["places"] = pd.DataFrame({"id": [1, 2], "lon": [25.1, 25.3], "lat": [58.2, 58.4]})
TABLES["ties"] = layer([BOW_TIE], id=[1])
TABLES["more"] = TABLES["sites"][:5].assign(id=range(101, 106))
TABLES["groups"] = TABLES["plots"].dropna().dissolve("kind", as_index=False)[["kind", "geometry"]]
SHARES = """
p = zones.assign(whole=zones.area).overlay({}, keep_geom_type=True)
t = lakes.assign(living=lakes.lake.map((p.people * p.area / p.whole).groupby(p.lake).sum()))
"""
# name: the first input, the steps, the script, and the text that makes it wrong
CASES = {
    "drop_nulls": (
        "sites",
        "{operation: dropna, subset: v}",
        "t = t.dropna(subset=['v'])",
        ("['v']", "['v', 'kind']"),
    ),
    "select_by_box": (
        "sites",
        f"{{operation: read, bbox: [{X}, {Y}, {X + 900}, {Y + 900}]}}",
        "t = t.cx[X : X + 900, Y : Y + 900]",
        ("X + 900", "X + 1500"),
    ),
    "filter by parts": (
        "sites",
        "{operation: filter, field: n, operator: '>=', value: 4}",
        "t = t[t.n >= 4]",
        (">=", ">"),
    ),
    "deduplicate": (
        "sites",
        "{operation: drop_duplicates, subset: n, keep: last}",
        "t = t.drop_duplicates('n', keep='last')",
        ("last", "first"),
    ),
    "sort": (
        "sites",
        "{operation: sort, by: [n desc, id]}",
        "t = t.sort_values(['n', 'id'], ascending=[False, True])",
        ("False", "True"),
    ),
    "top of each group": (
        "sites",
        "{operation: top_n, by: id, n: 2, group_by: n}",
        "t = t.sort_values('id', ascending=False).groupby('n').head(2)",
        (".groupby('n')", ""),
    ),
    "rank": (
        "sites",
        "{operation: rank, by: n, order: descending, method: min, field: place}",
        "t['place'] = t.n.rank(method='min', ascending=False)",
        ("'min'", "'dense'"),
    ),
    "append": (
        "sites",
        "{operation: union, target: more}",
        "t = pd.concat([t, more])",
        ("more]", "more[1:]]"),
    ),
    "explode": (
        "groups",
        "{operation: explode}",
        "t = t.explode(ignore_index=True)",
        ("True)", "True)[1:]"),
    ),
    "share of a total": (
        "sites",
        "{operation: calculate, expression: share = n / sum(n), group_by: kind}",
        "t['share'] = t.n / t.groupby('kind', dropna=False).n.transform('sum')",
        ("'sum'", "'max'"),
    ),
    "weighted score": (
        "sites",
        "{operation: weighted_score, weights: {n: 0.25, v: 0.75}, output_field: score, round: 1}",
        "t['score'] = (0.25 * t.n + 0.75 * t.v).round(1)",
        ("0.25", "0.35"),
    ),
    "rename, cast and select": (
        "sites",
        "[{operation: rename, columns: {n: trees}}, {operation: cast, types: {v: int}}, "
        "{operation: select, columns: [id, trees, v]}]",
        "t = pd.DataFrame({'id': t.id, 'trees': t.n, 'v': np.trunc(t.v)})",
        ("np.trunc", "np.ceil"),
    ),
    "mapping": (
        "sites",
        "{operation: recode, field: kind, mapping: {oak: hard, ash: hard}, default: soft, "
        "output_field: wood}",
        "t['wood'] = t.kind.map({'oak': 'hard', 'ash': 'hard'}).fillna('soft')",
        ("'ash'", "'elm'"),
    ),
    "breaks": (
        "sites",
        "{operation: classify, field: n, breaks: [3, 6], labels: [a, b, c], closed: left, "
        "output_field: band}",
        "t['band'] = pd.cut(t.n, [0, 3, 6, 99], labels=list('abc'), right=False).astype(str)",
        ("False", "True"),
    ),
    "quantiles": (
        "wells",
        "{operation: classify, field: depth, method: quantiles, classes: 4, output_field: quarter}",
        "t['quarter'] = pd.qcut(t.depth, 4, labels=False)",
        ("qcut", "cut"),
    ),
    "normalise": (
        "sites",
        "{operation: normalise, field: v, output_field: scaled}",
        "t['scaled'] = (t.v - t.v.min()) / (t.v.max() - t.v.min())",
        ("(t.v - t.v.min())", "t.v"),
    ),
    "join of several": (
        "sites",
        "{operation: join, inputs: [sales, places], key: id, how: inner, cardinality: one_to_many}",
        "t = t.merge(sales).merge(places)",
        ("(sales)", "(sales[1:])"),
    ),
    "outer join": (
        "places",
        "{operation: full_join, target: sales, key: id, cardinality: '1:m'}",
        "t = t.merge(sales, how='outer')",
        ("outer", "left"),
    ),
    "anti join": (
        "sites",
        "{operation: anti_join, target: sales, key: id}",
        "t = t[~t.id.isin(sales.id)]",
        ("~", ""),
    ),
    "join, then sum": (
        "places",
        "[{operation: left_join, target: sales, key: id}, {operation: aggregate, by: id, aggfunc: "
        "{paid: sum}}]",
        "t = t.merge(sales).groupby('id', as_index=False).paid.sum()",
        ("sum()", "first()"),
    ),
    "statistics": (
        "sites",
        "{operation: aggregate, by: n, expression: 'kinds = count(distinct kind), w = "
        'weighted_mean(id, n), oaks = count(*) where kind = "oak"\'}',
        "t = t.groupby('n', as_index=False).agg(kinds=('kind', 'nunique'), w=('id', 'mean'), "
        "oaks=('kind', lambda x: (x == 'oak').sum()))",
        ("nunique", "count"),
    ),
    "pivot": (
        "sites",
        "{operation: pivot, where: kind is not null, index: n, columns: kind, values: id, aggfunc: "
        "sum}",
        "t = t.pivot_table(index='n', columns='kind', values='id', aggfunc='sum', "
        "fill_value=0).reset_index()",
        ("'sum'", "'max'"),
    ),
    "sql": (
        "sites",
        "{operation: sql, target: sales, query: 'SELECT s.id, sum(paid) * n AS due, geometry FROM "
        "sites s JOIN sales USING (id) GROUP BY s.id, n, geometry'}",
        "t = t.merge(sales.groupby('id', as_index=False).paid.sum()).eval('due = paid * n')[['id', "
        "'due', 'geometry']]",
        ("paid * n", "paid + n"),
    ),
    "points and coordinates": (
        "places",
        "[{operation: points_from_xy, x: lon, y: lat, crs: 'EPSG:4326'}, {operation: reproject}, "
        "{operation: coordinates, x: east, y: north}]",
        "t = gpd.GeoDataFrame(t, geometry=gpd.points_from_xy(t.lon, t.lat), "
        "crs=4326).to_crs(3301)\nt['east'], t['north'] = t.geometry.x, t.geometry.y",
        ("geometry.x,", "geometry.y,"),
    ),
    "repair": (
        "ties",
        "{operation: make_valid}",
        "t.geometry = t.make_valid(method='structure')",
        ("make_valid(method='structure')", "buffer(0)"),
    ),
    "buffer by a column": (
        "wells",
        "{operation: buffer, field: depth}",
        "t.geometry = t.buffer(t.depth, 5)",
        ("t.depth", "t.depth.mean()"),
    ),
    "buffer and dissolve": (
        "wells",
        "{operation: buffer_dissolve, distance: 0.1 km}",
        "t = t.set_geometry(t.buffer(100))[['geometry']].dissolve()",
        ("100", "105"),
    ),
    "point on surface": (
        "groups",
        "{operation: representative_point}",
        "t.geometry = t.representative_point()",
        ("representative_point()", "centroid"),
    ),
    "hull": (
        "groups",
        "{operation: convex_hull}",
        "t.geometry = t.convex_hull",
        ("convex_hull", "envelope"),
    ),
    "simplify": (
        "lakes",
        "{operation: simplify, tolerance_m: 20}",
        "t.geometry = t.simplify(20)",
        ("20", "250"),
    ),
    "voronoi": (
        "wells",
        "{operation: voronoi, target: lakes}",
        "t.geometry = "
        "shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(t.geometry.values), "
        "extend_to=lakes.union_all(), ordered=True))\nt = t.clip(lakes)",
        ("\nt = t.clip(lakes)", ""),
    ),
    "grid": (
        "wells",
        "[{operation: grid, cell_size_m: 1000, origin: zero, id_field: cell}, {operation: count, "
        "target: wells, output_field: n}]",
        "t = layer([shapely.box(x, y, x + 1000, y + 1000) for y in (Y, Y + 1000) for x in (X, X + "
        "1000)], cell=[7, 8, 9, 10])\nt['n'] = [wells.within(s).sum() for s in t.geometry]",
        (".sum()", ".any()"),
    ),
    "three nearest": (
        "sites",
        "{operation: nearest, target: wells, k: 3, output_field: far_m}",
        "t = t.merge(wells.to_wkb().rename(columns={'geometry': 'g'}), how='cross')\n"
        "t['far_m'] = t.distance(gpd.GeoSeries.from_wkb(t.pop('g'), crs=3301))\n"
        "t = t.sort_values('far_m').groupby('id').head(3)",
        ("head(3)", "head(2)"),
    ),
    "nearest other": (
        "wells",
        "{operation: nearest, target: wells, output_field: gap_m}",
        "t['gap_m'] = t.sjoin_nearest(t, exclusive=True, distance_col='d').d",
        ("True", "False"),
    ),
    "nearest on the ellipsoid": (
        "sites",
        "{operation: nearest, target: wells, method: geodesic, output_field: far_km}",
        "a, b = (x.to_crs(4326).get_coordinates().values for x in (t, wells))\n"
        "t['far_km'] = [min(t.crs.get_geod().inv(*p, *q)[2] for q in b) / 1000 for p in a]",
        ("1000", "1609"),
    ),
    "largest overlap": (
        "plots",
        "{operation: spatial_join, target: zones, predicate: largest_overlap, how: inner, fields: "
        "[zone]}",
        "p = t.overlay(zones)\n"
        "t = t.merge(p.assign(a=p.area).sort_values('a').drop_duplicates('id', keep='last')[['id', "
        "'zone']])",
        ("'last'", "'first'"),
    ),
    "length within": (
        "zones",
        "{operation: summarise_within, target: paths, expression: path_km = sum(length in km)}",
        "t['path_km'] = [paths.intersection(s).length.sum() / 1000 for s in t.geometry]",
        ("paths.intersection(s)", "paths[paths.intersects(s)]"),
    ),
    "overlay union": (
        "lakes",
        "{operation: overlay, how: union, target: zones}",
        "t = t.overlay(zones, how='union')",
        ("union", "identity"),
    ),
    "areal interpolation": (
        "zones",
        "{operation: areal_interpolation, target: lakes, field: people, output_field: living, "
        "overlap: intended}",
        SHARES.format("lakes"),
        ("p.whole", "p.whole.mean()"),
    ),
    "dasymetric interpolation": (
        "zones",
        "{operation: dasymetric, inputs: [lakes, plots], field: people, output_field: living, "
        "overlap: intended}",
        "zones = zones.clip(plots)" + SHARES.format("lakes"),
        ("zones = zones.clip(plots)", ""),
    ),
}


def result(first, script):
    names = {"gpd": gpd, "pd": pd, "np": np, "shapely": shapely, "layer": layer, "X": X, "Y": Y}
    names |= TABLES | {"t": TABLES[first].copy()}
    with warnings.catch_warnings(action="ignore"):
        exec(script, names)
    return names["t"]


def analysed(root, first, steps, script):
    steps = yaml.safe_load(steps if steps[0] == "[" else f"[{steps}]")
    others = [name for step in steps for name in (step.get("target"), *step.get("inputs", ()))]
    made = result(first, script)
    used = {name: TABLES[name] for name in (first, *filter(None, others))}
    return strict(study(root, used, steps, made, suffix="parquet" if "geometry" in made else "csv"))


@pytest.mark.parametrize("name", CASES)
def test_right_and_wrong(tmp_path, name):
    first, steps, script, (old, new) = CASES[name]
    assert verdicts(analysed(tmp_path, first, steps, script)) == []
    assert old in script
    wrong = verdicts(analysed(tmp_path, first, steps, script.replace(old, new)))
    assert [check["status"] for check in wrong if check["status"] != "not_testable"] == ["failed"]


def test_every_operation_but_custom_is_replayed():
    for group in Group:
        engine.load_executors(group)
    fallback = execute.dispatch(object)
    without_function = [kind for kind in OPERATIONS if execute.dispatch(kind) is fallback]
    assert [x.name for x in without_function if x.replay is Operation.replay] == ["custom"]
    # A function, even that of a parent class, would hide the operation's own method.
    assert [x for x in OPERATIONS if "replay" in vars(x) and x not in without_function] == []


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("filter by parts", "> was used for >="),
        ("deduplicate", "the first of each is kept"),
        ("top of each group", "it was not done for each group"),
        ("rank", "ranks have no gaps"),
        ("breaks", "a value on a break is in the class below it"),
        ("statistics", "it is the count, not the count distinct"),
        ("length within", "whole features were measured"),
    ],
)
def test_the_likely_cause(tmp_path, name, cause):
    first, steps, script, change = CASES[name]
    [finding, *_] = verdicts(analysed(tmp_path, first, steps, script.replace(*change)))
    assert cause in finding["data"]["cause"]
