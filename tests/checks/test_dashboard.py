"""In real Chromium."""

import sys

import pytest

from tests.support import PASSED, SCENARIOS

PAGE = SCENARIOS / "views/dashboard.html"
NAME = "visual.dashboard_loads_in_browser"
DELIVERED = "delivery.main.dashboard_loads_in_browser"
WARNING = {
    "id": "W1",
    "severity": "low",
    "issue": "age",
    "statement": "The register is old.",
    "mitigation": "Ask.",
}


@pytest.fixture
def shown(project, listener, chromium):
    project.write("dashboard.html", PAGE.read_text().replace("https://tiles.example", listener[0]))
    basemap = {
        "id": "plain",
        "tiles": [listener[0] + "/{z}/{x}/{y}.png"],
        "attribution": "© Example",
    }
    controls = {
        "canonical_reset": True,
        "scenarios": [{"id": "s", "label": "After rezoning", "override": "rezoned"}],
    }
    parts = {
        "map.basemap": basemap,
        "controls": controls,
        "legend": {"visible": True},
    }
    return project.set(
        {f"presentation.{key}": value for key, value in parts.items()} | {"warnings": [WARNING]}
    )


def delivered(project):
    target = {"id": "main", "kind": "dashboard", "output": "dashboard_html"}
    project.declare_output("dashboard.html", kind="document")
    return project.set({"presentation.primary_view": "map", "delivery.targets": [target]})


def check(project, **args):
    return project.check(NAME, settle_ms=30, **args)


def test_a_sound_dashboard_passes_and_contacts_nothing(shown, listener, tmp_path):
    assert check(shown, screenshots_dir=tmp_path / "shots") == PASSED
    assert sorted(path.name for path in (tmp_path / "shots").iterdir()) == [
        "project-desktop.png",
        "project-mobile.png",
    ]
    assert delivered(shown).verify("--only", NAME).verdict(DELIVERED) == PASSED
    assert listener[1] == []


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("// more", "missing()", "browser_page_error"),
        ("<p>&copy;", '<script src="gone.js"></script><p>&copy;', "browser_console_error"),
        ('<div id="map"', '<div hidden id="map"', "map_absent"),
        ("background: teal", "background: white", "blank_map"),
        (
            "background: teal",
            'background: white"><style>#map {border: 2px solid}</style><i a="',
            "blank_map",
        ),
        ("Teal: large parcels", '<p style="height: 9px">', "legend_absent"),
        ("> After rezoning", "> Not after rezoning", "scenario_layer_indistinguishable"),
        ('class="legend"', 'class="legend" hidden', "legend_absent"),
        ("Provenance", "More", "provenance_absent"),
        ("The register is old.", "", "warning_not_visible"),
        ("&copy; Example", "", "basemap_absent"),
        ('data-layer-group="analysis"', "", "layer_toggles_absent"),
        ("background: orange", "", "scenario_layer_indistinguishable"),
        ("b.checked = false; draw();", "b.checked = false;", "canonical_reset_failed"),
    ],
)
def test_a_broken_twin_fails(shown, old, new, code):
    assert check(shown.replace(old, new, "dashboard.html")) == ("failed", code)


def test_a_page_that_needs_a_server_is_untested_until_that_is_allowed(shown, listener, tmp_path):
    (tmp_path / "outside.js").write_text("window.library = true")
    scripts = (
        f'<script src="{listener[0]}/library.js"></script><script src="../outside.js"></script>'
    )
    socket = f'new WebSocket("{listener[0].replace("http", "ws")}").onerror = () => 0'
    shown.replace("<title>", f"{scripts}<title>", "dashboard.html")
    shown.replace(
        "// more", f"if (!window.library) {{ {socket}; library.start() }}", "dashboard.html"
    )
    assert (check(shown), listener[1]) == (("not_testable", "remote_content_withheld"), [])
    shown.replace('<script src="../outside.js"></script>', "", "dashboard.html")
    assert check(shown, allow_remote=True) == PASSED
    assert "/library.js" in listener[1]


def test_without_a_browser_the_report_cannot_pass(shown, monkeypatch):
    monkeypatch.setenv("OMS_CHROMIUM", "/nowhere")
    assert check(shown) == ("not_testable", "browser_unavailable")
    monkeypatch.setitem(sys.modules, "playwright.sync_api", None)
    report = shown.set({"presentation.design_language": "openmapstack-views/0.1"}).verify()
    assert report.findings == {(NAME, "not_testable", "playwright_unavailable")}
    assert (report["status"], "pip install" in report.one(NAME)["fix"]) == ("warning", True)


def test_a_refused_font_excuses_no_script_error(shown, listener):
    shown.replace(
        "<title>", f'<link rel="stylesheet" href="{listener[0]}/font.css"><title>', "dashboard.html"
    )
    assert check(shown) == PASSED
    assert check(shown.replace("// more", "missing()", "dashboard.html")) == (
        "failed",
        "browser_page_error",
    )


def test_a_script_that_never_returns_is_stopped(shown, monkeypatch):
    monkeypatch.setattr("oms_checks.checks.views.visual.TIMEOUT_S", 3)
    shown.replace("// more", "a.onchange = () => { for (;;); }", "dashboard.html")
    assert check(shown) == ("not_testable", "browser_error")
