"""A project whose work crashes or is killed ends no other, and leaves no green report."""

import os
import signal

import pytest

from oms_checks.job.keeping import keep_report
from tests.helpers.faults import is_alive, nest_deeply
from tests.support import Report, spawn, tree, wait_for


def named(project, folder, name):
    return project.copy(folder / "projects" / name).set({"project.id": name})


def test_a_crash_and_a_kill_harm_no_other_project(job, project, tmp_path):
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
    assert not [e for e in job.checks().values() if "plan_changed" in e.description]
    assert job.checks()["crashing/layer/roads_shown", "geodata.geometry_all_valid"].passed


def test_no_earlier_page_stands_beside_a_new_report(project, tmp_path, monkeypatch):
    """Looked at when the new page is about to be drawn, since a kill runs no cleanup."""
    report, seen = project.verify(), []

    def render_page(*_):
        seen.append(sorted(path.name for path in tmp_path.glob("p/verify.*")))
        return b"a page"

    monkeypatch.setattr("oms_checks.render.page.render_page", render_page)
    for run in ("first", "second"):
        keep_report(tmp_path, "p", run, None, report)
    assert seen == [["verify.json"]] * 2 and (tmp_path / "p/verify.html").exists()


@pytest.mark.parametrize(
    ("kill", "number"),
    [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM), (os.kill, signal.SIGKILL)],
)
def test_the_work_ends_with_the_job(job, project, tmp_path, kill, number):
    mark = tmp_path / "pid"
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
