"""With no steps declared: a right result is explained, and its mistaken twin gets a warning."""

import numpy as np
import pandas as pd
import pytest
import shapely
from rasterio.transform import xy

from oms_checks.core import limits
from tests.rasters.support import GRID, write_raster
from tests.steps.unexplained import adopted, clinics, examined, homes, town, zones
from tests.support import X, Y, layer

H, C, Z, T = homes(), clinics(), zones(), town()
SOURCES = {"homes": H, "clinics": C, "zones": Z, "town": T}
FAR = H.distance(C.union_all())
NEAR = H.sjoin_nearest(C, distance_col="dist_m").drop(columns="index_right").sort_index()
COUNTS = [int(H.within(zone).sum()) for zone in Z.geometry]
PEOPLE = [int(H.people[H.within(zone)].sum()) for zone in Z.geometry]
CUT = Z.clip(T).sort_index()[["zone", "geometry"]]
RINGS = C.set_geometry(C.buffer(400))
REGIONS = Z.dissolve("region", as_index=False)[["region", "geometry"]]
STRIPS = layer(
    [
        shapely.box(X + x, Y, X + x + width, Y + 3000)
        for x, width in ((0, 1000), (1000, 700), (1700, 1300))
    ],
    strip=list("abc"),
)


def edited(values, row, value):
    values = np.array(values, float)
    values[row] = value
    return values


def shared(weight):
    pieces = Z.assign(whole=Z.area).overlay(STRIPS)
    totals = (pieces.population * weight(pieces)).groupby(pieces.strip).sum()
    return STRIPS.assign(residents=totals.values)


def rates(function):
    return Z.drop(columns="geometry").groupby("region").apply(function).rename("rate").reset_index()


def in_degrees(frame):
    return frame.to_crs(4326).set_crs(3301, allow_override=True)


# The code, the right result, the wrong one, and a part that is explained in the right one.
TWINS = {
    "feet": ("unit_contradicted", H.assign(dist_m=FAR), H.assign(dist_m=FAR / 0.3048), "dist_m"),
    "hectares": (
        "unit_contradicted",
        Z.assign(area_km2=(Z.area / 1e6).round(2)),
        Z.assign(area_km2=(Z.area / 1e4).round(2)),
        "area_km2",
    ),
    "mercator": (
        "unit_contradicted",
        Z.assign(area=Z.area).to_crs(4326),
        Z.assign(area=Z.to_crs(3857).area).to_crs(4326),
        "area",
    ),
    "degrees": (
        "unit_contradicted",
        H.assign(dist_km=FAR / 1000),
        H.assign(dist_km=in_degrees(H).distance(in_degrees(C).union_all()) * 111),
        "dist_km",
    ),
    "per": (
        "unit_contradicted",
        Z.assign(jobless_per_1000=Z.jobless / Z.population * 1000),
        Z.assign(jobless_per_1000=Z.jobless / Z.population * 100),
        "jobless_per_1000",
    ),
    "edit": ("values_break_rule", H.assign(d=FAR), H.assign(d=edited(FAR, 7, 12.5)), "d"),
    "sorted": (
        "values_on_other_rows",
        Z.assign(residents=PEOPLE),
        Z.assign(residents=sorted(PEOPLE)),
        "residents",
    ),
    "before the clip": (
        "measured_before_cutting",
        CUT.assign(area_ha=CUT.area / 1e4),
        CUT.assign(area_ha=Z.area / 1e4),
        "geometry",
    ),
    "another's id": ("not_the_nearest", NEAR, NEAR.assign(clinic="a"), "clinic"),
    "unshared": (
        "not_shared_by_size",
        shared(lambda pieces: pieces.area / pieces.whole),
        shared(lambda pieces: 1),
        "residents",
    ),
    "mean of rates": (
        "mean_of_rates",
        rates(lambda group: group.jobless.sum() / group.population.sum()),
        rates(lambda group: (group.jobless / group.population).mean()),
        "rate",
    ),
    "upside down": (
        "ratio_inverted",
        Z.assign(density=Z.population / Z.area),
        Z.assign(density=Z.area / Z.population),
        "density",
    ),
    "constant": ("count_constant", Z.assign(n_homes=COUNTS), Z.assign(n_homes=0), "n_homes"),
    "marker": (
        "nodata_in_values",
        H.assign(d=FAR),
        H.assign(d=FAR, risk=edited(np.sqrt(np.arange(60)), 3, -9999)),
        "d",
    ),
    "one wide": (
        "shapes_break_rule",
        H.set_geometry(H.buffer(50)),
        H.set_geometry(H.buffer(edited([50] * 60, 9, 500))),
        "geometry",
    ),
    "swapped shapes": (
        "shapes_on_other_rows",
        REGIONS,
        REGIONS.set_geometry(REGIONS.geometry.values[::-1]),
        "geometry",
    ),
    "moved": ("shapes_moved", CUT, CUT.set_geometry(CUT.translate(120, -80)), "geometry"),
    "flat rings": (
        "buffer_distorted",
        RINGS,
        C.set_geometry(C.to_crs(3857).buffer(400).to_crs(3301)),
        "geometry",
    ),
    "pieces": (
        "total_inflated",
        Z.assign(n_homes=COUNTS),
        Z[["zone", "population", "geometry"]].overlay(STRIPS),
        "rows",
    ),
    "share": (
        "share_out_of_range",
        Z.assign(jobless_pct=Z.jobless / Z.population * 100),
        Z.assign(jobless_pct=np.arange(12) ** 2.1),
        "jobless_pct",
    ),
    "change": (
        "ratio_inverted",
        Z.assign(change=(Z.population - Z.jobless) / Z.jobless),
        Z.assign(change=(Z.population - Z.jobless) / Z.population),
        "change",
    ),
    "infinite": (
        "nodata_in_values",
        Z.assign(each=Z.population / Z.jobless),
        Z.assign(each=edited(np.sqrt(np.arange(12)), 3, np.inf)),
        "each",
    ),
    "twice": ("rows_repeated", H[H.use == "farm"], pd.concat([H, H[:3]]), "rows"),
    "no effect": ("source_without_effect", H[H.within(T.geometry[0])], H, "rows"),
}


@pytest.mark.parametrize("name", TWINS)
def test_a_right_result_is_explained_and_its_twin_is_flagged(tmp_path, name):
    code, right, wrong, part = TWINS[name]
    sources = SOURCES | ({"strips": STRIPS} if name in ("unshared", "pieces") else {})
    findings, parts = examined(adopted(tmp_path, sources, out=right))
    assert (findings, parts[part]["basis"]) == ([], "explained")
    [finding], _ = examined(adopted(tmp_path, sources, out=wrong))
    assert (finding["status"], finding["code"]) == ("warning", code)


def test_a_finding_gives_the_rows_their_keys_and_both_values(tmp_path):
    [finding], _ = examined(adopted(tmp_path, SOURCES, out=H.assign(d=edited(FAR, 7, 12.5))))
    [sample] = finding["data"]["samples"]
    assert (finding["data"]["rows"], sample["row"], sample["key"]) == (1, 7, {"home_id": 107})
    assert "12.5" in sample["reason"] and f"{FAR[7]:,.0f}"[:3] in sample["reason"]


def test_renamed_keys_and_columns_are_carried_and_a_rule_is_not_checked(tmp_path):
    table = H.assign(d=FAR).rename(columns={"home_id": "ref", "people": "persons"})
    sample = adopted(
        tmp_path, SOURCES, out=table.drop(columns="geometry").sample(frac=1, random_state=0)
    )
    bases = {name: part["basis"] for name, part in examined(sample)[1].items()}
    assert bases == {
        **dict.fromkeys(["ref", "persons", "use"], "carried"),
        "rows": "explained",
        "d": "explained",
    }
    assert sample.verify("--only", "differential")["status"] == "warning"


@pytest.mark.parametrize(
    "result",
    [
        H.assign(d=FAR.clip(upper=FAR.quantile(0.95))),
        H.assign(d=FAR.where(FAR.quantile(0.95) > FAR)),
        H.assign(road_m=FAR * 1.3),
        H.rename(columns={"people": "max_people"}).assign(max_people=edited(H.people, 7, 41.5)),
        H.assign(dist_m=H.distance(C[1:].union_all())),
        H.assign(people=H.people.where(H.people > 3)),
        H.assign(use=H.use.replace("farm", "other")),
        Z.assign(change_pct=np.arange(12) * 30.0 - 40),
        CUT.assign(original_area_ha=Z.area / 1e4),
        Z.assign(area_ha=Z.area / 1e4).set_geometry(Z.centroid),
        H.set_geometry(H.buffer(np.where(H.people > 85, 500, 50))).assign(large=H.people > 85),
    ],
    ids=range(11),
)
def test_what_an_analyst_may_mean_is_no_fault(tmp_path, result):
    assert examined(adopted(tmp_path, SOURCES, out=result))[0] == []


def test_a_difference_in_percent_is_no_share_and_a_rate_may_be_withheld(tmp_path):
    over = 100 * (H.people / H.people.median() - 1)
    rooms = 1 + np.random.default_rng(5).uniform(0, 9, len(H)).round(2)
    crowding = (H.people / rooms).where(rooms > np.sort(rooms)[3])
    result = H.assign(premium_pct=over, rooms=rooms, crowding=crowding)
    assert examined(adopted(tmp_path, SOURCES, result=result))[0] == []


def test_a_join_that_lost_the_lowest_codes_is_no_withheld_rate(tmp_path):
    result = H.assign(code=np.arange(len(H)) * 1.5, people=H.people.where(H.index > 3))
    [finding], _ = examined(adopted(tmp_path, SOURCES, out=result))
    assert finding["code"] == "values_break_rule"


def test_a_formula_that_is_only_close_is_not_broken_by_one_row(tmp_path):
    table = pd.DataFrame({"area": list("abcdef")})
    table["observed"] = [1702, 250, 8353, 6707, 18340, 10808]
    table["expected"] = [1694.671, 269.311, 8952.214, 7370.803, 18391.655, 11575.627]
    table["smr"] = (table.observed / table.expected).round(3)
    assert examined(adopted(tmp_path, SOURCES, result=table))[0] == []


def test_a_density_follows_from_the_rows_own_amount_and_area(tmp_path):
    land = Z.assign(land_km2=np.sqrt(np.arange(1, 13)) / 9)
    right = land.assign(pop_per_km2=(land.population / land.land_km2).round(1))
    assert examined(adopted(tmp_path, SOURCES, out=right))[0] == []
    wrong = land.assign(pop_per_km2=land.population / (land.area / 1e6))
    [finding], _ = examined(adopted(tmp_path, SOURCES, out=wrong))
    assert (finding["code"], finding["data"]["rows"]) == ("values_break_rule", 12)


def test_zonal_means_on_other_rows(tmp_path):
    cells = np.random.default_rng(4).uniform(200, 900, (8, 8))
    rows = [
        shapely.box(*xy(GRID, n, 0, offset="ll"), *xy(GRID, n, 7, offset="ur")) for n in range(8)
    ]
    bands = layer(rows, band=list("abcdefgh"))
    sources = {"bands": bands, "dem": write_raster(tmp_path / "raw/dem.tif", cells, "float64")}
    means = cells.mean(axis=1)
    assert examined(adopted(tmp_path, sources, out=bands.assign(mean_m=means)))[0] == []
    [finding], _ = examined(adopted(tmp_path, sources, out=bands.assign(mean_m=means[::-1])))
    assert finding["code"] == "values_on_other_rows"


def test_distances_on_other_rows_pass_the_second_screening_of_a_large_output(tmp_path):
    many = homes(500_000)
    far = many.distance(C.union_all()).to_numpy()
    result = many.assign(dist_m=np.random.default_rng(3).permutation(far))
    [finding], _ = examined(adopted(tmp_path, {"homes": many, "clinics": C}, out=result))
    assert finding["code"] == "values_on_other_rows"


def test_two_rows_are_too_few_to_be_on_other_rows(tmp_path):
    depots = layer(shapely.points([(X, Y), (X + 900, Y)]), depot=["north", "south"])
    trips = layer(shapely.points([(X + 70 * n, Y + 50) for n in range(12)]), id=range(12))
    summary = pd.DataFrame({"depot": ["north", "south"], "trips": [7, 5]})
    assert examined(adopted(tmp_path, {"depots": depots, "trips": trips}, out=summary))[0] == []


def test_slivers_do_not_make_an_equal_area_map_distorted(tmp_path):
    slivers = [
        shapely.Polygon([(X, Y + n), (X + 3000, Y + n), (X + 1500, Y + n + 1e-6)]) for n in (1, 2)
    ]
    pieces = layer([*Z.geometry, *slivers]).to_crs(3035)
    assert examined(adopted(tmp_path, SOURCES, out=pieces.assign(area=pieces.area)))[0] == []


def test_an_override_excuses_an_edit(tmp_path):
    sample = adopted(tmp_path, SOURCES, out=H.assign(d=edited(FAR, 7, 12.5)))
    assert examined(sample.set({"overrides": [{"id": "surveyed"}]}))[0] == []


def test_a_table_and_a_layer_of_one_result_must_agree(tmp_path):
    drawn = Z.assign(score=np.sqrt(np.arange(12) * 7 % 12))
    table = drawn[["zone", "score"]]
    assert examined(adopted(tmp_path, SOURCES, map=drawn, table=table))[0] == []
    table = table.assign(score=edited(table.score, 2, 9))
    [finding], _ = examined(adopted(tmp_path, SOURCES, map=drawn, table=table))
    assert finding["code"] == "outputs_disagree"


def test_a_route_is_not_shorter_than_the_straight_line(tmp_path):
    ends = [
        ((X + n, Y + m), (X + n + 100, Y + m))
        for n in range(0, 3000, 100)
        for m in range(0, 3001, 100)
    ]
    sources = {"homes": H, "clinics": C, "roads": layer(shapely.linestrings(ends))}
    noise = np.random.default_rng(3).uniform(1.1, 1.5, 60)
    assert examined(adopted(tmp_path, sources, out=H.assign(walk_m=FAR * noise)))[0] == []
    [finding], _ = examined(adopted(tmp_path, sources, out=H.assign(walk_m=FAR * noise / 9)))
    assert finding["code"] == "route_too_short"


def test_raster_values_are_explained_and_their_misreadings_flagged(tmp_path):
    cells = np.random.default_rng(4).integers(2000, 9000, (8, 8))
    path = write_raster(tmp_path / "raw/ndvi.tif", cells, "int16", scale=0.0001)
    plots = layer([shapely.Point(xy(GRID, n, n)) for n in range(8)], plot=list("abcdefgh"))
    sources, read = {"plots": plots, "ndvi": path}, cells.diagonal()
    findings, parts = examined(adopted(tmp_path, sources, out=plots.assign(green=read * 0.0001)))
    assert (findings, parts["green"]["basis"]) == ([], "explained")
    [finding], _ = examined(adopted(tmp_path, sources, out=plots.assign(green=read)))
    assert finding["code"] == "scale_not_applied"
    means = edited(np.linspace(0.31, 0.77, 8), 5, -412.7)
    [finding], _ = examined(adopted(tmp_path, sources, out=plots.assign(mean_ndvi=means)))
    assert finding["code"] == "outside_raster_range"


def test_the_report_says_when_the_budget_ran_out(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "EXPLANATION_WORK", 20_000)
    [finding], parts = examined(adopted(tmp_path, SOURCES, out=H.assign(d=FAR)))
    assert (finding["status"], finding["code"]) == ("not_testable", "search_cut_short")
    assert parts["d"]["basis"] == "unchecked"


def random_columns(random, rows, count):
    """Numbers of many kinds, under names that suggest rules."""
    makers = [
        lambda: random.uniform(0, 1, rows),
        lambda: random.uniform(0, 3000, rows).round(1),
        lambda: random.normal(500, 200, rows).round(),
        lambda: random.lognormal(8, 2, rows),
        lambda: random.poisson(5, rows),
        lambda: random.integers(0, 2, rows),
        lambda: random.integers(0, 100, rows),
        lambda: random.permutation(rows) + 1,
        lambda: random.choice(list("abcdef"), rows),
        lambda: random.uniform(0.97, 1.03, rows) * 1e6,
    ]
    names = ["dist_{}_m", "n_homes_{}", "area_{}_km2", "rate_{}", "rank_{}", "x{}", "people_{}"]
    return {names[n % 7].format(n): makers[n % 10]() for n in range(count)}


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.integration) for n in range(1, 20))]
)
def test_no_rule_is_found_in_random_columns(tmp_path, monkeypatch, seed):
    """Fifty columns for each of twenty seeds, with enough budget for every rule."""
    monkeypatch.setattr(limits, "EXPLANATION_WORK", 10**10)
    base = (Z, H)[seed % 2]
    columns = random_columns(np.random.default_rng(seed), len(base), 50)
    findings, parts = examined(adopted(tmp_path, SOURCES, out=base.assign(**columns)))
    assert findings == []
    assert {x: parts[x]["how"] for x in columns if parts[x]["basis"] != "unchecked"} == {}
