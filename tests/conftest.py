import compileall
import gc
import os
import shutil
import signal
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import settings

from oms_checks.verify.runner import CheckResult
from tests import support
from tests.helpers import codes, forking

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# Otherwise each child process that imports NumPy starts threads, which spin for a while.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ["PYTHONPATH"] = str(support.REPOSITORY / "tests/startup")
gc.set_threshold(200_000)  # as `sitecustomize` there does for child processes
# Or each `oms regress` of a test, those meant to fail too, would write to the summary of a CI job.
os.environ.pop("GITHUB_STEP_SUMMARY", None)

SLOW_FIRST = ("assets/", "metamorphic/", "evaluation/", "execution/")
INTEGRATION_FIXTURES = {"chromium", "job", "_postgis"}


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")
    parser.addoption("--codes-to", type=Path, help="the folder for the codes that checks gave")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", report.longrepr[2]
    return report


def pytest_configure(config):
    """Under PYTHONDONTWRITEBYTECODE each child process would compile every edited module anew."""
    if not hasattr(config, "workerinput"):
        for package in ("oms_checks", "oms_assets"):
            compileall.compile_dir(support.REPOSITORY / package, quiet=2)
        if folder := config.getoption("--codes-to"):
            for earlier in folder.glob("*.json"):
                earlier.unlink()


def pytest_sessionfinish(session):
    if folder := session.config.getoption("--codes-to"):
        codes.save(folder)


@pytest.hookimpl(tryfirst=True)  # before `-m` selects by marker
def pytest_collection_modifyitems(items):
    """xdist hands out groups first, then tests in this order. Short ones last keep cores busy."""

    def rank(item):
        name = item.nodeid.removeprefix("tests/")
        return [*map(name.startswith, SLOW_FIRST), True].index(True)

    items.sort(key=rank)
    for item in items:
        if INTEGRATION_FIXTURES.intersection(item.fixturenames):
            item.add_marker("integration")


@pytest.fixture(scope="session", autouse=True)
def _codes_noted():
    """Each outcome in this process becomes a `CheckResult`. `Report` notes those of others."""
    create = CheckResult.__init__

    def noting(result, entry, outcome):
        codes.note(outcome.code)
        create(result, entry, outcome)

    with mock.patch.object(CheckResult, "__init__", noting):
        yield


@pytest.fixture(autouse=True)
def _sigterm_restored():
    """A Dagster job run here can leave SIGTERM ignored, and later children inherit that."""
    before = signal.getsignal(signal.SIGTERM)
    yield
    signal.signal(signal.SIGTERM, before)


@pytest.fixture(scope="session")
def _built(tmp_path_factory):
    return {}, tmp_path_factory.mktemp("built")


@pytest.fixture
def project_in(_built, tmp_path):
    """A healthy project of one's own, with its sources and outputs in the given format."""
    built, folder = _built

    def copy(suffix, name="project"):
        if suffix not in built:
            built[suffix] = support.build(folder / suffix, suffix)
        return built[suffix].copy(tmp_path / name)

    return copy


@pytest.fixture
def project(project_in):
    return project_in("parquet")


@pytest.fixture
def listener():
    """A server on loopback that answers every request with a script, and lists the requests."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"window.library = true")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


@pytest.fixture(autouse=True)
def _pipelines_forked(request, monkeypatch):
    if not request.node.get_closest_marker("fresh_interpreter"):
        monkeypatch.setattr("oms_checks.execution.process.subprocess", forking.SUBPROCESS)


@pytest.fixture
def job(tmp_path):
    from tests.helpers.jobs import Job

    return Job(tmp_path)


@pytest.fixture(scope="session")
def chromium():
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed (Debian: chromium)")
    return program


@pytest.fixture(scope="module")
def browser(chromium):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)
