"""Formats for CI, narrowed plans and several projects in one call."""

import re
from xml.etree import ElementTree

import pytest

from tests.support import MARKUP, oms


@pytest.fixture
def spoilt(project, tmp_path):
    return project.copy(tmp_path / "spoilt").spoil().set({"sources.roads.license.name": "unknown"})


@pytest.mark.integration
def test_junit_shows_only_passes_as_successes(spoilt, tmp_path):
    counts = spoilt.verify()["counts"]
    assert oms("verify", spoilt.root, "--format", "junit", "--output", tmp_path / "a.xml").code == 1
    root = ElementTree.parse(tmp_path / "a.xml").getroot()
    cases = list(root.iter("testcase"))
    assert len({case.get("name") for case in cases}) == len(cases) == int(root.get("tests"))
    assert (sum(not len(case) for case in cases), int(root.get("failures"))) == (
        counts["passed"],
        counts["failed"],
    )
    strict = ElementTree.fromstring(
        oms("verify", spoilt.root, "--format", "junit", "--strict").stdout
    )
    assert int(strict.get("failures")) == sum(counts.values()) - counts["passed"]
    spoilt.write("project.yaml", "[")
    assert oms("verify", spoilt.root, "--format", "junit", "--output", tmp_path / "a.xml").code == 2
    assert ElementTree.parse(tmp_path / "a.xml").getroot().get("tests") == "1"


def test_github_annotates_manifest_lines_and_obeys_no_command_in_the_data(spoilt, monkeypatch):
    monkeypatch.chdir(spoilt.root.parent)
    monkeypatch.delenv("GITHUB_WORKSPACE", raising=False)
    spoilt.set({"outputs.result.generated_by": "100%\n::stop-commands::x"})
    *commands, last = oms("verify", "spoilt", "--format", "github").stdout.splitlines()
    assert all(
        re.match("::(error|warning|notice) file=spoilt/project.yaml,", line) for line in commands
    )
    [unresolved] = [line for line in commands if "graph_unresolved" in line]
    number = int(re.search(r"line=(\d+)", unresolved)[1])
    assert "generated_by" in (spoilt.root / "project.yaml").read_text().splitlines()[number - 1]
    assert ("100%25" in unresolved, last.startswith("FAILED")) == (True, True)


def test_markdown_keeps_a_projects_text_as_text(spoilt):
    text = oms(
        "verify",
        spoilt.set({"outputs.result.generated_by": f"|{MARKUP}"}).root,
        "--format",
        "markdown",
    ).stdout
    assert "| FAILED |" in text
    assert not re.search(r"(?<!\\)<img", text)
    assert {
        len(re.findall(r"(?<!\\)\|", line)) for line in text.splitlines() if line.startswith("|")
    } == {6}


@pytest.mark.parametrize("form", ["text", "json", "html", "junit", "markdown", "github"])
def test_a_report_that_skips_a_failure_says_so_in_every_format(project, form):
    project.set({"sources.roads.rationale": "TODO"})
    called = oms("verify", project.root, "--skip", "provenance", "--format", form)
    assert (called.code, "narrowed" in called.stdout.lower()) == (0, True)


def test_skip_takes_names_and_families_and_refuses_a_typo(project):
    report = project.verify(
        "--only", "geodata", "--skip", "geodata.dataset_crs_is", "--skip", "qgis"
    )
    assert (report["status"], report.named("geodata.dataset_crs_is")) == ("warning", [])
    assert report["narrowed"]["skip"] == ["geodata.dataset_crs_is", "qgis"]
    assert project.verify("--skip", "*")["status"] == "not_testable"
    assert oms("verify", project.root, "--skip", "geodate").code == 2


@pytest.mark.integration
def test_several_projects_keep_their_own_reports(project, spoilt, tmp_path):
    called = oms("verify", project.root, spoilt.root, "--json")
    assert (called.code, called.json["status"]) == (1, "failed")
    assert called.json["reports"] == [project.verify(), spoilt.verify()]
    called = oms("verify", tmp_path / "none", project.root)
    assert (called.code, called.stdout.splitlines()[-1].startswith("FAILED: 2 projects")) == (
        2,
        True,
    )
    assert f"PASSED: {project.root}" in called.stdout
    assert oms("verify", project.root, spoilt.root, "--only", "tiling").code == 2
