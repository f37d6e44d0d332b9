"""Run a Python pipeline in a fork of a process that has already imported geopandas.

A new interpreter spends over a second on imports, and a fork none. The pipeline still has a process
group, folder, environment, output and exit code of its own, and strace still watches it. But it
shares its hash seed with the other forks, runs no `atexit` function, and opens no library's files.
A test to which that matters is marked `fresh_interpreter`.
"""

import ctypes
import multiprocessing
import os
import re
import runpy
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from types import SimpleNamespace

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tests.helpers.preloaded"])
_POLLING = threading.Lock()  # starting one process polls all others, and an exit is told only once
_PR_SET_PTRACER = 0x59616D61
_READ_AT_START = re.compile(r"PYTHONHASHSEED|PYTHONWARNINGS|TZ|LANG|LC_.*")


def _start_settings(environment):
    return {name: value for name, value in environment.items() if _READ_AT_START.fullmatch(name)}


def _start(command, **options):
    """`subprocess.Popen`, but for `python SCRIPT.py`, with or without strace, a fork."""
    at = command.index("--") + 1 if Path(command[0]).name == "strace" else 0
    tracer, (program, *arguments) = command[:at], command[at:]
    is_script = program == sys.executable and arguments and arguments[0].endswith(".py")
    if is_script and _start_settings(options["env"]) == _OUR_SETTINGS:
        return _Fork(tracer, arguments, options["cwd"], dict(options["env"]))
    return subprocess.Popen(command, **options)


_OUR_SETTINGS = _start_settings(os.environ)
SUBPROCESS = SimpleNamespace(**vars(subprocess) | {"Popen": _start})


class _Fork:
    """As much of `subprocess.Popen` as `oms_checks.execution.process` uses."""

    def __init__(self, *job):
        (self.stdout, out), (self.stderr, err), (ready, tell) = (
            _CONTEXT.Pipe(duplex=False) for _ in range(3)
        )
        self._process = _CONTEXT.Process(target=_run, args=(*job, out, err, tell))
        with out, err, tell, _POLLING:
            self._process.start()
        with ready:
            self.pid, self.returncode = ready.recv(), None

    def poll(self):
        with _POLLING:
            self.returncode = self._process.exitcode
        return self.returncode

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stdout.close()
        self.stderr.close()
        while self.poll() is None:
            time.sleep(0.005)


def _run(tracer, arguments, folder, environment, out, err, tell):
    os.setsid()
    os.dup2(out.fileno(), 1)
    os.dup2(err.fileno(), 2)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None
    sys.dont_write_bytecode = bool(environment.get("PYTHONDONTWRITEBYTECODE"))
    if tracer:
        _attach(tracer)
    tell.send(os.getpid())
    if "oms-events-" in (first := environment.get("PYTHONPATH", "").split(os.pathsep)[0]):
        runpy.run_path(f"{first}/sitecustomize.py")  # the watcher, which a new Python would load
    script = Path(arguments[0]).absolute()
    sys.argv, sys.path[0] = arguments, str(script.parent)
    runpy.run_path(str(script), run_name="__main__")


def _attach(tracer):
    """Have strace watch this process from now on."""
    ctypes.CDLL(None).prctl(_PR_SET_PTRACER, ctypes.c_ulong(os.getpid()))  # our child may trace us
    options = [word for word in tracer if word not in ("-D", "--seccomp-bpf", "--")]
    strace = subprocess.Popen([*options, "-p", str(os.getpid())])
    log = Path(tracer[tracer.index("-o") + 1])
    while not (log.exists() and log.stat().st_size):
        assert strace.poll() is None, "strace could not attach"
        os.close(os.open(os.devnull, os.O_RDONLY))  # a call that it logs
        time.sleep(0.002)
