"""The script is read beside steps that we cannot replay. None of these scripts is run.

A case is a step's settings, a script that follows them, one change that makes it wrong, and what
the finding then says.
"""

# ruff: noqa: E501 - a case is easiest to read on one line

import json

import pytest
import shapely
import yaml

from tests.helpers.mini import study
from tests.support import X, Y, layer

CHECK = "differential.script_follows_steps"
ROADS = layer(shapely.points([(X + n, Y) for n in range(8)]), id=range(8), lanes=2, oneway="no")
RESULT = ROADS[["id", "geometry"]].assign(score=[3, 1, 4, 1, 5, 9, 2, 6])
DIGRAPH = "g = nx.DiGraph()\nfor r in roads: g.add_edge(r.a, r.b, minutes=r.t, length=r.l)\n"
CASES = {
    "threshold": ("steep: slope >= 25", "LIMIT = 25\nsave(slope >= LIMIT)", ("25", "20"), "slope >= 20"),
    "sign": ("steep: slope of 25 degrees or more", "save(arctan(slope) >= 25)", (">=", ">"), "> 25"),
    "number on the left": ("low: height < 300", "save(300 > height)", (">", "<"), "300 < height"),
    "bound in a name": ("keep_at_least_ha: 50", "save(area_ha >= 50)", (">=", ">"), "area_ha > 50"),
    "class left out": ("where: use in ('farm', 'wood', 'bog')", "save(use.isin(['farm', 'wood', 'bog']))", (", 'bog'", ""), "without 'bog'"),
    "class added": ("codes: [1, 2, 3]", "save(np.isin(cover, [1, 2, 3]))", ("3]", "3, 7]"), "with 7"),
    "breaks": ("breaks: [0, 250, 500, 750]", "save(np.digitize(d, [250, 500, 750]))", ("500", "400"), "400"),
    "speeds": ("speeds: {primary: 50, service: 20}", "save({'primary': 50, 'service': 20})", ("50, 'service': 20", "20, 'service': 50"), "primary = 20"),
    "amount": ("speed_kmh: 4.8", "WALK_KMH = 4.8\nsave(d / WALK_KMH)", ("4.8", "5.5"), "WALK_KMH = 5.5"),
    "window": ("over: a 5 x 5 window", "save(uniform_filter(z, size=5))", ("5", "3"), "window of 3"),
    "band": ("bands: {nir: 4, red: 3}", "save(f.read(3), f.read(4))", ("4", "5"), "band 5"),
    "crs": ("into: 'EPSG:3301'", "save(t.to_crs(3301).to_crs(4326))", ("3301", "3857"), "3857"),
    "formula": ("ndvi: (nir - red) / (nir + red)", "top = nir - red\nndvi = top / (red + nir)\nsave(ndvi)", ("nir - red", "red - nir"), "ndvi = top"),
    "factor": ("time_s: length_m / (speed / 3.6)", "t['time_s'] = (t.length_m / (t.speed * 1000 / 3600)).round(1)", (" * 1000 / 3600", ""), "time_s ="),
    "statistic": ("columns: {typical: median of the heights}", "save(t.agg(typical=('z', 'median')), median)", ("'median'", "'mean'"), "takes the mean"),
    "weights": ("mean_m: mean of dist weighted by people", "save({'mean_m': np.average(d, weights=p)})", (", weights=p", ""), "without weights"),
    "divisor": ("mean_m: mean of dist weighted by people", "t['mean_m'] = (d * p).sum() / p.sum()", ("p.sum()", "len(p)"), "without weights"),
    "resampling": ("resampling: bilinear", "reproject(a, b, resampling=Resampling.bilinear)", (", resampling=Resampling.bilinear", ""), "by nearest"),
    "cells": ("keep: cells whose centre is inside", "save(geometry_mask(park, all_touched=False))", ("False", "True"), "touches"),
    "direction": ("directed: true", DIGRAPH, ("DiGraph", "Graph"), "an undirected graph"),
    "cost": ("operation: our_routes, weight: minutes", DIGRAPH + "save(nx.shortest_path(g, a, b, weight='minutes'))", ("='minutes'", "='length'"), "by length"),
    "no cost": ("operation: our_routes, weight: length", DIGRAPH + "save(nx.shortest_path_length(g, a, weight='length'))", (", weight='length'", ""), "count of edges"),
    "neighbours": ("connectivity: 8", "save(ndimage.label(a, structure=np.ones((3, 3))))", (", structure=np.ones((3, 3))", ""), "4 neighbours"),
    "structure": ("connectivity: 8", "save(ndimage.label(a, generate_binary_structure(2, 2)))", ("2, 2", "2, 1"), "4 neighbours"),
    "own function": ("columns: {peak: maximum of rain}", "t['peak'] = zonal(rain, 'max')", ("'max'", "'mean'"), "takes the mean"),
    "named apart": ("field: volume, expression: mm * km2 / 1000", "t['volume'] = t.mm * t.km2 / 1e3", ("1e3", "1e6"), "volume ="),
    "unit of a slope": ("operation: slope, units: degrees, edges: as we like", "save(np.degrees(np.arctan(rise)))", ("np.degrees(np.arctan(rise))", "100 * rise"), "arctangent"),
    "closed end": ("intervals: lower bound included", "save(pd.cut(d, edges, right=False))", (", right=False", ""), "upper bound"),
    "middle": ("operation: centroid, of: each zone", "save(t.centroid)", ("centroid", "representative_point()"), "on the surface"),
    "ends": ("rule: lines with both ends in reach", "save(t.u.isin(near) & t.v.isin(near))", ("&", "|"), "either end"),
    "inward trip": ("directed: true, direction: from each home to the clinic", DIGRAPH + "save(nx.multi_source_dijkstra(g.reverse(), clinics))", (".reverse()", ""), "other way"),
    "outward trip": ("one_way: respected, travel: from the depot to each shop", DIGRAPH + "save(nx.shortest_path_length(g, source=depot))", ("source", "target"), "other way"),
    "trip with one end": ("directed: true, direction: outward from the depots", DIGRAPH + "save(nx.multi_source_dijkstra(g, depots))", ("(g, ", "(g.reverse(), "), "other way"),
    "annotated constant": ("steep: slope >= 25", "LIMIT: float = 25\nsave(slope >= LIMIT)", ("25", "20"), "slope >= 20"),
    "idle constant": ("land: cover != 20", "WATER = 20\nsave(valid & (cover != WATER))", (" & (cover != WATER)", ""), "`WATER` to 20"),
    "idle result": ("output: tanks, kind: tank", "tanks = pick(nodes)\nsave(search(tanks))", ("search(tanks)", "search(nodes)"), "`tanks`, and never uses"),
    "absent column": ("where: lanes > 0", "save(t[t.lanes > 0])", ("[t.lanes > 0]", ""), "column `lanes`"),
    "absent work": ("keep: the largest connected component", "save(max(nx.connected_components(g)))", ("max(nx.connected_components(g))", "g"), "never finds connected"),
    "absent arctangent": ("method: atan of the rise", "save(np.degrees(np.arctan(rise)))", ("np.arctan(rise)", "rise"), "arctangent"),
}  # fmt: skip
# Other ways to follow a step, which come close to a contradiction.
ALTERNATIVES = {
    "complement": ("steep: slope >= 25", "save(~(slope < 25))"),
    "whole numbers": ("junction: degree >= 3", "save(degree > 2)"),
    "other unit": ("near: time <= 15", "save(time <= 900)"),
    "in a query": ("near: dist <= 400", "save(t.query('dist <= 400'), dist > 7)"),
    "as an argument": ("near: dist <= 400", "save(search(cutoff=400), dist < 9000)"),
    "only checked": ("steep: slope >= 25", "assert (slope > 25).any()\nsave(np.digitize(slope, [25]))"),
    "list in two parts": ("where: use in ('farm', 'wood', 'bog')", "save(use.isin(['farm', 'wood']) | (use == 'bog'))"),
    "suffix cut off": ("where: road in ('main', 'main_link', 'side')", "save(road.str.removesuffix('_link').isin(['main', 'side']))"),
    "a count of classes": ("breaks: [0, 5, 10]", "save(pd.cut(d, 2))"),
    "neighbours as a shape": ("connectivity: 8", "save(grow(a, np.ones((3, 3))))"),
    "codes looked up": ("forest: cover in (4, 5)", "save(np.isin(cover, codes[['Primary', 'Secondary']]))"),
    "in stages": ("share: 100 * part / whole", "share = part / whole\nshare *= 100\nsave(share)"),
    "scaled later": ("share: 100 * part / whole", "share = part / whole\nsave({'share': 100 * share})"),
    "each street twice": ("directed: false", "g = nx.DiGraph()\ng.add_edge(a, b)\ng.add_edge(b, a)"),
    "one speed": ("operation: our_routes, weight: minutes", "g.add_edge(a, b, length=n)\nsave(nx.shortest_path_length(g, a, weight='length') / 80)"),
    "resampled by hand": ("resampling: average", "save(z.reshape(n, 2, n, 2).mean((1, 3)), reproject(a, b))"),
    "scikit-image": ("connectivity: 8", "from skimage.measure import label\nsave(label(a))"),
    "a description": ("description: Flag the slopes of more than 30 degrees", "save(slope >= 30)"),
    "another unit's name": ("speed_kmh: 4.8", "SPEED_M_PER_MIN = 80\nsave(d / SPEED_M_PER_MIN)"),
    "decimal places": ("distance_m: 300", "save(t.round({'distance_m': 2}))"),
    "a parameter": ("distance_m: 300", "DISTANCE = 5\nsave(run.parameter('reach'), DISTANCE)"),
    "a module that we lack": ("distance_m: 300", "from .config import D\nDISTANCE = 5\nsave(D, DISTANCE)"),
    "a result that is not kept": ("keep: the largest connected component", "_ = export(max(nx.connected_components(g)))"),
    "a constant in a query": ("near: dist <= 400", "LIMIT = 400\nsave(t.query('dist <= @LIMIT'))"),
    "unweighted": ("columns: {mean_m: unweighted mean of d}", "save(t.agg(mean_m=('d', 'mean')))"),
    "a statistic in passing": ("columns: {hot: number of cells above the mean}", "t['hot'] = flags.sum()"),
    "units unsaid": ("minutes: length / speed", "t['minutes'] = t.length / 1000 / t.speed * 60"),
    "a stated unit": ("share: 2 * part / whole, unit: percent", "t['share'] = 200 * t.part / t.whole"),
    "an endless value": ("share: part / whole", "share = np.inf\nsave(share)"),
    "defined by itself": ("columns: {top: maximum of z}", "top = round(top)\nsave(top)"),
    "a map in another crs": ("into: 'EPSG:3301'", "save(t.to_crs(zones.crs))\nt.to_crs(3857).plot()"),
    "a width, not a band": ("bandwidth: 500", "save(kde(f.read(2), 500))"),
    "a flag to leave out": ("rule: lines with both ends reached", "for u, v in g:\n  if u not in s or v not in s: continue"),
    "edges turned": ("directed: true, direction: from each home to the clinic", "g = nx.DiGraph()\ng.add_edge(r.v, r.u)\nsave(nx.multi_source_dijkstra(g, clinics))"),
    "one-way ignored": ("one_way: ignored, direction: from each home to the clinic", DIGRAPH + "save(nx.multi_source_dijkstra(g, clinics))"),
    "denied": ("keep: not only the largest connected component", "save(g)"),
    "a library's work": ("keep: the largest connected component", "import osmnx\nsave(osmnx.graph_from_xml(f))"),
    "settings in a file": ("to_metres: 0.3048", "import json\nsave(z * json.load(f)['factor'])"),
    "a fact of the data": ("cell_size: 28.5", "save(z * f.res[0])"),
}  # fmt: skip


def project_with(root, settings, script, name="pipeline.py"):
    step = {"operation": "our_own_work", **yaml.safe_load(f"{{{_quoted(settings)}}}")}
    sample = study(root, {"roads": ROADS}, [step], RESULT)
    sample.write(name, script)
    return sample.set({"runtime": {"implementation": {"pipeline": name}}})


def _quoted(settings):
    """A condition with a list in it would be several settings in YAML."""
    key, _, value = settings.partition(": ")
    return f'{key}: "{value}"' if " in (" in value else settings


def findings(sample):
    return sample.verify("--only", CHECK).named(CHECK)


@pytest.mark.parametrize("name", CASES)
def test_right_and_wrong(tmp_path, name):
    settings, script, (old, new), said = CASES[name]
    [right] = findings(project_with(tmp_path, settings, script))
    assert right["status"] == "passed", right["message"]
    assert old in script
    [wrong, *_] = findings(project_with(tmp_path, settings, script.replace(old, new)))
    assert (wrong["status"], wrong["code"]) == ("warning", "step_contradicted")
    assert said in wrong["message"]


@pytest.mark.parametrize("name", ALTERNATIVES)
def test_another_way_to_follow_the_step(tmp_path, name):
    [found] = findings(project_with(tmp_path, *ALTERNATIVES[name]))
    assert found["status"] == "passed", found["message"]


def test_a_finding_has_the_line_of_the_script_and_that_of_the_step(tmp_path):
    [found] = findings(project_with(tmp_path, "steep: slope >= 25", "\n\nsave(slope > 25)"))
    script, step = found["where"]
    assert (script["file"], script["line"]) == ("pipeline.py", 3)
    assert (step["file"], step["key"]) == ("project.yaml", "processing.steps[0]")


def test_a_notebook(tmp_path):
    cells = [
        {"cell_type": "code", "source": [x]}
        for x in ("%pip install x", "slope?", "save(slope > 25)")
    ]
    sample = project_with(tmp_path, "steep: slope >= 25", json.dumps({"cells": cells}), "a.ipynb")
    [found] = findings(sample)
    assert found["message"].endswith("`slope > 25` (code cell 3, line 1)")


def test_a_notebook_may_leave_work_to_another_program(tmp_path):
    cells = [{"cell_type": "code", "source": ["!gdaldem slope dem.tif slope.tif"]}]
    sample = project_with(
        tmp_path, "method: atan of the rise", json.dumps({"cells": cells}), "a.ipynb"
    )
    assert sample.verdict(CHECK) == ("passed", None)


@pytest.mark.parametrize("secret", ["KEY", "'Tr0ub4dor'", "f'Tr0ub4dor{n}'", "b'Tr0ub4dor'"])
def test_no_text_of_the_script_is_quoted(tmp_path, secret):
    script = f"KEY = 'Tr0ub4dor'\nsave(fetch_slope({secret}) > 25)"
    [found] = findings(project_with(tmp_path, "steep: slope >= 25", script))
    assert found["code"] == "step_contradicted"
    assert "Tr0ub4dor" not in json.dumps(found)


@pytest.mark.parametrize("script", ["def (", "x = 1\0", "x = " + "1 + " * 20_000 + "1"], ids=len)
def test_a_script_that_cannot_be_parsed(tmp_path, script):
    sample = project_with(tmp_path, "steep: slope >= 25", script)
    assert sample.verdict(CHECK) == ("not_testable", "script_unreadable")


def test_a_step_that_was_replayed_is_judged_by_its_result(tmp_path):
    steps = [
        {"operation": "calculate", "expression": "wide = lanes >= 2"},
        {"operation": "our_own_work", "gives": "score"},
    ]
    sample = study(tmp_path, {"roads": ROADS}, steps, ROADS.assign(wide=True, score=RESULT.score))
    sample.write("pipeline.py", "save(lanes > 2)")
    sample.set({"runtime": {"implementation": {"pipeline": "pipeline.py"}}})
    assert sample.verdict(CHECK) == ("passed", None)


def test_a_formula_in_an_unknown_step_is_checked_against_the_outputs_columns(tmp_path):
    def verdict(share, *later):
        step = {"operation": "our_own_work", "columns": {"pct": "100 * part / whole, rounded"}}
        result = RESULT.assign(part=part.round(1), whole=whole, pct=share.round(2))
        sample = study(tmp_path, {"roads": ROADS}, [step, *later], result)
        return sample.verdict("differential.values_explained", "result")

    part, whole = RESULT.score * 1.137, RESULT.id * 7.25 + 20
    assert verdict(100 * part / whole) == ("passed", None)
    assert verdict(100 * part / whole.sum()) == ("warning", "values_break_rule")
    part = part.where(RESULT.id > 1)
    assert verdict(100 * part / whole) == ("passed", None)
    assert verdict(100 * part.fillna(0) / whole) == ("warning", "values_break_rule")
    smoothed = {"operation": "smooth", "column": "pct"}
    assert verdict(100 * part / whole.sum(), smoothed) == ("passed", None)
    assert verdict(100 * part / whole.sum(), {"operation": "standardise_all"}) == ("passed", None)
