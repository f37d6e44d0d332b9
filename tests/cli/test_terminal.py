import os
import pty
import subprocess
from contextlib import suppress

import pytest

from oms_checks.render.manual.explain import known_names
from tests.support import BIN, oms, spawn

pytestmark = pytest.mark.integration


def on_a_terminal(*arguments, cwd=None, **variables):
    ours, theirs = pty.openpty()
    environment = {k: v for k, v in os.environ.items() if k != "NO_COLOR"} | {"TERM": "xterm"}
    streams = {"stdout": theirs, "stderr": theirs, "env": environment | variables, "cwd": cwd}
    with subprocess.Popen([BIN / "oms", *arguments], **streams), os.fdopen(ours, "rb", 0) as screen:
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while chunk := screen.read(4096):
                shown += chunk
    return shown.decode()


def test_colour_and_progress_are_for_terminals(project):
    project.add_code("import time; time.sleep(2)").seal()
    shown = on_a_terminal("verify", project.root, "--rerun")
    assert "\x1b[32m" in shown and "s  running the pipeline" in shown
    assert "\x1b[32m" not in on_a_terminal("verify", project.root, NO_COLOR="1")
    piped = spawn("oms", "verify", project.root, "--rerun")
    assert ("\x1b" in piped.stdout, piped.stderr) == (False, "")


def test_a_page_is_not_printed_to_a_terminal(project, tmp_path):
    assert "<html" not in on_a_terminal("verify", project.root, "--format", "html", cwd=tmp_path)
    assert "<html" in (tmp_path / "oms-report.html").read_text()


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("oms exp", "explain"),
        ("oms verify --find", "--findings"),
        ("oms explain crs_mis", "crs_mislabelled"),
    ],
)
def test_completion_in_bash(typed, offered):
    script = (
        f'eval "$(oms completion bash)"; COMP_WORDS=({typed}); COMP_CWORD={typed.count(" ")}; '
        '_oms_completion oms; echo "${COMPREPLY[@]}"'
    )
    path = f"{BIN}:{os.environ['PATH']}"
    assert offered in spawn("/bin/bash", "-c", script, PATH=path).stdout.split()


def test_every_check_and_code_is_explained():
    assert [name for name in known_names() if not oms("explain", name).stdout.strip()] == []


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        ("[invalid_geometry]", "geodata.geometry_all_valid"),
        ("metamorphic.zone-order", "permutation_changed_output (failed)"),
        ("file_missing", "Any check can give"),
        ("tables", "tables.key_unique"),
    ],
)
def test_explain(asked, said):
    assert said in oms("explain", asked).stdout


def test_a_misspelt_name_gets_a_suggestion():
    called = oms("explain", "invalid_geometery")
    assert (called.code, "did you mean invalid_geometry" in called.stderr) == (2, True)
