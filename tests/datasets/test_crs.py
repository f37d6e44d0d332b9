import pytest
from pyproj import CRS

from oms_checks.core.errors import CrsUnresolved
from oms_checks.datasets.location import crs


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("EPSG:4326", "OGC:CRS84", True),
        ("EPSG:4326", "EPSG:4979", True),
        ("EPSG:4326", "WGS84", True),
        ("EPSG:3857", "ESRI:102100", True),
        ("EPSG:3857", "EPSG:900913", True),
        ("EPSG:3301", "urn:ogc:def:crs:EPSG::3301", True),
        ("EPSG:3301", "epsg: 3301 (L-EST97) + EPSG:9663", True),
        ("EPSG:3301", CRS(3301).to_wkt("WKT1_ESRI"), True),
        ("EPSG:3035", CRS(3035).to_wkt("WKT1_ESRI"), True),
        ("EPSG:25832", "+proj=utm +zone=32 +ellps=GRS80 +units=m", True),
        ("EPSG:4326", "EPSG:4258", False),
        ("EPSG:32632", "EPSG:25832", False),
        ("EPSG:32634", "EPSG:32635", False),
        ("EPSG:3857", "EPSG:3395", False),
        ("EPSG:2223", "ESRI:102649", False),  # international feet and US survey feet
    ],
)
def test_equivalence(first, second, same):
    [one], [other] = crs.from_text(first), crs.from_text(second)
    assert crs.equivalent(one, other) is crs.equivalent(other, one) is same


@pytest.mark.parametrize("text", ["banana", "utm", "not_spatial", "EPSG:999999", "EPSG:5703", ""])
def test_what_names_no_crs(text):
    with pytest.raises(CrsUnresolved):
        crs.from_text(text)


def test_a_code_that_the_definition_contradicts_is_not_believed():
    definition = CRS(32634).to_json_dict() | {"id": {"authority": "EPSG", "code": 32635}}
    assert crs.code(crs.from_file(definition)) == "EPSG:32634"
