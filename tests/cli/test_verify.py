import json

import pytest

from tests.helpers.relations import ORDER, declare, relation
from tests.support import BOW_TIE, SQUARE, layer, oms, spawn, tree, write_layer


def test_exit_codes(project, monkeypatch):
    monkeypatch.chdir(project.root)
    assert oms("verify", "--strict").code == 0
    (project.root / "README.md").unlink()
    assert (oms("verify").code, oms("verify", "--strict").code) == (0, 1)
    project.output().unlink()
    assert oms("verify", "project.yaml").code == 1
    for arguments in (["missing"], ["--unknown"], ["--rerun-timeout", "-1"], ["--only", "typo"]):
        called = oms("verify", *arguments)
        assert (called.code, called.stdout) == (2, "") and arguments[-1] in called.stderr


def test_the_record_adds_up(project, tmp_path):
    project.attest("geodata.row_count", equals=0)
    project.set({"findings.schema": "openmapstack-findings/v2"})
    declare(project, relation(ORDER))
    called = oms("verify", project.root, "--json", "--output", tmp_path / "new/out.json")
    report = called.json
    assert (tmp_path / "new/out.json").read_text("utf-8") == called.stdout
    total = len(report["checks"])
    assert report["counts"] == {"passed": total - 2, "warning": 0, "not_testable": 1, "failed": 1}
    assert report["coverage"] == {
        "applicable": total,
        "executed": total - 1,
        "not_testable": 1,
        "execution_rate": (total - 1) / total,
    }
    for groups in (report["counts_by_kind"], report["counts_by_dimension"]):
        assert {
            s: sum(counts[s] for counts in groups.values()) for s in report["counts"]
        } == report["counts"]
    assert report["counts_by_kind"]["attested"]["failed"] == 1
    assert [item["command"] for item in report["not_requested"]] == [
        "oms verify . --rerun",
        "oms verify . --metamorphic",
    ]
    assert not [check for check in report["checks"] if None in check.values()]


def test_text_opens_with_what_needs_attention(project):
    (project.root / "README.md").unlink()
    write_layer(layer([SQUARE, BOW_TIE]), project.output())
    text = oms("verify", project.seal().root).stdout
    assert text.index("FAILED") == 0 < text.index("WARNING project.has_readme")
    finding = text[text.index("FAILED geodata.geometry_all_valid [invalid_geometry]") :].split(
        "\n\n"
    )[0]
    assert "row 1: Self-intersection[570005 6440005]" in finding
    assert finding.endswith(f"next   oms verify {project.root} --only geodata.geometry_all_valid")
    assert text.splitlines()[-1].startswith(f"FAILED: {project.root} (")
    assert "PASSED project.parses" not in text
    assert "PASSED project.parses" in oms("verify", project.root, "--verbose").stdout


def test_a_narrowed_report_cannot_pose_as_a_full_one(project):
    report = project.verify("--only", "provenance", "--only", "project.parses")
    assert (report["status"], report.findings) == ("warning", set())
    assert report["narrowed"]["left_out"] == len(project.verify()["checks"]) - len(report["checks"])


@pytest.mark.parametrize("flag", ["--json", "--verbose"])
@pytest.mark.integration
def test_output_is_stable_and_the_project_untouched(project, flag):
    project.set({"overrides": 3, "sources.roads.pin": 4, "sources.parcels.license": [5]})
    before = tree(project.root)
    outputs = {
        spawn("oms", "verify", project.root, flag, PYTHONHASHSEED=seed).stdout for seed in (1, 2)
    }
    assert len(outputs) == 1 and "conforms_to_schema" in outputs.pop()
    assert tree(project.root) == before


@pytest.mark.parametrize("flag", ["--json", "--verbose"])
def test_secrets_and_control_characters_reach_no_output(project, flag):
    changes = {
        "sources.roads.access.password": "made-up-1",
        "processing.steps.1.input": "made-up-1",
        "outputs.result.path": "https://me:made-up-2@files.example/\x1b[2J.gpkg",
    }
    called = oms("verify", project.set(changes).root, flag)
    assert "inline_credentials" in called.stdout
    assert "made-up" not in called.stdout and "\x1b" not in called.stdout


def test_a_manifest_may_have_another_name(project):
    path = (project.root / "project.yaml").rename(project.root / "study.yml")
    assert oms("verify", path, "--strict").code == 0


def test_no_code_runs_and_nothing_heavy_loads_for_geoparquet(project):
    project.write("pipeline.py", "open(__file__ + '.ran', 'w')")
    project.seal().attest(
        "geodata.feature_field_equals",
        id_field="parcel_id",
        id=3,
        field="land_use",
        equals="industrial",
    )
    code = "import sys, oms_checks.cli as c; c.main(); print(*sys.modules, file=sys.stderr)"
    called = spawn("python", "-c", code, "verify", project.root, "--json")
    assert json.loads(called.stdout)["status"] == "passed"
    assert not {"pandas", "dagster", "pyogrio", "great_expectations"} & set(called.stderr.split())
    assert not list(project.root.glob("*.ran"))


def test_describe_as_text(project):
    called = oms("describe", project.output())
    assert called.code == 0
    assert all(
        fact in called.stdout for fact in ("12 rows", "EPSG:3301", "12 Polygon", "dist_m (double)")
    )
    missing = oms("describe", project.root / "gone.gpkg")
    assert (missing.code, missing.stderr.count("\n")) == (1, 1)
