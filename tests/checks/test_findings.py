import json
from contextlib import contextmanager

import pytest
import yaml

from oms_checks.core.digests import bytes_digest, file_digest
from oms_checks.project import meaning
from oms_checks.project.folder import Project
from tests.support import DELETE, PASSED, assign, editing_json

NAME, INCONSISTENT = "findings.artifact_matches", ("failed", "findings_inconsistent")


@pytest.fixture
def written(control_of):
    return control_of("findings")


@contextmanager
def front_matter(project):
    _, header, markdown = (project.root / "findings.md").read_text().split("---\n")
    yield (front := yaml.safe_load(header))
    project.write("findings.md", f"---\n{yaml.safe_dump(front)}---\n{markdown}")


def test_line_ends_and_the_look_of_a_view_do_not_count(written):
    written.write("findings.md", (written.root / "findings.md").read_text().replace("\n", "\r\n"))
    written.set({"presentation.layout.type": "map", "presentation.map.engine_preference": "deck"})
    assert written.check(NAME) == PASSED


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"findings": DELETE}, ("failed", "findings_undeclared")),
        ({"findings.schema": "openmapstack-findings/v2"}, ("not_testable", "check_unavailable")),
        ({"findings": ["Twelve qualify."]}, INCONSISTENT),
        ({"findings.output": "result"}, INCONSISTENT),
        ({"outputs.findings.path": "absent.md"}, INCONSISTENT),
        ({"outputs.findings.path": "../findings.md"}, ("failed", "path_unsafe")),
        ({"project.question": "Which are small?"}, INCONSISTENT),
        ({"processing.steps.2.expression": "area_m2 >= 1"}, INCONSISTENT),
        ({"runs.latest.id": "run-later"}, INCONSISTENT),
    ],
)
def test_a_change_of_the_manifest(written, change, expected):
    assert written.set(change).check(NAME) == expected


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("findings", []),
        ("findings.0.evidence", ["result", "roads_shown"]),
        ("validation.checks.0", DELETE),
        ("evidence.result.definition.format", "CSV"),
        ("evidence.result.files.0.path", "data/derived/roads.parquet"),
    ],
)
def test_front_matter_that_is_wrong(written, key, value):
    with front_matter(written) as front:
        assign(front, key, value)
    assert written.check(NAME) == INCONSISTENT


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Limitation: The data is synthetic.", ""),
        ("## Assumptions", "All are safe to build on.\n\n## Assumptions"),
        ("report.json)", "report.json) Approved."),
        ("[result](data/derived/result", "[result](data/derived/roads"),
        ("scope: All", "scope: [All"),
        ("---\nassumptions", "assumptions"),
    ],
)
def test_markdown_that_says_less_or_more(written, old, new):
    assert written.replace(old, new, "findings.md").check(NAME) == INCONSISTENT


def test_a_changed_result_or_report_fails(written, tmp_path):
    other = written.copy(tmp_path / "other")
    with editing_json(other.report) as report:
        report["checks"][0]["status"] = "failed"
    assert other.check(NAME) == INCONSISTENT
    written.output().write_bytes(written.output("roads_shown").read_bytes())
    assert written.check(NAME) == INCONSISTENT


def test_each_download_of_a_cited_output_is_bound(written):
    copy = written.write("data/derived/result.csv", "id\n1\n")
    written.set({"outputs.result.downloads": ["csv"]})
    with front_matter(written) as front:
        front["context_sha256"] = next(meaning.context_digests(Project(written.root)))
        front["evidence"]["result"]["definition"]["downloads"] = ["csv"]
    assert written.check(NAME) == INCONSISTENT
    with front_matter(written) as front:
        file = {"path": "data/derived/result.csv", "sha256": file_digest(copy)}
        front["evidence"]["result"]["files"].append(file)
    assert written.check(NAME) == PASSED
    copy.write_text("id\n2\n")
    assert written.check(NAME) == INCONSISTENT


def test_a_digest_from_a_tool_that_reads_keys_as_numbers_is_accepted(project):
    project.set({"processing.steps.2.limits": {5: "near", 10: "far"}})
    step = yaml.safe_load((project.root / "project.yaml").read_text())["processing"]["steps"][2]
    theirs = bytes_digest(json.dumps([step], sort_keys=True, separators=(",", ":")).encode())
    assert theirs in meaning.steps_digests(Project(project.root), ["large"])


@pytest.mark.parametrize(("count", "status"), [("12", "passed"), ("21", "not_testable")])
def test_a_rebuilt_document_may_quote_its_own_run_and_differ_in_nothing_else(
    written, tmp_path, count, status
):
    latest, rebuilt = written.manifest["runs"]["latest"], written.copy(tmp_path / "rebuilt")
    rebuilt.set({"runs.latest.id": "run-2", "runs.latest.completed_at": "2099-01-05T10:00:00Z"})
    rebuilt.output().write_bytes(b"the same rows, in other bytes")
    text = (written.root / "findings.md").read_text()
    written.write("findings.md", f"{text}Made at {latest['completed_at']}.")
    text = text.replace(file_digest(written.output()), file_digest(rebuilt.output()))
    text = text.replace(latest["id"], "run-2").replace("12 parcels", f"{count} parcels")
    rebuilt.write("findings.md", f"{text}Made at 2099-01-05T12:00:00+02:00.")
    arguments = {"paths": ["findings.md"], "rerun_workspace": str(rebuilt.root)}
    assert written.check("rerun.outputs_semantically_equal", **arguments)[0] == status
