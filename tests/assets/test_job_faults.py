"""A project whose work crashes or is killed ends no other, and leaves no green report."""

import os
import signal

import pytest

from tests.faults import is_alive, nest_deeply
from tests.jobs import Job
from tests.support import Report, spawn, tree, wait_for


def named(project, folder, name):
    return project.copy(folder / "projects" / name).set({"project.id": name})


def test_a_crash_and_a_kill_harm_no_other_project(project, tmp_path):
    job = Job(tmp_path)
    crashing = nest_deeply(named(project, tmp_path, "crashing"))
    killing = "import os; os.kill(os.getppid(), 9); raise SystemExit"  # as a lack of memory would
    named(project, tmp_path, "killed").add_code(killing).seal()
    named(project, tmp_path, "sound")
    (tmp_path / "reports/killed").mkdir(parents=True)
    (tmp_path / "reports/killed/verify.json").write_text('{"status": "passed"}')

    called = job.run(tmp_path / "projects", TMPDIR=tmp_path)

    assert called.code == 1 and "killed was not finished" in called.stderr
    assert job.report("sound")["status"] == "passed"
    assert job.report("killed").verdict("project.parses") == ("not_testable", "worker_lost")
    by_command = Report(spawn("oms", "verify", crashing.root, "--json").json)
    validity = job.report("crashing").verdict("geodata.geometry_all_valid", "result")
    assert validity == by_command.verdict("geodata.geometry_all_valid", "result")
    assert not job.checks()["crashing/layer/result", "geodata.geometry_all_valid"].passed
    assert job.checks()["crashing/layer/roads_shown", "geodata.geometry_all_valid"].passed


@pytest.mark.parametrize(
    ("kill", "number"),
    [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM), (os.kill, signal.SIGKILL)],
)
def test_the_work_ends_with_the_job(project, tmp_path, kill, number):
    job, mark = Job(tmp_path), tmp_path / "pid"
    (scratch := tmp_path / "tmp").mkdir()
    project.add_code(
        f"import os, time; open({str(mark)!r}, 'w').write(str(os.getpid())); time.sleep(600)"
    )
    before = tree(project.seal().root)
    with job.started(project.root, TMPDIR=scratch) as dagster:
        pipeline = wait_for(lambda: mark.exists() and mark.read_text())
        assert any(scratch.glob("oms-*"))
        kill(dagster.pid, number)
        assert dagster.wait(30)
        wait_for(lambda: not is_alive(pipeline) and not any(scratch.glob("oms-*")), 20)
    assert tree(project.root) == before and not any(tmp_path.glob("reports/*/verify.json"))
