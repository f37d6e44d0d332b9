"""The healthy projects of the scenarios in `sources/scenarios/sections`."""

import pytest

from oms_checks.evaluation.regression import steps
from oms_checks.evaluation.regression.scenario import discover
from tests.support import SCENARIOS


@pytest.fixture(scope="session")
def _controls():
    return {}


@pytest.fixture
def control_of(_controls, project_in, tmp_path, tmp_path_factory):
    """A copy of the control of the scenario with this name."""

    def copy(name):
        if name not in _controls:
            case = discover(SCENARIOS / f"sections/{name}.yaml")[0]
            built = project_in("parquet", "plain").copy(tmp_path_factory.mktemp(name) / "project")
            steps.apply(case.given, built.root / "project.yaml", case.file.parent)
            _controls[name] = built
        return _controls[name].copy(tmp_path / name)

    return copy
