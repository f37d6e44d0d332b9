"""The engine's side of the job: what a rerun reads, and how long its result stands."""

import re

import pytest

from oms_checks import schemas
from oms_checks.core.files import read_json
from oms_checks.job.messages import AssetCheckMessage, AssetResult, EngineSettings, RunRequest
from oms_checks.job.work import verify_selection
from tests.helpers.relations import ORDER, declare, relation
from tests.support import REPOSITORY, Report, Sample, build, editing_json, spawn

RAN, RELATION = "rerun.clean_execution_succeeded", f"metamorphic.{ORDER}"


def verified(project, *, rerun=False, on_message=lambda _: None):
    folder = project.root.parent
    settings = EngineSettings(reports=folder / "reports", snapshots=folder / "store")
    manifest = project.root / "project.yaml"
    request = RunRequest(
        settings=settings, name="p", manifest=manifest, run_id="1", rerun=rerun, everything=True
    )
    verify_selection(request, on_message)
    return Report(read_json(folder / "reports/p/verify.json"))


def _edit_report(project, field, value):
    with editing_json(project.report) as report:
        report["checks"][0][field] = value


@pytest.fixture(scope="module")
def _rerun(tmp_path_factory):
    made = build(tmp_path_factory.mktemp("standing") / "project")
    declare(made, relation(ORDER))
    assert verified(made, rerun=True)["status"] == "passed"
    return made


@pytest.fixture
def rerun(_rerun):
    """Evidence belongs to a folder, so each test's edit is undone in place."""
    before = {path: path.read_bytes() for path in _rerun.root.rglob("*") if path.is_file()}
    yield Sample(_rerun.root)
    for path, content in before.items():
        path.write_bytes(content)


@pytest.mark.integration
@pytest.mark.xdist_group("standing")
@pytest.mark.parametrize(
    ("edit", "stands"),
    [
        (lambda p: p.write("README.md", "Synthetic, reworded."), {RAN, RELATION}),
        (lambda p: p.set({"project.title": "a", "sources.roads.provider": "b"}), {RAN, RELATION}),
        (lambda p: p.set({"validation.metamorphic.0.id": "other"}), {RAN}),
        (lambda p: p.add_code("pass"), set()),
        (lambda p: p.change_output(lambda frame: frame.iloc[1:]), set()),
        (lambda p: p.source().write_bytes(b"changed"), set()),
        (lambda p: p.set({"processing.analysis_crs": "EPSG:3035"}), set()),
        (lambda p: _edit_report(p, "figure", 7), set()),
        (lambda p: p.run(), {RAN, RELATION}),
    ],
)
def test_a_result_stands_until_what_it_examined_changes(rerun, edit, stands):
    edit(rerun)
    messages = []
    report = verified(rerun, on_message=messages.append)
    assert {check["check"] for check in report["checks"] if "as_of" in check} & {
        *(RAN, RELATION)
    } == stands
    assert len(report["not_requested"]) == 2 - len(stands)
    assert report["counts"]["passed"] == sum(c["status"] == "passed" for c in report["checks"])
    told = {x.check.name: x.description for x in messages if isinstance(x, AssetCheckMessage)}
    assert bool(re.match(r"PASSED as of 20\d\d-", told.get(RAN, ""))) == (RAN in stands)
    assert schemas.faults(report, report["schema"]) == []
    assert "as_of" not in str(rerun.verify("--only", "project")) + str(rerun.verify()["checks"])


def test_a_slow_rerun_does_not_replace_the_verdict_on_a_later_edit(project):
    messages = []

    def edit_and_verify(message):
        messages.append(message)
        if len(messages) == 1:
            project.attest("geodata.row_count", equals=1)
            assert verified(project)["status"] == "failed"

    assert verified(project, rerun=True, on_message=edit_and_verify)["status"] == "failed"
    assert messages[-1].has_failed
    assert "project.yaml" in messages[-1].faults[0]


def test_a_rerun_reads_the_snapshot_that_was_stored_before_it(project):
    def spoil_the_store(message):
        if isinstance(message, AssetResult) and message.asset == ("snapshot", "roads"):
            digest = message.metadata["stored"]["raw_value"][0]["sha256"]
            stored = project.root.parent / "store/objects" / digest[7:9] / digest[9:]
            stored.chmod(0o644)
            stored.write_bytes(b"not the roads")

    report = verified(project, rerun=True, on_message=spoil_the_store)
    assert report["clean_rerun"]["mutated_source_files"] == ["data/source/roads.parquet"]
    evidence = read_json(project.root.parent / "reports/p/evidence.json")
    assert schemas.faults(evidence, "oms-evidence/v1") == []


def test_the_engine_does_not_import_dagster():
    code = (
        "import sys, oms_checks.job.__main__, oms_checks.job.work; print('dagster' in sys.modules)"
    )
    assert spawn("python", "-c", code).stdout == "False\n"


def test_one_module_uses_what_dagster_has_not_made_public():
    private = re.compile(r"(from|import) (dagster(\.\w+)*\._|dagster_celery|dagster_shared)")
    modules = (REPOSITORY / "oms_assets").rglob("*.py")
    assert [path.name for path in modules if private.search(path.read_text())] == ["internals.py"]
