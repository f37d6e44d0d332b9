"""`oms ui`, with its real daemon and web server, and real Chromium."""

import json
import re
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import dagster as dg
import pytest
from playwright.sync_api import expect

from tests.helpers.jobs import instance_at
from tests.support import (
    BIN,
    MARKUP,
    Report,
    Sample,
    build,
    free_port,
    oms,
    running,
    spawn,
    wait_for,
)

pytestmark = [pytest.mark.integration, pytest.mark.xdist_group("ui")]
LAYER = "/assets/test_parcels/layer"
# A code server that is started while this file exists does not come up.
SLOW_RELOAD = """
import os, sys, time
while "grpc" in sys.orig_argv and os.path.exists({!r}):
    time.sleep(0.1)
"""


@dataclass
class Ui:
    folder: Path
    address: str
    project: Sample
    state: Path
    instance: dg.DagsterInstance

    def runs(self):
        return self.instance.get_runs()

    def settled(self, count):
        def done():
            time.sleep(0.2)
            return len(runs := self.runs()) >= count and all(run.is_finished for run in runs)

        wait_for(done, 240)

    def at_rest(self):
        """Whether the sensor has looked again since its runs ended, and has nothing to verify."""
        states = {state.instigator_name: state for state in self.instance.all_instigator_state()}
        watched = json.loads(states["project_changed"].instigator_data.cursor).values()
        return all(item["seen"] == item["verified"] and not item["awaited"] for item in watched)

    def has_loaded(self, key):
        query = json.dumps({"query": "{ assetNodes { assetKey { path } } }"}).encode()
        asked = Request(f"{self.address}/graphql", query, {"Content-Type": "application/json"})
        with build_opener(ProxyHandler({})).open(asked) as answer:
            nodes = json.load(answer)["data"]["assetNodes"]
        return key in ("/".join(node["assetKey"]["path"]) for node in nodes)

    @property
    def overview(self):
        return re.search(r"Open (\S+)", (self.folder / "log").read_text())[1]

    def report(self, name):
        return Report(json.loads((self.state / "reports" / name / "verify.json").read_bytes()))

    def rows(self):
        return oms("history", "--reports", self.state / "reports", "--json").json["reports"]


@pytest.fixture(scope="module")
def ui(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("ui"), free_port()
    project = build(folder / "projects/first").spoil()
    marks = f"open({str(folder / 'ran')!r}, 'w')\n"
    for name in ("pipeline.py", "../dagster.py", "../oms_assets.py"):
        project.write(name, marks)
    project.write("../.env", f"OMS_RUN_CODE={folder}\n")
    Sample(folder).write("site/sitecustomize.py", SLOW_RELOAD.format(str(folder / "slow")))
    command = [BIN / "oms", "ui", "--no-browser", "--port", port]
    settings = {"XDG_STATE_HOME": folder / "state", "DAGSTER_HOME": "", "OMS_SETTLE": 8}
    settings["PYTHONPATH"] = folder / "site"
    with running(command, folder / "log", cwd=folder / "projects", **settings) as server:
        wait_for(lambda: "Open http" in (folder / "log").read_text() or server.poll(), 180)
        assert server.poll() is None, (folder / "log").read_text()
        state = folder / "state/oms-verify"
        with instance_at(state / "dagster_home") as instance:
            started = Ui(folder, f"http://127.0.0.1:{port}", project, state, instance)
            started.settled(1)
            yield started


@pytest.fixture
def page(ui, browser):
    page = browser.new_page(base_url=ui.address, viewport={"width": 1400, "height": 1000})
    page.set_default_timeout(60_000)
    expect.set_options(timeout=60_000)
    outside = []
    own = ui.address, ui.overview
    page.route(lambda url: not url.startswith(own), lambda r: outside.append(r.abort() or r))
    page.add_locator_handler(page.get_by_role("button", name="Skip"), lambda skip: skip.click())
    yield page
    assert outside == []
    page.close()


def test_from_a_layer_to_its_source_its_map_and_its_checks(page):
    page.goto(f"{LAYER}/roads_shown?view=lineage&lineageScope=upstream&lineageDepth=5")
    nodes = page.locator("foreignObject")
    expect(nodes).to_have_count(3)  # the parcels do not feed this layer
    nodes.get_by_role("img", name="source_asset").click()
    page.wait_for_url("**/assets/test_parcels/source/roads?*")
    page.get_by_role("tab", name="Overview").click()
    expect(page.get_by_text(f"roads, from {MARKUP}.")).to_be_visible()

    page.goto(f"{LAYER}/result")
    expect(page.get_by_text(MARKUP, exact=True).first).to_be_visible()  # a column
    expect(page.get_by_text("EPSG:3301").first).to_be_visible()
    page.get_by_text("[Show Markdown]").click()
    expect(page.get_by_role("img", name="Map")).to_have_js_property("naturalWidth", 720)
    expect(page.get_by_text("with a finding")).to_be_visible()

    page.goto(f"{LAYER}/result?view=checks&checkDetail=geodata.geometry_all_valid")
    for text in ("FAILED [invalid_geometry]", "Self-intersection", "repair them", "Why: a ring"):
        expect(page.get_by_text(text).first).to_be_visible()
    page.goto("/assets/test_parcels/report?view=checks&checkDetail=findings.artifact_matches")
    expect(page.get_by_text("NOT TESTABLE [check_unavailable]")).to_be_visible()


def test_markup_shows_as_text(page):
    def is_inert():
        return page.evaluate("!window.ran") and not page.locator("b", has_text="bold").count()

    page.goto("/assets/test_parcels/report")
    expect(page.get_by_text(f"The verification report of {MARKUP}.")).to_be_visible()
    assert is_inert()
    page.goto(f"{LAYER}/result?view=checks&checkDetail=overrides.reached_output")
    for opening in ("WARNING .*", "^"):  # the description, and the table of rows
        shown = re.compile(f"{opening}land_use is '{re.escape(MARKUP)}")
        expect(page.get_by_text(shown).first).to_be_visible()
    assert is_inert()


def test_a_check_can_be_run_alone(ui, page):
    runs, rows = len(ui.runs()), len(ui.rows())
    page.goto(f"{LAYER}/result?view=checks&checkDetail=geodata.geometry_all_valid")
    page.get_by_text("Execute", exact=True).click()
    expect(page.get_by_text("Launched run")).to_be_visible()
    ui.settled(runs + 1)
    assert [key.name for key in ui.runs()[0].asset_check_selection] == [
        "geodata.geometry_all_valid"
    ]
    assert (ui.runs()[0].is_success, len(ui.rows())) == (True, rows)


def test_an_edit_is_one_run_and_one_row_and_runs_no_code(ui):
    runs, rows = len(ui.runs()), len(ui.rows())
    for step in range(3):  # as an editor saves, over several of the sensor's ticks
        ui.project.write("README.md", f"Synthetic, draft {step}.")
        time.sleep(3)
    ui.settled(runs + 1)
    wait_for(lambda: time.sleep(0.2) or ui.at_rest(), 120)
    assert (len(ui.runs()), len(ui.rows())) == (runs + 1, rows + 1)
    assert not (ui.folder / "ran").exists()


def test_a_new_project_gets_its_verdict_however_slow_the_reload(ui, page):
    runs = len(ui.runs())
    second = build(ui.folder / "second").set({"project.id": "second", "project.title": "Second"})
    second.add_code("raise SystemExit('no such tool')").seal()
    (ui.folder / "slow").touch()
    try:
        second.root.rename(ui.folder / "projects/second")
        ui.settled(runs + 1)
        page.goto(ui.overview)
        expect(page.get_by_role("row").filter(has_text="Second")).to_contain_text("PASSED")
    finally:
        (ui.folder / "slow").unlink()
    assert [run.tags["oms/project"] for run in ui.runs()[:-runs]] == ["second"]
    wait_for(lambda: time.sleep(0.5) or ui.has_loaded("second/rerun"), 120)
    page.goto("/assets/second/layer/result")
    expect(page.get_by_text("[Show Markdown]")).to_be_visible()
    assert not (ui.folder / "ran").exists()


def test_a_failed_rerun_fails_its_run_and_outlasts_a_touched_file(ui, page):
    runs = len(ui.runs())
    page.goto("/assets/second/rerun")
    page.get_by_text("Materialize", exact=True).click()
    expect(page.get_by_text("Launched run")).to_be_visible()
    ui.settled(runs + 1)
    assert (ui.runs()[0].is_failure, ui.report("second")["status"]) == (True, "failed")
    (ui.folder / "projects/second/README.md").touch()
    ui.settled(runs + 2)
    check = ui.report("second").one("rerun.clean_execution_succeeded")
    assert (check["status"], "as_of" in check, ui.runs()[0].is_failure) == ("failed", True, True)
    page.goto("/assets/second/report")
    expect(page.get_by_text("FAILED rerun.clean_execution_succeeded")).to_be_visible()


def test_one_screen_has_every_verdict_and_leads_to_each_page(ui, page):
    page.goto(ui.overview)
    first = page.get_by_role("row").filter(has_text=MARKUP)
    for text in ("FAILED", "parts checked", "not rerun", "more"):
        expect(first).to_contain_text(text)
    assert page.evaluate("!window.ran") and not page.locator("b").count()
    first.get_by_role("link", name="in Dagster").click()
    address = f"{ui.overview}/test_parcels/verify.html"
    expect(page.get_by_role("link", name=address)).to_have_attribute("href", address)
    assert "FAILED" in page.request.get(address).text().upper()
    for path in ("test_parcels/verify.json", "history.duckdb", "%2e%2e/verify.html"):
        assert page.request.get(f"{ui.overview}/{path}").status == 404
    assert page.request.get(ui.overview, headers={"Host": "reports.example"}).status == 403


def test_what_keeps_it_from_starting_is_one_line(ui, tmp_path):
    refused = f"postgresql://oms:canary-77e2aa@127.0.0.1:{free_port()}/oms"
    for state, variables, said in [
        (ui.state.parent, {}, f"already running at {ui.address}"),
        (tmp_path, {"OMS_RERUN_CRON": "nightly"}, "five cron fields"),
        (tmp_path, {"OMS_POSTGRES_URL": refused}, "PostgreSQL cannot be reached"),
    ]:
        called = spawn(
            "oms", "ui", ui.project.root, XDG_STATE_HOME=state, DAGSTER_HOME="", **variables
        )
        assert (called.code, called.stderr.count("\n"), said in called.stderr) == (2, 1, True)
        assert "canary" not in called.stderr
