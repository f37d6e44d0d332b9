"""Each tick of the sensors and the schedule. `test_ui` runs them under a real daemon."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import partial

import dagster as dg
import duckdb
import pytest

from oms_assets.definitions import all_definitions
from tests.helpers.jobs import Job
from tests.helpers.relations import REPEATS, declare, relation
from tests.support import REPOSITORY

pytestmark = pytest.mark.integration

RERUN = dg.AssetKey(["test_parcels", "rerun"])


@pytest.fixture
def load(tmp_path, project, monkeypatch):
    def definitions(**variables):
        folders = {"OMS_PROJECTS": tmp_path, "OMS_REPORTS": project.root / "reports"}
        for name, value in (folders | {"OMS_SETTLE": 0} | variables).items():
            monkeypatch.setenv(name, str(value))
        return all_definitions()

    return definitions


@pytest.fixture
def instance():
    with dg.instance_for_test() as opened:
        yield opened


@pytest.fixture
def ticker(instance):
    return partial(_ticker, instance)


def _ticker(instance, definitions, name):
    sensor, cursor = definitions.resolve_sensor_def(name), [None]

    def tick():
        with dg.build_sensor_context(
            instance, cursor=cursor[0], definitions=definitions
        ) as context:
            found = sensor.evaluate_tick(context)
        cursor[0] = found.cursor
        return found

    return tick


def test_each_change_is_verified_once_and_so_is_a_change_back(load, ticker, project):
    tick, keys = ticker(load(), "project_changed"), []
    original = (project.root / "README.md").read_text()
    for text in (original, "edited", original):
        project.write("README.md", text)
        [request] = tick().run_requests
        keys.append(request.run_key)
        project.write("reports/p/verify.json", text)
        project.write(".git/index", text)
        assert tick().run_requests == []
        assert RERUN not in request.asset_selection
    assert len(set(keys)) == 3


def test_nothing_is_verified_before_it_has_settled(load, ticker):
    assert ticker(load(OMS_SETTLE=600), "project_changed")().run_requests == []


@pytest.mark.parametrize(("allowed", "reruns"), [("project", 1), (".", 1), ("proj", 0), (None, 0)])
def test_code_runs_only_below_a_folder_that_was_opted_in(load, ticker, tmp_path, allowed, reruns):
    definitions = load(OMS_RUN_CODE=tmp_path / allowed if allowed else "")
    [request] = ticker(definitions, "project_changed")().run_requests
    assert (RERUN in request.asset_selection) == bool(reruns)
    with dg.build_schedule_context(repository_def=definitions.get_repository_def()) as context:
        scheduled = definitions.resolve_schedule_def("clean_reruns").evaluate_tick(context)
    assert [RERUN in item.asset_selection for item in scheduled.run_requests] == [True] * reruns


def test_an_automatic_run_checks_the_opt_in_for_itself(load, project, tmp_path):
    project.write("pipeline.py", f"open({str(tmp_path / 'ran')!r}, 'w')")
    job = load(OMS_SNAPSHOTS=tmp_path / "store").resolve_job_def("verify")
    for tags, ran in (({"dagster/schedule_name": "clean_reruns"}, False), ({}, True)):
        job.execute_in_process(tags=tags, asset_selection=[RERUN], raise_on_error=False)
        assert (tmp_path / "ran").exists() == ran


def test_a_new_project_gets_its_events_before_the_definitions_have_it(
    load, ticker, instance, project, tmp_path
):
    definitions = load(OMS_SNAPSHOTS=tmp_path / "store")
    (tick := ticker(definitions, "project_changed"))()
    project.copy(tmp_path / "new").set({"project.id": "new"})
    [request] = tick().run_requests
    job = definitions.resolve_job_def(request.job_name)
    result = job.execute_in_process(request.run_config, instance=instance)
    assert (project.root / "reports/new/verify.html").is_file()
    assert instance.get_latest_materialization_event(dg.AssetKey(["new", "layer", "result"]))
    assert [
        x.passed for x in result.get_asset_check_evaluations() if x.check_name == "verdict"
    ] == [True]


def test_a_check_that_needs_a_rerun_is_not_selected_without_one(load, ticker, project):
    declare(project, relation(REPEATS))
    [request] = ticker(load(), "project_changed")().run_requests
    names = {key.name for key in request.asset_check_keys}
    assert {"geodata.geometry_all_valid", "verdict"} < names
    assert not names & {"rerun.clean_execution_succeeded", f"metamorphic.{REPEATS}"}


def test_a_cursor_of_an_earlier_release_is_read(load, instance, project):
    state = {
        "seen": "a",
        "since": 1,
        "verified": "a",
        "reloaded": "a",
        "awaited": "",
        "attempts": 1,
    }
    cursor, definitions = json.dumps({str(project.root / "project.yaml"): state}), load()
    with dg.build_sensor_context(instance, cursor=cursor, definitions=definitions) as context:
        sensor = definitions.resolve_sensor_def("project_changed")
        assert len(sensor.evaluate_tick(context).run_requests) == 1


def test_an_expiring_pin_is_flagged_once_and_again_when_it_has_expired(
    load, ticker, project, tmp_path
):
    def keep_for(days):
        until = (datetime.now(UTC) + timedelta(days)).isoformat()
        pin = {"class": "backend_snapshot", "identifier": "s1", "retention_until": until}
        project.set({"sources.roads.pin": pin})

    tick = ticker(load(OMS_RUN_CODE=tmp_path), "pin_expiring")
    for days, states in ((30, []), (3, ["expiring"]), (-1, ["expired"])):
        keep_for(days)
        found = tick()
        assert [event.metadata["pin_state"].value for event in found.asset_events] == states
        assert [RERUN in item.asset_selection for item in found.run_requests] == [False] * len(
            states
        )
        assert tick().asset_events == []


@pytest.mark.integration
def test_two_runs_at_once_lose_no_report_and_no_row(project, tmp_path):
    project.copy(tmp_path / "failing").set({"project.id": "failing"}).spoil()
    jobs = [Job(tmp_path / name) for name in "ab"]
    shared = {"OMS_REPORTS": tmp_path / "reports", "OMS_SNAPSHOTS": tmp_path / "store"}
    with ThreadPoolExecutor() as pool:
        ran = pool.map(lambda job: job.run(tmp_path, select='not key:"*/rerun"', **shared), jobs)
        assert [called.code for called in ran] == [1, 1]
    assert len(list(tmp_path.glob("reports/*/runs/*.json"))) == 4
    with duckdb.connect(tmp_path / "reports/history.duckdb", read_only=True) as database:
        query = "SELECT project, count(DISTINCT run), count(*) FROM reports GROUP BY 1 ORDER BY 1"
        assert database.execute(query).fetchall() == [("failing", 2, 2), ("test_parcels", 2, 2)]


def test_the_checkout_has_the_instance_settings_that_the_package_writes():
    ours = REPOSITORY / "dagster_home/dagster.yaml"
    packaged = REPOSITORY / "oms_checks/cli/commands/dagster.yaml"
    assert ours.read_text() == packaged.read_text()


def test_a_file_behind_a_link_or_a_dot_is_watched(load, ticker, project):
    (project.root / "data/derived").rename(project.root / ".derived")
    (project.root / "data/derived").symlink_to("../.derived")
    (tick := ticker(load(), "project_changed"))()
    project.output().write_text("spoilt")
    assert len(tick().run_requests) == 1


def test_a_run_without_a_report_is_repeated_and_then_reported(load, ticker, instance, project):
    tick = ticker(definitions := load(), "project_changed")
    for _ in range(2):
        [request] = tick().run_requests
        assert tick().run_requests == []
        job, tags = definitions.resolve_job_def("verify"), {"dagster/run_key": request.run_key}
        instance.report_run_failed(instance.create_run_for_job(job, tags=tags))
    assert tick().run_requests == []
    report = json.loads((project.root / "reports/test_parcels/verify.json").read_bytes())
    assert report["checks"][0]["code"] == "worker_lost"


@pytest.mark.integration
def test_no_green_report_outlives_a_broken_or_renamed_manifest(load, project, tmp_path):
    def latest():
        job = load(OMS_SNAPSHOTS=tmp_path / "store").resolve_job_def("verify")
        keys = [key for key in job.asset_layer.executable_asset_keys if key.path[-1] == "report"]
        job.execute_in_process(asset_selection=keys, raise_on_error=False)
        found = project.root.glob("reports/*/verify.json")
        return {path.parent.name: json.loads(path.read_bytes())["status"] for path in found}

    assert latest() == {"test_parcels": "passed"}
    project.set({"project.id": "renamed"})
    assert latest() == {"renamed": "passed"}
    project.write("project.yaml", "a: [")
    assert latest() == {"renamed": "failed"}
