"""Steps as people write them, and the operations that they are read as."""

import pytest
import yaml

from oms_checks.manifest.processing import Step
from oms_checks.steps import naming
from oms_checks.steps.operations import OPERATIONS
from oms_checks.steps.reading import read


def reading(text):
    return read(Step.model_validate({"input": "a", **yaml.safe_load(f"{{{text}}}")}))


@pytest.mark.parametrize("kind", OPERATIONS, ids=lambda kind: kind.name)
def test_each_operations_example_is_read_as_that_operation(kind):
    example = kind.example.replace("EPSG:", "EPSG")
    found = reading(f"operation: {kind.name}, {example}")
    assert found.obstacle is None and kind in map(type, found.operations)


@pytest.mark.parametrize("kind", OPERATIONS, ids=lambda kind: kind.name)
def test_each_alias_can_mean_its_operation_and_is_no_slip(kind):
    for alias in naming.spellings(kind):
        assert any(kind is x.meanings[0].kind for x in naming.parses(alias, ())), alias
        assert naming.near_miss(alias) is None, alias


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("operation: union, target: b", ["append"]),
        ("operation: union", ["dissolve"]),
        ("operation: union, target: b, how: union", ["union"]),
        ("operation: merge, target: b, key: id", ["join"]),
        ("operation: join, target: b, predicate: within", ["spatial_join"]),
        ("operation: select, columns: [id]", ["select"]),
        ("operation: select, where: id > 1", ["filter"]),
        ("operation: buffer_and_dissolve, radius_km: 2", ["buffer", "dissolve"]),
        ("operation: 'native:buffer', distance: 5, dissolve: true", ["buffer", "dissolve"]),
        ("operation: ST_Area, where: id > 1, decimals: 2", ["filter", "area", "round"]),
        ("operation: dissolve, explode: true", ["dissolve", "explode"]),
        ("operation: top_n, by: v, n: 3, rank_field: place", ["top_n", "rank"]),
        ("operation: sum_and_clip, target: b, field: v", ["aggregate", "clip"]),
        ("operation: overlay, target: b, how: difference", ["difference"]),
        ("operation: filter, expression: n >= fewest, fewest: 3", ["filter"]),
    ],
)
def test_what_a_name_means_depends_on_its_inputs_and_settings(text, names):
    found = reading(text)
    assert (found.obstacle, [item.name for item in found.operations]) == (None, names)


@pytest.mark.parametrize(
    "statistics",
    [
        "expression: total = sum(people)",
        "expression: sum(people) AS total",
        "aggregations: {total: sum(people)}",
        "aggregations: {total: [people, sum]}",
        "aggregations: {total: {column: people, function: sum}}",
        "metrics: [{name: total, stat: sum, field: people}]",
        "field: people, statistic: sum, output_field: total",
        "sum: people, output_field: total",
    ],
)
def test_ways_to_state_a_statistic(statistics):
    [operation] = reading(f"operation: aggregate, by: zone, {statistics}").operations
    [formula] = operation.formulas
    assert (formula.name, formula.text.replace('"', "")) == ("total", "sum(people)")


@pytest.mark.parametrize(
    "text",
    [
        "operation: network_distance_join, target: b",
        "operation: spatial_join, target: b, expression: min distance",
        "operation: buffer, distance_m: 5, single_sided: true",
        "operation: buffer, distance: 5 parsecs",
        "operation: connected_components",
    ],
)
def test_what_is_not_followed(text):
    assert reading(text).obstacle


def test_a_name_with_words_of_its_own_is_only_a_guess():
    assert reading("operation: buffer_rivers, distance_m: 5").is_guess
    assert not reading("operation: buffer_a, distance_m: 5").is_guess


@pytest.mark.parametrize(
    ("text", "setting", "value"),
    [
        ("operation: area, result_attribute: a_m2", "output_field", "a_m2"),
        ("operation: build_network, keep: largest_strong_component", "component", "largest_strong"),
        ("operation: build_network, join_at: shared_endpoints", "connect", "ends"),
        ("operation: build_network, speed_mph: 10, parallel_edges: shortest", "speed", 16.09344),
        (
            "operation: build_network, exclude_highways: [steps]",
            "usable",
            "\"highway\" NOT IN ('steps')",
        ),
        ("operation: warp, resolution: [30, 30], target_aligned_pixels: true", "aligned", True),
        (
            "operation: zonal_sum, target: b, pixel_rule: center_inside, nodata: ignore",
            "cells",
            "centre",
        ),
        ("operation: classify, field: v, breaks: [1], interval: '[a, b)'", "closed", "left"),
    ],
)
def test_a_setting_in_other_words(text, setting, value):
    found = reading(text)
    assert not (found.obstacle or found.unsure) and getattr(found.operations[0], setting) == value
