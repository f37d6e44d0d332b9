"""`oms ui` and `oms worker`: start Dagster's processes with our definitions and settings.

They run in the instance's own folder and never in the caller's, where Dagster would read a `.env`
and import modules: a project under review must not be able to configure its verifier.
"""

import os
import signal
import socket
import subprocess
import sys
import time
import webbrowser
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import IO

import click

from oms_checks.cli.output import FOLDER
from oms_checks.core import locks, signals
from oms_checks.core.errors import OmsError
from oms_checks.core.killing import kill_session
from oms_checks.history.kept import state_folder

_EXISTING = click.Path(exists=True, path_type=Path)
_HOST, _USUAL_PORT = "127.0.0.1", 3000
_EVALUATION = ("OMS_SCENARIOS", "OMS_BENCH")  # any of these loads the second code location
_PATHS = (
    "DAGSTER_HOME",
    "OMS_REPORTS",
    "OMS_SNAPSHOTS",
    "OMS_ARM",
    "OMS_ALLOWED_SIGNERS",
    *_EVALUATION,
)
_PATH_LISTS = ("OMS_PROJECTS", "OMS_RUN_CODE")
_STOP_S = 30


@click.command()
@click.argument("folders", metavar="[FOLDER]...", nargs=-1, type=_EXISTING)
@click.option("--port", type=click.IntRange(1, 65535), help="Dagster's. Default 3000, or any free.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@click.option(
    "--run-code",
    multiple=True,
    type=_EXISTING,
    metavar="FOLDER",
    help="Let sensors and the schedule run the pipelines below this folder. Repeatable.",
)
def ui(
    folders: tuple[Path, ...], port: int | None, no_browser: bool, run_code: tuple[Path, ...]
) -> int:
    """List your projects' verdicts beside the Dagster UI, and verify each whenever it changes.

    Each FOLDER is a project, or is searched for projects; by default OMS_PROJECTS, else the current
    folder. No project's code runs until you materialise its rerun, or give --run-code.
    """
    given = {"OMS_PROJECTS": folders, "OMS_RUN_CODE": run_code}
    environment = _environment({k: os.pathsep.join(map(str, v)) for k, v in given.items() if v})
    home, port = Path(environment["DAGSTER_HOME"]), _free_port(port)
    address = environment["OMS_UI_URL"] = f"http://{_HOST}:{port}"
    command = [sys.executable, "-m", "dagster", "dev", "-m", "oms_assets"]
    if any(map(environment.get, _EVALUATION)):
        command += ["-m", "oms_assets.evaluation"]
    command += ["--host", _HOST, "--port", str(port), "--log-level", "warning"]
    with (home / "ui.lock").open("a+") as lock:
        _claim(lock, address)
        environment["OMS_PAGES_URL"] = _serve_pages(environment, port + 1)
        # In a process of its own, so that a bad setting is one clear line and not a broken page.
        probe = [sys.executable, "-P", "-m", "oms_assets.preflight"]
        if subprocess.run(probe, cwd=home, env=environment).returncode:
            return 2
        log = home / "ui.log"
        with log.open("w") as output:
            return _serve(command, environment, output, address, browse=not no_browser)


@click.command()
@click.option("--name", default=f"oms-{os.getpid()}", help="What the UI calls this worker.")
def worker(name: str) -> int:
    """Take projects from the queue at OMS_CELERY_URL, one at a time.

    It needs the `celery` extra, and the same settings and files as the job.
    """
    if not find_spec("dagster_celery"):
        raise OmsError("dagster-celery is not installed", fix="install oms-verify[celery]")
    needed = ("OMS_CELERY_URL", "OMS_POSTGRES_URL", "OMS_PROJECTS", "OMS_REPORTS", "DAGSTER_HOME")
    if unset := [variable for variable in needed if not os.environ.get(variable)]:
        raise OmsError(f"{', '.join(unset)} is not set", fix="give a worker the job's own settings")
    environment = _environment({})
    os.chdir(environment["DAGSTER_HOME"])
    command = [sys.executable, "-P", "-m", "celery", "-A", "oms_assets.worker", "worker"]
    os.execve(sys.executable, [*command, "--hostname", f"{name}@%h"], environment)


@click.command()
@click.argument("folder", type=FOLDER)
def home(folder: Path) -> None:
    """Make FOLDER a Dagster instance with our settings, and print its path for DAGSTER_HOME."""
    click.echo(_prepared(folder.expanduser().absolute()))


def _prepared(folder: Path) -> Path:
    """Settings that are already there are the operator's, and stay."""
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError), (folder / "dagster.yaml").open("xb") as settings:
        settings.write(Path(__file__).with_name("dagster.yaml").read_bytes())
    return folder


def _environment(given: dict[str, str]) -> dict[str, str]:
    folders = {
        "DAGSTER_HOME": "dagster_home",
        "OMS_REPORTS": "reports",
        "OMS_SNAPSHOTS": "snapshots",
    }
    environment = {name: str(state_folder() / folder) for name, folder in folders.items()}
    environment |= {"OMS_PROJECTS": ".", "DAGSTER_DISABLE_TELEMETRY": "1"}
    environment |= {k: v for k, v in os.environ.items() if v or k not in environment} | given
    relative = ["OMS_PYTHON"] if os.sep in environment.get("OMS_PYTHON", "") else []
    for name in filter(environment.get, [*_PATHS, *_PATH_LISTS, *relative]):
        paths = environment[name].split(os.pathsep) if name in _PATH_LISTS else [environment[name]]
        environment[name] = os.pathsep.join(
            str(Path(p).expanduser().absolute()) for p in paths if p
        )
    _prepared(Path(environment["DAGSTER_HOME"]))
    return environment


def _free_port(wanted: int | None) -> int:
    for port in [wanted] if wanted else [_USUAL_PORT, 0]:
        with suppress(OSError), socket.create_server((_HOST, port)) as server:
            return int(server.getsockname()[1])
    raise OmsError(f"port {wanted} is in use", fix="choose another, or leave out --port")


def _serve_pages(environment: dict[str, str], wanted_port: int) -> str:
    """Their address. The links that Dagster keeps go on working if the port is the same again."""
    from oms_checks.job.overview.server import serve_pages

    folders = list(map(Path, environment["OMS_PROJECTS"].split(os.pathsep)))
    about = folders, Path(environment["OMS_REPORTS"]), environment["OMS_UI_URL"]
    try:
        server = serve_pages((_HOST, wanted_port), *about)
    except (OSError, OverflowError):
        server = serve_pages((_HOST, 0), *about)
    return f"http://{_HOST}:{server.server_port}"


def _claim(lock: IO[str], address: str) -> None:
    """Two daemons on one instance would both act on its sensors."""
    if not locks.take(lock.fileno(), wait=False):
        where = ""
        with suppress(OSError):  # Windows lets nobody else read a locked file
            lock.seek(0)
            where = f" at {lock.read()}"
        fix = "open that, or stop it and name all folders at once, or set another DAGSTER_HOME"
        raise OmsError(f"oms ui is already running{where}", fix=fix)
    lock.truncate(0)
    lock.write(address)
    lock.flush()


def _serve(
    command: list[str], environment: dict[str, str], log: IO[str], address: str, *, browse: bool
) -> int:
    for number in signals.available_signals("SIGINT", "SIGTERM", "SIGHUP"):
        signal.signal(number, signal.default_int_handler)
    click.echo(f"Starting Dagster. Its log is {log.name}", err=True)
    server = subprocess.Popen(
        command,
        cwd=environment["DAGSTER_HOME"],
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=log,
        stderr=log,
        start_new_session=True,
    )
    try:
        while server.poll() is None and not _is_listening(int(address.rpartition(":")[2])):
            time.sleep(0.2)
        if server.poll() is None:
            click.echo(f"Open {environment['OMS_PAGES_URL']} and press Ctrl+C to stop.")
            click.echo(f"Dagster is at {address}/asset-groups")
            click.echo(f"Reports go to {environment['OMS_REPORTS']}")
            if browse:
                webbrowser.open(environment["OMS_PAGES_URL"])
        server.wait()
        raise OmsError("Dagster has stopped", fix=f"see why in {log.name}")
    except KeyboardInterrupt:
        return 0
    finally:
        if sys.platform != "win32":  # where Ctrl+C has reached it through the console
            server.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
            server.wait(_STOP_S)
        kill_session(server)


def _is_listening(port: int) -> bool:
    with suppress(OSError), socket.create_connection((_HOST, port), timeout=1):
        return True
    return False
