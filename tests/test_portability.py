"""What can be shown of Windows from Linux, and that our locks still meet those of 0.1.0."""

import fcntl
import os
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager

import psutil
import pytest

from oms_checks.core import locks, scratch
from oms_checks.core.secrets import environment_redactor
from oms_checks.execution import process
from tests.support import wait_for

# Libraries choose their own plumbing by `sys.platform`, which here is still Linux. So only our
# modules get the view that Windows would give them.
WITHOUT_POSIX = """
import builtins, importlib, pkgutil, sys, types

ABSENT = {"fcntl", "resource", "pwd", "grp", "termios", "pty", "tty", "posix"}
HIDDEN = {
    "os": '''fork forkpty register_at_fork killpg getpgid getpgrp setpgid setsid getuid geteuid
        getgid getegid chown fchmod mkfifo nice uname sysconf sched_getaffinity getloadavg pread
        pwrite wait wait4 waitid statvfs WNOHANG O_DIRECTORY O_NOFOLLOW O_NONBLOCK O_CLOEXEC
        O_TMPFILE''',
    "signal": '''SIGKILL SIGHUP SIGQUIT SIGBUS SIGALRM SIGPIPE SIGCHLD SIGSTOP SIGCONT SIGUSR1
        SIGUSR2 SIGXCPU SIGXFSZ SIG_BLOCK SIG_SETMASK ITIMER_REAL alarm setitimer
        pthread_sigmask''',
}
real_import = builtins.__import__

def windows_import(name, globals=None, locals=None, fromlist=(), level=0):
    is_ours = (globals or {}).get("__name__", "").startswith(("oms_checks", "oms_assets"))
    if is_ours and name in ABSENT:
        raise ModuleNotFoundError(name)
    module = real_import(name, globals, locals, fromlist, level)
    if is_ours and name in HIDDEN:
        view = types.ModuleType(name)
        vars(view).update({k: v for k, v in vars(module).items() if k not in HIDDEN[name].split()})
        return view
    return module

builtins.__import__ = windows_import
for package in map(importlib.import_module, ("oms_checks", "oms_assets")):
    for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        if not any(part in found.name for part in sys.argv[1:]):
            print(importlib.import_module(found.name).__name__)
"""
# Scripts for other interpreters, and the entry point that needs a queue's address.
NOT_IMPORTED = (".skill.", ".watcher.probe", ".qgis_probe", "oms_assets.worker")


@pytest.mark.integration
def test_every_module_imports_without_posix(tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_POSIX, *NOT_IMPORTED],
        env=os.environ | {"OMS_PROJECTS": str(tmp_path), "OMS_REPORTS": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert {"oms_checks.core.crashes", "oms_assets.definitions"} <= set(done.stdout.split())


@contextmanager
def released_lock(path, mode=fcntl.LOCK_EX):
    handle = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(handle, mode | fcntl.LOCK_NB)
        yield
    finally:
        os.close(handle)


def test_a_file_lock_excludes_the_released_one_both_ways(tmp_path):
    path = tmp_path / "run.lock"
    path.write_text("kept")
    with released_lock(path), locks.file_lock(path, wait=False) as is_taken:
        assert not is_taken
    with locks.file_lock(path), pytest.raises(BlockingIOError), released_lock(path):
        pass
    with released_lock(path):
        assert path.read_text() == "kept"


def test_a_store_is_shared_with_the_released_version_but_not_with_its_collector(tmp_path):
    with locks.folder_lock(tmp_path, shared=True), released_lock(tmp_path, fcntl.LOCK_SH):
        pass
    with (
        locks.folder_lock(tmp_path, shared=True),
        pytest.raises(BlockingIOError),
        released_lock(tmp_path),
    ):
        pass


def test_the_folder_lock_of_windows_lets_readers_share_and_makes_a_writer_wait(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(locks, "sys", type("sys", (), {"platform": "win32"}))
    written = threading.Event()

    def write():
        with locks.folder_lock(tmp_path, shared=False):
            written.set()

    with locks.folder_lock(tmp_path, shared=True), locks.folder_lock(tmp_path, shared=True):
        threading.Thread(target=write).start()
        assert not written.wait(0.2)
    assert written.wait(10)


def test_no_version_clears_a_folder_that_another_holds(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (theirs := tmp_path / "oms-rerun-x.held").mkdir()
    with released_lock(theirs), scratch.held_folder("rerun") as ours:
        scratch.clear_abandoned()
        assert theirs.exists() and ours.exists()
        with pytest.raises(BlockingIOError), released_lock(ours):
            pass
    scratch.clear_abandoned()
    assert not any(tmp_path.iterdir())


def test_a_timeout_ends_a_descendant_that_left_the_process_group(tmp_path):
    script = (
        "import subprocess as s; child = s.Popen(['sleep', '60'], start_new_session=True);"
        "print(child.pid, flush=True); child.wait()"
    )
    stop = threading.Event()
    command, hide = [sys.executable, "-c", script], environment_redactor()
    done = process.run(command, tmp_path, os.environ, 30, hide, stop, lambda *_: stop.set())

    def is_gone():
        try:
            return psutil.Process(int(done.stdout)).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert done.returncode is None
    wait_for(is_gone, 5)
