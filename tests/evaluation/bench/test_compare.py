import json

import pytest
import shapely

from oms_checks.evaluation.bench.compare import Artifact, compare
from oms_checks.evaluation.bench.compare.rules import Strict, Wanted
from oms_checks.project.folder import Folder
from tests.support import BOW_TIE, SQUARE, X, Y, layer, write_layer

EAST = shapely.box(X + 10, Y, X + 20, Y + 10)
PAIR = layer([SQUARE, EAST], id=[1, 2], area=[100, 100])
ENTITY = {"geometry": {"match": "entity", "key": "id"}}


@pytest.fixture
def faults(tmp_path):
    """The conditions that do not hold, for two texts or two layers."""

    def run(kind, got, wanted, names=("a.json", "b.json"), spec=(), **strict):
        for name, content in zip(names, (got, wanted), strict=True):
            path = tmp_path / name
            path.write_text(content) if isinstance(content, str) else write_layer(content, path)
        sides = [Artifact(Folder(tmp_path), name) for name in names]
        items = compare(
            *sides, Wanted(kind=kind, **dict(spec)), Strict(**strict), lambda _: sides[1]
        )
        assert items and None not in [item.held for item in items], items
        return [item.id for item in items if not item.held]

    return run


@pytest.mark.parametrize(
    ("got", "wanted", "strict", "holds"),
    [
        ("3", 3.0, {}, True),
        (True, 1, {}, False),
        (None, 0, {}, False),
        (2**60 + 1, 2**60, {}, False),
        (float("nan"), 1, {"absolute_tolerance": 9}, False),
        (float("inf"), 1, {"relative_tolerance": 9}, False),
        ({"b": [100.9], "a": 1}, {"a": 1, "b": [100]}, {"relative_tolerance": 0.01}, True),
        ({"b": [102]}, {"b": [100]}, {"relative_tolerance": 0.01}, False),
        ({"a": 1, "b": 2}, {"a": 1}, {}, False),
        ([2, 1], [1, 2], {}, False),
        (
            {"m": [0.95]},
            0,
            {"json_checks": [{"path": "m.0", "operator": ">=", "value": 0.9}]},
            True,
        ),
        ({"m": []}, 0, {"json_checks": [{"path": "m.0", "operator": "!=", "value": 1}]}, False),
    ],
)
def test_scalars(faults, got, wanted, strict, holds):
    assert (faults("scalar", json.dumps(got), json.dumps(wanted), **strict) == []) == holds


NEAR = {"numeric_tolerance": {"default": {"absolute": 0.6}}}


@pytest.mark.parametrize(
    ("got", "strict", "expected"),
    [
        ("v;id;more\nNone;2;x\n1,0;1;y\n", {"key": "id"}, []),
        ("id,v\n2,\n1,1\n", {}, []),
        ("id,v\n2,\n1,1\n", {"ignore_order": False}, ["values"]),
        ("id,v\n1,1\n2,0\n", {"key": "id", **NEAR}, ["values"]),
        ("id,v\n1,1.5\n2,\n", {"key": "id", **NEAR}, []),
        ("id,v\n1.5,\n1.55,1\n", NEAR, []),
        ("id,v\n1,9\n2,9\n", {"ignore_columns": ["v"]}, []),
        ("id,v\n1,1\n1,1\n", {"key": "id"}, ["unique_key", "values"]),
        ("id,v\n1,1\n2,\n3,\n", {}, ["row_count"]),
        ("id,w\n1,1\n2,\n", {}, ["columns"]),
    ],
)
def test_tables(faults, got, strict, expected):
    wanted = '{"rows": [{"id": 1, "v": 1}, {"id": 2, "v": null}]}'
    assert faults("table", got, wanted, ("a.csv", "b.json"), **strict) == expected


@pytest.mark.parametrize(
    ("got", "strict", "expected"),
    [
        (PAIR.dissolve(), {}, []),
        (PAIR.dissolve(), {"feature_count": "exact"}, ["feature_count"]),
        (PAIR.assign(id=[2, 1]), {}, []),
        (PAIR.assign(id=[2, 1]), ENTITY, ["geometry"]),
        (PAIR[:1], ENTITY, ["geometry"]),
        (PAIR.to_crs(3035), {"geometry": {"tolerance": 0.001}}, ["crs"]),
        (PAIR.to_crs(4326), {"crs": "ignore", "geometry": {"tolerance": 0.001}}, []),
        (
            PAIR.set_geometry(PAIR.translate(0, 1)),
            {"geometry": {"metric": "iou", "tolerance": 0.8}},
            [],
        ),
        (
            PAIR.set_geometry(PAIR.translate(0, 2)),
            {"geometry": {"metric": "iou", "tolerance": 0.8}},
            ["geometry"],
        ),
        (
            PAIR.set_geometry(PAIR.translate(0, 2)),
            {"geometry": {"metric": "hausdorff_distance", "tolerance": 1.9}},
            ["geometry"],
        ),
        (PAIR[:0], {"geometry": {"tolerance": 5}}, ["geometry"]),
        (PAIR.set_geometry(PAIR.centroid), {"geometry": {"tolerance": 5}}, ["geometry_type"]),
        (layer([BOW_TIE], id=[1]), {"geometry": {"metric": "ignore"}}, ["geometry_valid"]),
        (
            PAIR.assign(area=101),
            {"attributes": {"key": "id", "columns": ["area"]}},
            ["attributes.values"],
        ),
    ],
)
def test_layers(faults, got, strict, expected):
    assert faults("vector", got, PAIR, ("a.parquet", "b.gpkg"), **strict) == expected


INSIDE = PAIR.set_geometry(PAIR.centroid).assign(x=[X + 5, X + 15], y=Y + 5)
JOINED = {"input_role": "zones", "key": "id", "input_key": "id"}


@pytest.mark.parametrize(
    ("check", "good", "bad"),
    [
        ({"type": "within", **JOINED}, INSIDE, INSIDE.assign(id=[2, 1])),
        ({"type": "disjoint", **JOINED}, INSIDE.assign(id=[2, 1]), INSIDE.assign(id=[2, 7])),
        ({"type": "count_per_input", **JOINED}, INSIDE, INSIDE[:1]),
        ({"type": "field_equals_geometry", "tolerance": 0.1}, INSIDE, INSIDE.assign(y=Y)),
        ({"type": "field_equals_measure", "field": "area"}, PAIR, PAIR.assign(area=99)),
        ({"type": "field_range", "field": "area", "max": 100}, PAIR, PAIR.assign(area=[1, None])),
        ({"type": "unique", "field": "id"}, PAIR, PAIR.assign(id=1)),
    ],
)
def test_conditions_that_need_no_reference(faults, check, good, bad):
    strict = {"geometry": {"metric": "ignore"}, "vector_checks": [check]}
    found = [faults("vector", x, PAIR, ("a.gpkg", "b.gpkg"), **strict) for x in (good, bad)]
    assert found == [[], [f"vector:{check['type']}"]]


def test_what_cannot_be_read_fails(faults):
    assert faults("vector", "{", PAIR, ("a.geojson", "b.gpkg")) == ["readable"]


def test_a_repeated_key_is_one_fault_and_not_two(faults):
    table = "id,v\n1,5\n1,9\n"
    assert faults("table", table, table, ("a.csv", "b.csv"), key="id") == ["unique_key"]
