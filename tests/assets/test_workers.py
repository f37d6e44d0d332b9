"""Real PostgreSQL, Redis and Celery workers, all on loopback."""

import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import dagster as dg
import pytest

from tests.helpers import postgres
from tests.helpers.jobs import Job, instance_at
from tests.helpers.postgres import PASSWORD
from tests.support import BIN, free_port, running, tree, wait_for

pytestmark = [pytest.mark.integration, pytest.mark.xdist_group("workers")]


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    if not shutil.which("redis-server"):
        pytest.skip("Redis is not installed (Debian: redis-server)")
    port = free_port()
    redis = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
    log = tmp_path_factory.mktemp("redis") / "log"
    with postgres.server() as server, running([*redis, "--requirepass", PASSWORD], log):
        wait_for(lambda: "ready to accept connections" in log.read_text().lower())
        yield {
            "OMS_POSTGRES_URL": server.url,
            "OMS_CELERY_URL": f"redis://:{PASSWORD}@127.0.0.1:{port}/0",
        }


@contextmanager
def two_workers(job, projects, servers):
    shared = {"DAGSTER_HOME": job.folder / "home", "OMS_PROJECTS": projects, **servers}
    shared |= {"OMS_REPORTS": job.folder / "reports", "OMS_SNAPSHOTS": job.folder / "snapshots"}
    with ExitStack() as stack:
        commands = ([BIN / "oms", "worker", "--name", name] for name in ("one", "two"))
        yield [stack.enter_context(running(c, job.folder / "log", **shared)) for c in commands]


def test_four_projects_on_two_workers_give_the_reports_of_one_process(project, tmp_path, servers):
    projects = tmp_path / "projects"
    for number in range(4):
        copy = project.copy(projects / f"p{number}").set({"project.id": f"p{number}"})
        if number % 2:
            copy.spoil()
    alone, spread = Job(tmp_path / "alone"), Job(tmp_path / "spread")
    select = 'not key:"*/rerun"'
    with two_workers(spread, projects, servers), ThreadPoolExecutor() as pool:
        in_one = pool.submit(alone.run, projects, select=select)
        called = spread.run(projects, select=select, **servers)
    assert (called.code, in_one.result().code) == (1, 1)
    reports = [spread.report(f"p{number}") for number in range(4)]
    assert reports == [alone.report(f"p{number}") for number in range(4)]
    assert [report["status"] for report in reports] == ["passed", "failed"] * 2

    with instance_at(spread.folder / "home", **servers) as instance:
        events = instance.all_logs(instance.get_runs()[0].run_id, dg.DagsterEventType.ENGINE_EVENT)
    facts = [event.dagster_event.engine_event_data.metadata for event in events]
    assert len({item["Celery worker"].value for item in facts if "Celery worker" in item}) == 2
    assert not list(spread.folder.glob("home/history/*.db"))
    written = [
        *tree(spread.folder).values(),
        (called.stdout + called.stderr + str(events)).encode(),
    ]
    assert not [content for content in written if PASSWORD.encode() in content]


@pytest.mark.parametrize("kills", [1, 2])
def test_a_killed_worker_loses_no_project(project, tmp_path, servers, kills):
    """The pipeline hangs on its first runs, and says which worker it belongs to."""
    job, pids = Job(tmp_path / "job"), tmp_path / "pids"
    pids.mkdir()
    project.add_code(
        "import os, time\n"
        f'if len(os.listdir("{pids}")) < {kills}:\n'
        f'    open(f"{pids}/{{os.getpid()}}-{{os.getpgid(os.getppid())}}", "w"); time.sleep(300)'
    ).seal()
    (job.folder / "reports/test_parcels").mkdir(parents=True)
    (job.folder / "reports/test_parcels/verify.json").write_text('{"status": "passed"}')
    servers = servers | {"OMS_WORKER_LEASE": 5}
    with two_workers(job, project.root, servers) as workers, ThreadPoolExecutor() as pool:
        ran, seen = pool.submit(job.run, project.root, **servers), set()
        for _ in range(kills):
            [new] = wait_for(lambda: {path.name for path in pids.iterdir()} - seen, 200)
            seen.add(new)
            pipeline, group = map(int, new.split("-"))
            assert group in [worker.pid for worker in workers]
            os.killpg(group, signal.SIGKILL)
            with suppress(ProcessLookupError):
                os.kill(pipeline, signal.SIGKILL)
        called = ran.result()
    report = job.report("test_parcels")
    assert "checks" in report, called.stderr[-3000:]
    if kills == 1:
        assert (called.code, report["clean_rerun"]["status"]) == (0, "passed")
    else:
        assert (called.code, report["checks"][0]["code"]) == (1, "worker_lost")


def test_without_any_worker_the_job_fails_and_does_not_wait_for_ever(project, tmp_path, servers):
    job = Job(tmp_path / "job")
    assert job.run(project.root, OMS_WORKER_WAIT=1, **servers).code == 1
    assert job.report("test_parcels")["status"] == "not_testable"
