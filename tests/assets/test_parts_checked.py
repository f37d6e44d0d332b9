"""A layer asset says how each of its parts was checked."""

import pytest

from tests.helpers.jobs import Job

pytestmark = pytest.mark.integration


def test_a_layer_and_the_verdict_name_a_column_that_nothing_checked(project, tmp_path):
    project.change_output(
        lambda frame: frame.assign(risk=[(n * 37 % 11) / 7 for n in range(len(frame))])
    )
    job = Job(tmp_path / "job")
    assert job.run(project.root, select='not key:"*/rerun"').code == 0
    layer = job.metadata()["test_parcels/layer/result"]
    bases = {item.data["part"]: item.data["basis"] for item in layer["parts_checked"].records}
    assert (bases["area_m2"], bases["risk"]) == ("replayed", "unchecked")
    assert layer["unchecked_parts"] == 1
    checks = job.checks()
    covered = checks["test_parcels/layer/result", "differential.output_covered"]
    assert (covered.passed, covered.metadata["unchecked_parts"].value) == (False, 1)
    assert "the column risk of result" in checks["test_parcels/report", "verdict"].description
