import zipfile

import pytest

from tests.support import DELETE, PASSED

DECLARED, RENDERED = "credits.declaration_valid", "credits.rendered_matches"
VISIBLE = "visual.credits_visible_in_browser"
MISMATCH = ("failed", "credits_rendered_mismatch")
AMBIGUOUS = ("not_testable", "credits_visibility_ambiguous")
QGIS = """<qgis><projectMetadata><author>Ann Example (ann@people.example)</author>
<abstract>Tehtud vahendiga OpenMapStack.
Aeg: 2099-01-05T10:00:00+00:00 [clock:runs.latest.completed_at]
Autor: Ann Example (ann@people.example).
Synthetic Registry</abstract>
<links><link url="https://toolkit.example/"/><link url="mailto:ann@people.example"/></links>
</projectMetadata></qgis>"""


@pytest.fixture
def credited(control_of):
    return control_of("credits")


@pytest.mark.parametrize("marks", [{}, {"project.generated_with": {"tool": "oms-verify"}}])
def test_a_project_without_credits_is_warned_only_if_asked(project, marks):
    report = project.set(marks).verify("--only", "credits", "--only", "project.parses")
    assert [check["check"] for check in report["checks"]] == ["project.parses"]
    for name in (DECLARED, RENDERED, VISIBLE):
        assert project.check(name) == ("warning", "credits_legacy_missing")


@pytest.mark.parametrize(
    "change",
    [
        {"project.generated_with": DELETE},
        {"project.author": "Ann Example"},
        {"project.author.name": "TODO"},
        {"project.author.email": "ann at people.example"},
        {"project.author.url": "javascript:go()"},
        {"project.generated_with.url": "https://toolkit.example:port/"},
        {"runs.latest.completed_at": "2099-01-05T10:00:00"},
    ],
)
def test_an_incomplete_declaration_fails(credited, change):
    assert credited.set(change).check(DECLARED) == ("failed", "credits_declaration_invalid")


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("Made with", "Tehtud vahendiga", PASSED),
        ("<section", '<section style="color: var(--text); opacity: 0.5"', PASSED),
        ("data-openmapstack-credits", "", MISMATCH),
        ("<p>Twelve", "<p data-openmapstack-credits>Twelve", MISMATCH),
        ("Ann Example", "Ann Example-Smith", MISMATCH),
        ("mailto:ann", "mailto:bob", MISMATCH),
        (">OpenMapStack", ">OtherTool", MISMATCH),
        ('datetime="2099', 'datetime="2098', MISMATCH),
        ("+02:00<", "<", MISMATCH),
        ("runs.latest.completed_at", "project.updated_at", MISMATCH),
        ("<b>", "<b hidden>", MISMATCH),
        ("<section", '<section style="opacity: 0.0 !important"', MISMATCH),
        ('aria-controls="about"', "", MISMATCH),
        ("<button", "<button disabled", MISMATCH),
        ("<button", '<div id="about" role="tabpanel" hidden><button', MISMATCH),
        (">About", "><i hidden>About</i>", MISMATCH),
        ("<section", '<section style="display: var(--shown)"', AMBIGUOUS),
        ("<b>", '<b style="display: none; display: inline">', AMBIGUOUS),
    ],
)
def test_a_page_is_read_as_its_reader_sees_it(credited, old, new, expected):
    assert credited.replace(old, new, "report.html").check(RENDERED) == expected


def test_a_declared_web_site_and_a_declared_page_must_be_there(credited):
    assert credited.set({"project.author.url": "https://ann.example"}).check(RENDERED) == MISMATCH
    link = '<a data-oms-credit="author-url" href="https://ann.example">Site</a></section>'
    assert credited.replace("</section>", link, "report.html").check(RENDERED) == PASSED
    (credited.root / "report.html").unlink()
    assert credited.check(RENDERED) == MISMATCH


def test_before_any_run_the_page_says_that_its_time_is_the_projects(credited):
    credited.set({"runs.latest": {}, "project.updated_at": "2099-01-05T10:00:00Z"})
    assert credited.check(RENDERED) == MISMATCH
    credited.replace("runs.latest.completed_at", "project.updated_at", "report.html")
    assert credited.check(RENDERED) == PASSED


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("OpenMapStack", "QGIS"),
        ("T10:", "T11:"),
        ("runs.latest.completed_at", "project.updated_at"),
        ("Autor: Ann", "Autor: Bob"),
        ("<author>Ann", "<author>Bob"),
        ("https://toolkit.example/", "https://other.example/"),
        ("</qgis>", ""),
    ],
)
def test_a_qgis_project_has_them_in_its_metadata(credited, old, new):
    credited.write("plain.qgs", QGIS)
    assert credited.declare_output("plain.qgs", kind="document").check(RENDERED) == PASSED
    with zipfile.ZipFile(credited.root / "project.qgz", "w") as archive:
        archive.writestr("project.qgs", QGIS.replace(old, new))
    assert credited.check(RENDERED) == MISMATCH


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("about.hidden = false", ""),
        ("<title>", "<style>@media (max-width: 500px) { b { opacity: 0 } }</style><title>"),
    ],
)
def test_only_a_browser_sees_a_dead_tab_or_a_style_sheet(credited, chromium, old, new):
    assert credited.replace(old, new, "report.html").check(RENDERED) == PASSED
    assert credited.check(VISIBLE, dashboard="report.html") == ("failed", "credits_not_visible")


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16"])
def test_a_page_may_be_saved_in_another_encoding(credited, encoding):
    page = credited.root / "report.html"
    text = page.read_text().replace("Ann Example", "Jüri Example").replace("utf-8", encoding)
    page.write_text(text, encoding)
    assert credited.set({"project.author.name": "Jüri Example"}).check(RENDERED) == PASSED
