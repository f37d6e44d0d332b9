"""Steps as people write them, and the operations that they are read as."""

import pytest
import yaml

from oms_checks.manifest.processing import Step
from oms_checks.steps import naming
from oms_checks.steps.operations import OPERATIONS
from oms_checks.steps.reading import read
from oms_checks.steps.units import unit_in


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
        ("operation: cut, field: v, breaks: [1], bounds: upper bound included", "closed", "right"),
    ],
)
def test_a_setting_in_other_words(text, setting, value):
    found = reading(text)
    assert not (found.obstacle or found.unsure) and getattr(found.operations[0], setting) == value


@pytest.mark.parametrize(
    ("words", "formula"),
    [
        ("number of rows", "count()"),
        ("the average of income, rounded to 0.1", "round(mean(income), 1)"),
        ("mean of income, rounded to 5", None),
        ("number of cells with slope >= 25", "count_if(slope >= 25)"),
        ("length of the line in km", "$length / 1000.0"),
        ("sum of a * b", None),
        ("area of the polygon", None),
        ("count of schools", None),
    ],
)
def test_a_formula_in_words_is_read_only_if_it_has_one_meaning(words, formula):
    found = reading(f"operation: aggregate, by: zone, columns: {{x: '{words}'}}")
    assert found.operations[0].formulas[0].text == (formula or words)
    assert bool(found.obstacle) == (formula is None)


def test_columns_with_formulas_are_made_after_any_step():
    found = reading("operation: join, target: b, key: id, columns: {rate: 100 * n / size}")
    assert [item.name for item in found.operations] == ["join", "calculate"]
    assert len(reading("operation: join, target: b, columns: {n: Total people}").operations) == 1


def test_the_obstacle_is_that_of_an_operation_with_so_many_inputs():
    assert "no setting shuffle" in reading("operation: aggregate, by: zone, shuffle: 3").obstacle


@pytest.mark.parametrize(
    ("text", "setting", "value"),
    [
        ("build_network, nodes: 'the end points of the lines, rounded'", "connect", None),
        ("build_network, keep: the largest strongly connected part", "component", None),
        ("slope, method: central differences over four cells", "method", None),
        ("slope, nodata: -9999 where a neighbour has none", "nodata", -9999),
        ("warp, resolution: 30, grid: that of the first scene", "method", None),
    ],
)
def test_a_tentative_reading_of_a_sentence(text, setting, value):
    step = Step.model_validate({"input": "a", **yaml.safe_load(f"{{operation: {text}}}")})
    assert step.reads == ["a"] and (read(step).obstacle or read(step).unsure)
    found = read(step, is_tentative=True)
    assert found.unread and getattr(found.operations[0], setting) == value


def test_a_tentative_reading_leaves_out_no_unknown_number():
    settings = {"operation": "slope", "input": "a", "smooth": 3, "nodata": "as in the input"}
    assert read(Step.model_validate(settings), is_tentative=True).obstacle


def test_a_unit_may_be_a_thousand_or_a_million_of_another():
    assert unit_in("area_thousand_ha").metres == 1e7
    assert unit_in("area_million_m2").metres == unit_in("area_km2").metres
