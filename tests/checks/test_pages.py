"""Declared views and, in real Chromium, delivered pages and the hooks of the design language."""

import pytest

from tests.support import PASSED, SCENARIOS

NAME, LOADS = "visual.dashboard_loads_in_browser", "delivery.web_view_loads"
INVALID, UNHEALTHY = ("failed", "view_declaration_invalid"), ("failed", "delivery_view_unhealthy")
WIDGETS = """<select data-oms-control="year" id="year"><option>2020<option>2030</select>
<div role="group" data-oms-control="mode" id="mode">
<button data-oms-value="walk" aria-pressed="true">Walk</button>
<button data-oms-value="bike" aria-pressed="false">Bike</button></div><p id="said"></p>"""
HANDLERS = """const press = chosen => {
  for (const button of mode.children) button.ariaPressed = button == chosen;
  said.textContent = year.value + chosen.textContent;
};
mode.onclick = event => press(event.target);
year.onchange = () => press(mode.querySelector("[aria-pressed=true]"));
isMoved = () => size.value != 0 || year.value != 2020;
restore = () => { size.value = 0; year.value = 2020; press(mode.children[0]); };
restore();"""


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"views": {"city": "city.html"}}, INVALID),
        ({"views.1": "district"}, INVALID),
        ({"views.1.id": "city"}, INVALID),
        ({"views.1.entry": True}, INVALID),
        ({"views.1.presentation.controls": ["size"]}, INVALID),
        ({"views.1.archetype": "poster"}, INVALID),
        ({"views.1.output": "result"}, ("failed", "view_output_unresolved")),
    ],
)
def test_a_faulty_view_fails_before_any_page_is_opened(control_of, change, expected):
    project = control_of("views").set({"presentation.design_language": "openmapstack-views/0.1"})
    assert project.set(change).check("views.declaration_valid") == project.check(NAME) == expected


def test_a_fault_of_the_shared_presentation_is_not_a_views(control_of):
    assert control_of("views").set({"presentation": 5}).check("views.declaration_valid") == PASSED


def test_a_later_design_language_is_untested(project):
    project.set({"presentation.design_language": "openmapstack-views/0.2"})
    assert project.check(NAME) == ("not_testable", "check_unavailable")


@pytest.fixture
def workspace(project, chromium):
    """Without the map's tiles and switch, which the scenarios have."""
    page = (SCENARIOS / "views/workspace.html").read_text()
    project.write("dashboard.html", page.replace("https://tiles.example/1/0/0.png", ""))
    language = "openmapstack-views/0.1"
    return project.set({"presentation.design_language": language, "presentation.map": None})


def test_a_report_needs_no_map_and_each_kind_of_widget_is_worked(workspace):
    variants = [
        {"id": "year", "options": [2020, 2030], "canonical": 2020},
        {"id": "mode", "options": ["walk", "bike"], "canonical": "walk", "effect": "published"},
    ]
    own = {"controls": {"variants": variants}}
    workspace.declare_output("dashboard.html", kind="document")
    workspace.set({"views": [{"id": "report", "output": "dashboard_html", "presentation": own}]})
    workspace.replace("<!-- more controls -->", WIDGETS, "dashboard.html")
    workspace.replace("// more", HANDLERS, "dashboard.html")
    workspace.replace('<div id="map"', '<div hidden id="map"', "dashboard.html")
    assert workspace.check(NAME, settle_ms=0) == PASSED


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("[2000, 2500]", "[1500, 2000]", "not_canonical_at_open"),
        ('data-oms-control="size"', "", "control_absent"),
        ('type="range"', 'type="range" disabled', "control_inoperable"),
        ('"9 parcels"', '"12 parcels"', "control_no_effect"),
        ("restore(); draw();", "restore();", "canonical_reset_failed"),
        (
            "// more",
            "size.oninput = () => { answer.style.height = '200vh'; scroll(0, 99) }",
            "page_jumped",
        ),
    ],
)
def test_a_page_that_breaks_the_design_language_fails(workspace, old, new, code):
    workspace.replace(old, new, "dashboard.html")
    assert workspace.check(NAME, settle_ms=0) == ("failed", code)


def test_a_map_keeps_half_of_a_phone(workspace):
    workspace.set({"presentation.map": {"layers": []}, "presentation.controls": {}})
    workspace.replace("height: 200px", "height: 200px; width: 40%", "dashboard.html")
    assert workspace.check(NAME, settle_ms=0) == ("failed", "mobile_map_cramped")


@pytest.fixture
def bundle(project, chromium):
    """A page that a JavaScript module fills in, which no browser runs from a file."""
    project.write(
        "site/index.html",
        '<p id="said"></p><script type="module" src="/main.js"></script>'
        "<details><summary>Sources</summary><p data-openmapstack-provenance>Synthetic Registry",
    )
    project.write("site/main.js", 'said.textContent = "The register is old.";')
    project.declare_output("site/index.html", kind="document")
    target = {"id": "web", "kind": "observable", "output": "index_html"}
    warning = {"id": "W1", "statement": "The register\nis old."}
    return project.set({"delivery.targets": [target], "warnings": [warning]})


def test_a_bundle_is_served_and_must_show_its_warnings(bundle):
    assert bundle.verify("--only", LOADS).verdict("delivery.web.web_view_loads") == PASSED
    assert bundle.check(LOADS, target_id="other") == ("failed", "delivery_target_unknown")
    assert (
        bundle.replace("is old", "is new", "site/main.js").check(LOADS, target_id="web")
        == UNHEALTHY
    )


def test_a_bundle_reads_nothing_outside_itself_and_contacts_no_server(bundle, listener):
    bundle.write("site/main.js", 'import "/..%2Foutside.js";')
    bundle.write("outside.js", 'said.textContent = "The register is old.";')
    assert bundle.check(LOADS, target_id="web") == UNHEALTHY
    bundle.write("site/main.js", f'import "{listener[0]}/library.js";')
    assert bundle.check(LOADS, target_id="web") == ("not_testable", "remote_content_withheld")
    assert listener[1] == []
