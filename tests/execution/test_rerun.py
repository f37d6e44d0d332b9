import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import BIN, FORMATS, oms, tree, wait_for

RAN, EQUAL = "rerun.clean_execution_succeeded", "rerun.outputs_semantically_equal"
SOURCES = "overrides.source_files_byte_identical"
ONLY_IN_RERUN = "import os\nif os.environ.get('OPENMAPSTACK_CLEAN_RERUN'):\n    "
PASSED = ("passed", None)


def script(project, code):
    """Replace the pipeline by one that only does this."""
    project.write("pipeline.py", code)
    return project


@pytest.mark.fresh_interpreter
@pytest.mark.parametrize("suffix", FORMATS)
def test_a_healthy_project_is_reproduced_in_any_row_order_and_left_alone(project_in, suffix):
    project = project_in(suffix).change_output(lambda frame: frame.iloc[::-1])
    before = tree(project.root)
    report = project.verify("--rerun")
    assert (report.findings, report["clean_rerun"]["stage"]) == (set(), "complete")
    assert tree(project.root) == before


def test_two_reruns_give_one_report(project):
    reports = [project.verify("--rerun") for _ in range(2)]
    for report in reports:
        del report["clean_rerun"]["execution"]["duration_s"]
    assert reports[0] == reports[1]


def test_each_output_has_its_own_result(project):
    project.add_code(
        "import random\n"
        "run.output('t_csv').write_text(f'v\\n{random.random()}\\n')\n"
        "run.output('a_bin').write_bytes(b'\\0' + random.randbytes(16))\n"
        "run.output('b_bin').write_bytes(b'\\0')"
    )
    project.declare_output("t.csv", kind="table").declare_output("a.bin").declare_output(
        "b.bin"
    ).run()
    report = project.change_output(lambda frame: frame.assign(land_use="edited")).verify("--rerun")
    assert report.verdict(EQUAL, "result") == ("failed", "output_semantically_changed")
    assert report.verdict("rerun.tables_semantically_equal") == (
        "failed",
        "output_semantically_changed",
    )
    assert report.verdict(EQUAL, "a.bin") == ("not_testable", "unsupported_format")
    assert report.verdict(EQUAL, "roads") == report.verdict(EQUAL, "b.bin") == PASSED


def test_an_output_is_not_copied_in_as_a_dependency(project):
    project.set({"runtime.implementation.dependencies": ["data", "validation", "runs"]})
    report = script(project, "pass").verify("--rerun")
    assert report.verdict(RAN) == ("failed", "clean_rerun_failed")
    assert report.verdict(EQUAL, "result") == ("failed", "output_missing")


def test_evidence_in_the_report_must_reproduce(project):
    project.add_code("import random\nrun.check('luck', True, value=random.random())").run()
    findings = project.verify("--rerun").findings
    assert findings == {
        ("rerun.validation_report_reproducible", "failed", "validation_evidence_changed")
    }


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("run.source('roads').write_bytes(b'')", ("failed", "source_mutated")),
        ("run.source('roads').unlink()", ("failed", "source_mutated")),
        ("open({original!r}, 'ab').write(b' ')", ("failed", "source_mutated")),
        ("(run.root / 'data/source/new.txt').touch()", ("warning", "source_added")),
    ],
)
def test_a_pipeline_that_touches_its_inputs(project, code, expected):
    project.add_code(ONLY_IN_RERUN + code.format(original=str(project.source("roads")))).run()
    assert project.verify("--rerun").verdict(SOURCES) == expected


@pytest.mark.parametrize(
    ("code", "expected", "said"),
    [
        ("import not_installed_anywhere", ("not_testable", "runtime_unavailable"), "--python"),
        ("import helper", ("failed", "clean_rerun_failed"), "`dependencies: [lib/helper.py]`"),
        ("exit('lookup.csv: not found')", ("failed", "clean_rerun_failed"), "lookup.csv"),
        ("open('notes.txt')", ("failed", "clean_rerun_failed"), "notes.txt"),
    ],
)
def test_a_failed_pipeline_is_explained_and_nothing_is_compared(project, code, expected, said):
    project.write("lib/helper.py", "")
    project.write("notes.txt", "")
    report = script(project, code).verify("--rerun")
    assert report.verdict(RAN) == expected and said in json.dumps(report.one(RAN))
    assert report.verdict(EQUAL, "result") == ("not_testable", "rerun_workspace_missing")
    assert report.verdict(SOURCES)[0] == "not_testable"


@pytest.mark.parametrize(
    "changes",
    [
        {"runtime.implementation.command": "python ../pipeline.py"},
        {"runtime.implementation.command": ["python", "pipeline.py", "--data=/data"]},
        {"runtime.implementation.command": ["python", "a\0"]},
        {"runtime.implementation.dependencies": ["gone.py"]},
        {"runtime.implementation.pipeline": "README.md"},
    ],
)
def test_what_cannot_be_prepared_is_not_run(project, changes):
    report = project.set(changes).verify("--rerun")
    assert (report["clean_rerun"]["stage"], report.verdict(RAN)[0]) == ("preparation", "failed")


def test_a_link_among_the_inputs_stops_the_rerun(project):
    (project.root / "data/source/link").symlink_to(project.root / "README.md")
    assert "symbolic link" in project.verify("--rerun").one(RAN)["message"]


def test_the_user_can_name_the_interpreter(project):
    project.set({"runtime.implementation.command": [".venv/bin/python", "pipeline.py"]})
    assert project.verify("--rerun").verdict(RAN) == ("not_testable", "runtime_unavailable")
    assert project.verify("--rerun", "--python", sys.executable).findings == set()


def test_output_is_bounded_and_redacted_and_the_environment_cleaned(project, monkeypatch):
    monkeypatch.setenv("REGISTRY_TOKEN", "made-up-token-1")
    monkeypatch.setenv("MY_CHAT_LOG", "hello")
    code = (
        "import os, sys\n"
        "print('x' * 20_000_000)\n"
        "print(os.environ['REGISTRY_TOKEN'], 'MY_CHAT_LOG' in os.environ)\n"
        "sys.exit('postgresql://me:made-up-pass-2@db.invalid/gis')"
    )
    called = oms("verify", script(project, code).root, "--rerun", "--json")
    assert "made-up-" not in called.stdout and len(called.stdout) < 200_000
    assert called.json["clean_rerun"]["execution"]["stdout"].endswith("[redacted] False\n")


HANGS = """
import os, pathlib, signal, subprocess, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(120)"])
note = pathlib.Path(os.environ["NOTE"])
note.with_suffix(".new").write_text(f"{os.getpid()} {child.pid} {os.getcwd()}")
note.with_suffix(".new").rename(note)
time.sleep(float(os.environ["STAY"]))
"""


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


@pytest.mark.parametrize(
    ("driver", "ending", "code"),
    [
        ("oms", "timeout", 1),
        ("oms", "exit", 1),
        ("oms", signal.SIGINT, 130),
        ("oms", signal.SIGTERM, 143),
        ("oms", signal.SIGHUP, 129),
        pytest.param("dagster", signal.SIGTERM, 1, marks=pytest.mark.integration),
    ],
)
def test_no_process_or_workspace_is_left(project, tmp_path, driver, ending, code):
    note = tmp_path / "note"
    command = {
        "oms": ["verify", "--rerun", "--rerun-timeout", "6" if ending == "timeout" else "100"],
        "dagster": ["asset", "materialize", "-m", "oms_assets", "--select", "*"],
    }[driver]
    variables = {"NOTE": str(note), "STAY": "0" if ending == "exit" else "120", "OMS_PROJECTS": "."}
    with subprocess.Popen(
        [BIN / driver, *command],
        cwd=script(project, HANGS).root,
        env={name: value for name, value in os.environ.items() if name != "DAGSTER_HOME"}
        | variables,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: [
            signal.signal(n, signal.SIG_DFL) for n in (signal.SIGINT, signal.SIGHUP)
        ],
    ) as verifier:
        wait_for(note.exists)
        if isinstance(ending, int):
            verifier.send_signal(ending)
        assert verifier.wait(60) == code
    *pids, workspace = note.read_text().split(" ", 2)
    assert wait_for(lambda: not any(map(is_alive, pids)), 10)
    assert not Path(workspace).exists()


def test_a_variable_in_our_environment_binds_no_parameter(project, monkeypatch):
    project.set({"runtime.implementation.parameters.0.binding": {"environment": "REACH_M"}})
    monkeypatch.setenv("REACH_M", "50")
    assert project.verify("--rerun").findings == set()
