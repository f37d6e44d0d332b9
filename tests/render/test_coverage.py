"""Each view of a report says how much of each output was checked, and shows the expected rows."""

import geopandas as gpd
import numpy as np
import pytest

from oms_checks import schemas
from oms_checks.job.outline import VERDICT
from oms_checks.job.results import check_result
from oms_checks.render import for_ci, summary
from oms_checks.render.page import render_page
from oms_checks.render.text import render_report
from tests.support import MARKUP, REPOSITORY, Sample, oms, read_layer

COVERED = "differential.output_covered"


def with_column(project, name="risk"):
    return project.change_output(lambda frame: frame.assign(**{name: np.sin(frame["area_m2"])}))


def bases(report, output="result"):
    [found] = [item for item in report["outputs_checked"] if item["output"] == output]
    return {part["name"]: part["basis"] for part in found["parts"]}


def views(report):
    shown = [("p", report)]
    return {
        "text": render_report(report, "p"),
        "page": render_page(None, report).decode(),
        "markdown": for_ci.render_markdown(shown),
        "github": for_ci.render_github(shown),
        "junit": for_ci.render_junit(shown, strict=False),
    }


def findings(project, *flags):
    path = project.root.parent / "found.gpkg"
    assert oms("verify", project.root, "--findings", path, *flags).code in (0, 1)
    return {name: gpd.read_file(path, layer=name) for name in gpd.list_layers(path)["name"]}


def test_the_verdict_names_a_column_that_nothing_checked(project):
    control = project.verify()
    assert (bases(control)["area_m2"], bases(control)["geometry"]) == ("replayed", "carried")
    assert "not checked" not in render_report(control, "p")

    report = with_column(project).verify()

    assert schemas.validate_verify_result(report) == []
    assert (report["status"], bases(report)["risk"]) == ("warning", "unchecked")
    sentence = "No fault is proven, but the column risk of result was not checked."
    assert summary.verdict(report).startswith(sentence)
    assert [name for name, text in views(report).items() if sentence not in text] == ["junit"]


def test_an_output_that_cannot_be_read_is_not_checked(project):
    project.output().write_bytes(b"PAR1 and no more")
    report = project.verify()
    [output] = [item for item in report["outputs_checked"] if "result" in item["path"]]
    assert {part["basis"] for part in output["parts"]} == {"unchecked"}
    assert summary.verdict(report).endswith("was not checked.")


def test_leaving_coverage_out_is_visible(project):
    assert "outputs_checked" in project.verify("--skip", "geodata")
    report = with_column(project).verify("--skip", COVERED)
    assert (report["status"], "outputs_checked" in report) == ("warning", False)
    assert f"{COVERED} was left out" in summary.verdict(report)
    assert [name for name, text in views(report).items() if COVERED not in text] == []


def test_a_report_from_before_coverage_still_renders(project):
    report = project.verify()
    del report["outputs_checked"]
    assert schemas.validate_verify_result(report) == []
    assert summary.verdict(report).startswith("No fault was found in")
    assert [name for name, text in views(report).items() if "left out" in text] == []


def test_a_column_name_stays_text(project):
    shown = views(with_column(project, MARKUP).verify())
    assert "<img src=x" not in shown["page"] and "&lt;img src=x" in shown["page"]
    assert "<b>bold" not in shown["markdown"] and "\\<b\\>bold" in shown["markdown"]


@pytest.mark.parametrize(
    ("sample", "line"),
    [
        ({"key": {"id": 7}, "reason": "id 7: odd", "layer": "a", "row": 2}, "id 7: odd (row 2)"),
        ({"key": {"id": 7}, "reason": "id 7: it is missing"}, "id 7: it is missing"),
        ({"reason": "on a border", "at": [1.5, 2]}, "on a border, at 1.5 2"),
    ],
)
def test_a_sample_leads_with_its_key_and_may_have_no_row(project, sample, line):
    report = project.verify()
    check = report.one(COVERED, "result")
    check |= {"status": "failed", "code": "features_missing"}
    check["data"]["samples"] = [sample]
    shown = views(report)
    assert [name for name in ("text", "github", "junit") if line not in shown[name]] == []
    assert sample["reason"] in shown["page"]
    facts = check_result(VERDICT, [check]).metadata
    [record] = facts["offending_rows"]["raw_value"]["records"]
    assert (record["row"], record["reason"] in line) == (sample.get("row"), True)
    parts = {x["part"]: x["result"] for x in facts["parts_checked"]["raw_value"]["records"]}
    assert (parts["area_m2"], facts["unchecked_parts"]) == ("agrees", 0)


def test_the_expected_rows_are_written_beside_the_delivered_ones(project):
    right = read_layer(project.output()).set_index("parcel_id")

    def spoil(frame):
        frame.loc[frame["parcel_id"] == 5, "area_m2"] = 2222.0
        return frame.query("parcel_id != 10")

    found = findings(project.change_output(spoil))

    expected = found["result_expected_polygons"].set_index("parcel_id")
    assert list(expected.index) == [10, 5] and expected.crs == right.crs
    assert list(expected["area_m2"]) == list(right.loc[[10, 5], "area_m2"])
    assert expected.geom_equals(right.loc[[10, 5]]).all()
    [delivered] = found["result_polygons"].query("parcel_id == 5").itertuples()
    assert expected["oms_row"].fillna(-1).tolist() == [-1, delivered.oms_row]
    assert list(findings(project, "--skip", "differential")) == ["findings"]


@pytest.mark.integration
def test_a_plain_table_has_expected_rows_too(tmp_path):
    mesa = Sample(REPOSITORY / "sources/projects/mesa-schools").copy(tmp_path / "mesa")
    found = findings(mesa.replace(",95", ",59", "data/derived/totals.csv"))
    assert found["totals_expected_rows"][["part", "crimes"]].values.tolist() == [
        ["near a school", 95]
    ]
