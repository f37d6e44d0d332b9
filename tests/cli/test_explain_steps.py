"""One declaration of an operation gives its `oms explain` entry and its part of the schema."""

import pytest
import yaml

from oms_checks import api, schemas
from oms_checks.manifest.processing import Step
from oms_checks.render.manual.explain import explanation
from oms_checks.steps import naming, reading
from oms_checks.steps.operations import OPERATIONS
from oms_checks.verify import language
from tests.support import oms


def test_the_list_has_every_operation():
    listed = [item["name"] for item in oms("explain", "steps", "--json").json["operations"]]
    assert sorted(listed) == sorted(kind.name for kind in OPERATIONS)
    text = oms("explain", "steps").stdout
    assert [name for name in listed if f"\n  {name} " not in text] == []


def test_every_name_of_an_operation_explains_it():
    for kind in OPERATIONS:
        assert schemas.faults(explanation(kind.name), "oms-explanation/v1") == []
        for name in naming.spellings(kind):
            assert kind.name in [item["name"] for item in explanation(name)["operations"]], name


@pytest.mark.parametrize("name", ["ST_Buffer", "native:buffer", "buffer_dissolve"])
def test_other_tools_names_are_understood(name):
    assert "cap_style" in oms("explain", name).stdout


def test_a_misspelt_operation_gets_a_hint():
    called = oms("explain", "calculate_aera")
    assert called.code == 2 and "calculate_area" in called.stderr


def test_each_example_is_a_step_that_we_can_read():
    for kind in OPERATIONS:
        written = yaml.safe_load(language.describe_operation(kind)["example"])
        needs_target = kind.inputs[0] > 1 + ("network" in written)
        inputs = {"input": "a", **({"target": "b"} if needs_target else {})}
        found = reading.read(
            Step.model_validate(written if "inputs" in written else inputs | written)
        )
        assert (found.obstacle, kind in found.kinds) == (None, True), kind.name


def test_the_schema_offers_settings_and_refuses_no_step(project):
    processing = schemas.load(api.PROJECT_SCHEMA)["properties"]["processing"]["properties"]
    offered = [rule["then"]["properties"] for rule in processing["steps"]["items"]["allOf"][1:]]
    assert any({"cap_style", "distance_m"} <= settings.keys() for settings in offered)
    odd = {"id": "a", "operation": "buffer", "cap_style": ["odd"], "distance_m": {}, "mine": 1}
    assert (
        schemas.faults(project.set({"processing.steps.1": odd}).manifest, api.PROJECT_SCHEMA) == []
    )
