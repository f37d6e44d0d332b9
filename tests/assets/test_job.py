"""The main job, as `make verify` runs it."""

import json
import re

import dagster as dg

from oms_checks.core.digests import file_digest
from tests.helpers.relations import ORDER, REPEATS, declare, relation
from tests.support import EXAMPLES, REPOSITORY, Report, Sample, spawn, tree

SOHO = REPOSITORY / "sources/projects/soho-cholera"


def outline(report):
    return [(c["check"], c.get("args"), c["status"], c.get("code")) for c in report["checks"]]


def test_the_examples_pass_and_both_drivers_agree(job):
    before = tree(REPOSITORY / "sources")
    called = job.run(REPOSITORY / "sources/projects")
    assert called.code == 0, called.stderr
    amber, kinds = [], set()
    for example in EXAMPLES:
        name = example.name.replace("-", "_")
        report = job.report(name)
        assert (report["status"], report["clean_rerun"]["status"]) == ("passed", "passed")
        assert outline(report) == outline(Sample(example).verify("--rerun", "--metamorphic"))
        evaluated = [event for (asset, _), event in job.checks().items() if asset.startswith(name)]
        assert len(evaluated) == len(report["checks"]) + 1
        amber += [event.check_name for event in evaluated if not event.passed]
        kinds |= {c["evidence"]["relation"] for c in report["checks"] if c["kind"] == "metamorphic"}
        assert len(list(job.folder.glob(f"reports/{name}/runs/*.json"))) == 1
    assert (sorted(amber), len(kinds)) == ([], 6)
    on_layer = {name for asset, name in job.checks() if asset == "soho_cholera/layer/addresses"}
    assert {
        "metamorphic.pump_order",
        "suite.addresses.2.expect_column_values_to_not_be_null",
    } < on_layer
    assert tree(REPOSITORY / "sources") == before


def test_signatures_and_shrinking_are_set_by_the_environment(job, project):
    declare(project.attest("geodata.row_count", equals=12), relation(REPEATS))
    (signers := job.folder / "signers").touch()
    assert job.run(
        project.root, OMS_ALLOWED_SIGNERS=signers, OMS_REQUIRE_SIGNED=1, OMS_SHRINK=60
    ).code
    report = Report(job.report("test_parcels"))
    assert report.verdict("expectation.known") == ("failed", "expectation_signature_required")
    assert not job.checks()["test_parcels/report", "expectation.signatures_hold"].passed
    saved = report.one(f"metamorphic.{REPEATS}")["data"]["counterexample"]
    assert saved["features"] == 1 and saved["folder"].startswith(str(job.folder / "reports"))


def test_pins_arm_and_lineage_are_read_back_from_the_instance(job, project):
    arm = job.folder / "arm.json"
    arm.write_text(
        json.dumps({"arm": "oms", "model": {"id": "synthetic-1"}, "checker": {"package": "x"}})
    )
    assert job.run(project.root, OMS_ARM=arm).code == 0
    metadata = job.metadata()
    digest = file_digest(project.source("roads"))
    pin = metadata["test_parcels/snapshot/roads"]["pins"]["roads"]
    assert (pin["class"], pin["state"], pin["sha256"]) == ("local_snapshot", "pinned", digest)
    assert list(metadata["test_parcels/layer/roads_shown"]["pins"]) == ["roads"]
    assert list(metadata["test_parcels/layer/result"]["pins"]) == ["parcels", "roads"]
    assert metadata["test_parcels/layer/result"]["dagster/row_count"] == 12
    layer = metadata["test_parcels/layer/result"]
    origins = layer["dagster/column_lineage"].deps_by_column["area_m2"]
    assert [(x.asset_key.path[-1], x.column_name) for x in origins] == [("parcels", "geometry")]
    assert re.fullmatch(r"(\d+) of \1 parts checked", layer["coverage"])
    assert (
        len(layer["first_rows"].records) == 4 and "land_use" in layer["first_rows"].records[0].data
    )
    assert {x.data["from"] for x in metadata["test_parcels/rerun"]["inputs"].records} == {
        "the store"
    }
    assert len(metadata) == 7
    for facts in metadata.values():
        assert facts["arm"]["model"] == {"provider": None, "id": "synthetic-1", "revision": None}
        assert (
            facts["arm"]["checker"]["package"] == "oms-verify" and facts["arm"]["runtime"]["geos"]
        )

    # Dagster's own record of what each materialisation was made from.
    upstream = {
        event.materialization.asset_key.path[-1]: {
            tag.removeprefix("dagster/input_data_version/")
            for tag in event.materialization.tags
            if tag.startswith("dagster/input_data_version/")
        }
        for event in job.events(dg.DagsterEventType.ASSET_MATERIALIZATION)
    }
    snapshots = job.events(dg.DagsterEventType.ASSET_MATERIALIZATION)
    [tags] = [
        e.materialization.tags for e in snapshots if e.materialization.asset_key.path[-1] == "roads"
    ]
    assert tags["dagster/input_data_version/test_parcels/source/roads"] == digest  # so in sync
    assert upstream["roads_shown"] == {"test_parcels/snapshot/roads"}
    assert upstream["result"] == {"test_parcels/snapshot/roads", "test_parcels/snapshot/parcels"}

    stored = [
        *metadata["test_parcels/snapshot/roads"]["stored"],
        *metadata["test_parcels/rerun"]["stored"],
    ]
    assert len(stored) == 3
    for item in stored:
        assert (
            file_digest(job.folder / "snapshots/objects" / item["sha256"][7:9] / item["sha256"][9:])
            == item["sha256"]
        )


def test_one_changed_byte_fails_the_job_and_other_faults_harm_no_other_project(job, project):
    changed = Sample(SOHO).copy(job.folder / "changed")
    content = bytearray(changed.source("water").read_bytes())
    content[-10] ^= 1
    changed.source("water").write_bytes(content)
    Sample(job.folder).write("broken/project.yaml", "a: [")
    projects = (job.folder / "broken", job.folder / "absent", changed.root, project.root)
    called = job.run(*projects, select='not key:"soho_cholera/rerun"')
    assert called.code == 1
    pinned = job.report("soho_cholera").one("provenance.every_source_pinned")
    assert (pinned["code"], pinned["data"]["sources"]) == ("not_reproducible", ["water"])
    for name in ("broken", "absent"):
        check = job.report(name).one("project.parses")
        assert check["status"] == "failed" and f"{name}/project.yaml" in check["message"]
    assert job.report("test_parcels")["status"] == "passed"
    red = job.checks()["soho_cholera/snapshot/water", "provenance.source_pinned"]
    assert (red.passed, red.severity.value) == (False, "ERROR")
    assert job.metadata()["soho_cholera/snapshot/water"]["stored_files"] == 0


def test_without_the_rerun_no_code_runs_and_nothing_untested_is_green(job, project):
    marker = job.folder / "ran"
    project.write("pipeline.py", f"open({str(marker)!r}, 'w')")
    declare(project.seal(), relation(REPEATS, id="a-b"))
    assert job.run(project.root, select='group:test_parcels and not key:"*/rerun"').code == 0
    assert not marker.exists() and len(job.report("test_parcels")["not_requested"]) == 2
    assert ("test_parcels/layer/result", "metamorphic.a_b") not in job.checks()  # so, "Skipped"


def test_a_rerun_alone_runs_the_relations_and_reaches_the_verdict(job, project):
    declare(project, relation(ORDER, id="a-b"))
    other = project.copy(job.folder / "other").set({"project.id": "other"})
    other.write("pipeline.py", f"open({str(job.folder / 'ran')!r}, 'w')")
    select = 'key:"test_parcels/rerun" or key:"other/report"'
    assert job.run(project.root, other.seal().root, select=select).code == 0
    checks = job.checks()
    assert checks["test_parcels/layer/result", "metamorphic.a_b"].passed
    assert checks["test_parcels/report", "verdict"].passed
    made = [key.partition("/")[2] for key in job.metadata() if key.startswith("test_parcels/")]
    assert (made[:2], made[-2:]) == (["snapshot/parcels", "snapshot/roads"], ["rerun", "report"])
    assert not (job.folder / "ran").exists()


def test_a_selection_that_matches_nothing_runs_nothing(job, project):
    called = job.run(project.root, select="group:typo")
    assert called.code == 1 and "matches no asset" in called.stderr
    assert not (job.folder / "reports").exists()


def test_awkward_and_clashing_names(job, project_in):
    for folder in ("one", "two"):
        project = project_in("parquet", f"many/{folder}").set({"project.id": "Põhja küla 地図"})
        outputs = project.manifest["outputs"]
        names = ("a-b", "a.b", "A_b", "地図", "context")
        project.set({"outputs": outputs | dict.fromkeys(names, outputs["roads_shown"])})
    called = job.run(job.folder / "many", select='not key:"*/rerun" and not key:"*/source/*"')
    assert called.code == 0, called.stderr
    assert sorted(path.name for path in job.folder.glob("reports/[!.]*/")) == [
        "Pohja_kula_one",
        "Pohja_kula_two",
    ]
    assert len([key for key in job.metadata() if key.startswith("Pohja_kula_one/layer/")]) == 7


def test_an_unusable_store_loses_no_report(job, project):
    called = job.run(project.root, OMS_SNAPSHOTS=project.root / "README.md")
    assert called.code == 1 and "OMS_SNAPSHOTS" in called.stderr
    assert job.report("test_parcels")["status"] == "passed"


def test_the_table_shows_only_this_runs_reports(job, project):
    Sample(job.folder).write("reports/test_parcels/verify.json", json.dumps(project.verify()))

    def last_line(started):
        called = spawn(
            "python", "-m", "oms_assets.summary", started, cwd=job.folder, OMS_PROJECTS=project.root
        )
        return called.stdout.splitlines()[-1].split()

    assert last_line(0)[1::3] == ["passed", "reports/test_parcels/verify.json"]
    assert last_line(9e9) == ["test_parcels", "no", "report"]
