"""Ordinary mistakes in the worked examples. Each is honestly rerun, so every digest agrees."""

import pytest

from tests.support import REPOSITORY, Sample

SOHO, GEORGIA, MESA = "soho-cholera", "georgia-population-grid", "mesa-schools"

# The example, the mistake as a change of its code, and the finding; None where we cannot tell.
MISTAKES = {
    "distances in Web Mercator": (
        SOHO,
        'assigned = addresses.sjoin_nearest(pumps, distance_col="distance_m")',
        "assigned = addresses.to_crs(3857).sjoin_nearest(pumps.to_crs(3857), "
        'distance_col="distance_m").to_crs(27700)',
        "distance_disagrees",
    ),
    "addresses counted, not deaths": (
        SOHO,
        '["Count"].sum()\n    pumps',
        '["Count"].count()\n    pumps',
        "total_not_conserved",
    ),
    "repeated places dropped": (
        SOHO,
        'drop_duplicates("address_id")',
        'drop_duplicates("geometry")',
        "features_missing",
    ),
    "a pump left out": (
        SOHO,
        "addresses.sjoin_nearest(pumps,",
        "addresses.sjoin_nearest(pumps.drop(index=6),",
        "distance_disagrees",
    ),
    "totals on the wrong pumps": (
        SOHO,
        'pumps["pump_id"].map(deaths)',
        '(14 - pumps["pump_id"]).map(deaths)',
        None,
    ),
    "the wrong UTM zone": (GEORGIA, "set_crs(26916)", "set_crs(26917)", "geometry_changed"),
    "hectares as square kilometres": (
        GEORGIA,
        "counties.area / 1e6",
        "counties.area / 1e4",
        "measure_disagrees",
    ),
    "population copied, not shared": (
        GEORGIA,
        ' * (pieces.area / 1e6) / pieces["area_km2"]',
        "",
        "total_not_conserved",
    ),
    "a grid one column short": (GEORGIA, "west : east + 1", "west:east", "total_not_conserved"),
    "shared equally, not by area": (
        GEORGIA,
        '* (pieces.area / 1e6) / pieces["area_km2"]',
        '/ pieces.groupby("AreaKey")["AreaKey"].transform("size")',
        None,
    ),
    "a buffer of 300 feet": (
        MESA,
        "schools.buffer(reach, 64)",
        "schools.to_crs(2223).buffer(reach, 64).to_crs(METRES)",
        "buffer_width_disagrees",
    ),
    "feet labelled as metres": (
        MESA,
        "gpd.read_file(path).to_crs(METRES)",
        "gpd.read_file(path).set_crs(METRES, allow_override=True)",
        "crs_mislabelled",
    ),
    "crimes near two schools kept twice": (
        MESA,
        'near = near.sort_values(["crime_id", "school_id"]).drop_duplicates("crime_id")',
        "near = near.loc[near.index.repeat(2)]",
        "features_unexpected",
    ),
    "crimes at one place counted once": (
        MESA,
        "crimes.dwithin(school, reach)",
        "crimes.drop_duplicates('geometry').dwithin(school, reach)",
        "count_disagrees",
    ),
    "overlapping zones added up": (
        MESA,
        "streets.intersection(zones.union_all()).length.sum()",
        'zones["street_length_m"].sum()',
        None,
    ),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_mistake(tmp_path, name):
    example, old, new, code = MISTAKES[name]
    project = Sample(REPOSITORY / "sources/projects" / example).copy(tmp_path / example)
    report = project.set({"validation.suites": []}).replace(old, new).run().verify()
    assert report.verdict("validation.run_record_matches") == ("passed", None)
    ours = {
        c["code"]
        for c in report["checks"]
        if "code" in c and c["check"].startswith(("differential", "geodata"))
    }
    stale = {c["check"] for c in report["checks"] if c["kind"] == "attested"}  # as the code changed
    assert code in ours if code else {name for name, *_ in report.findings} == stale
    assert "check_error" not in ours


def test_the_manual_lists_each_mistake():
    manual = (REPOSITORY / "docs/recomputation.md").read_text("utf-8").lower()
    assert [name for name in MISTAKES if name.lower() not in manual] == []
