"""The page, in real Chromium."""

import numpy as np
import pytest
import shapely

from tests.support import BOW_TIE, MARKUP, X, Y, layer, oms, tree


def written(project, *flags):
    path = project.root.parent / "page.html"
    assert oms("verify", project.root, "--format", "html", "--output", path, *flags).code in (0, 1)
    return path


@pytest.fixture
def visit(browser):
    """Opens a file. The test fails if the page asks for anything else, or reports an error."""
    noise = []

    def open_page(path, **options):
        page = browser.new_page(**options)
        page.on(
            "request", lambda r: r.url.startswith((path.as_uri(), "data:")) or noise.append(r.url)
        )
        page.on("console", lambda message: noise.append(message.text))
        page.on("pageerror", noise.append)
        page.goto(path.as_uri())
        return page

    yield open_page
    assert noise == []


def view(svg):
    return [float(number) for number in svg.get_attribute("viewBox").split()]


def test_a_reviewer_reads_findings_and_follows_one_to_its_feature_and_source(project, visit):
    page = visit(written(project.spoil()))
    assert "This project has faults" in page.inner_text("#verdict")
    assert "No independent evidence" in page.inner_text("#independence")
    assert page.locator("h2").all_inner_texts()[:3] == [
        "Findings",
        "What was not tested",
        "Kinds of evidence",
    ]
    failed = page.locator("#findings .failed.finding", has_text="invalid_geometry")
    assert "repair them" in failed.inner_text()
    assert "check_unavailable" in page.inner_text("#untested")
    assert "oms verify . --rerun" in page.inner_text("#untested")

    svg = page.locator(".map svg").first
    whole = view(svg)
    failed.get_by_role("link", name="Row 4 on the map").click()
    mark, frame = page.locator(".current .polygons").bounding_box(), svg.bounding_box()
    assert view(svg)[2] < whole[2] / 4
    assert abs(mark["x"] + mark["width"] / 2 - frame["x"] - frame["width"] / 2) < 3
    assert 0 <= mark["y"] < page.viewport_size["height"]
    before = view(svg)
    page.mouse.move(frame["x"] + 200, mark["y"])
    page.mouse.down()
    page.mouse.move(frame["x"] + 100, mark["y"])
    page.mouse.up()
    assert view(svg)[0] > before[0]
    page.get_by_role("button", name="Show the whole layer").first.click()
    assert view(svg) == whole

    totals = page.locator(".layer", has_text="result").first.inner_text()
    assert "This layer\t12" in totals and "Source parcels\t30" in totals
    page.get_by_role("link", name="Lineage").click()
    assert (
        page.locator("#lineage tr", has_text="roads_shown").locator("td").first.inner_text()
        == "roads"
    )
    assert "matches its pinned digest" in page.locator("#pins tr", has_text="roads").inner_text()


def test_markup_shows_as_text(project, visit):
    project.write("data/derived/t.csv", f"{MARKUP},n\n{MARKUP},1\n")
    project.declare_output("data/derived/t.csv", kind="table").spoil()
    page = visit(written(project))
    assert page.inner_text("h1") == MARKUP
    assert MARKUP in page.locator("thead th").all_inner_texts()
    assert page.locator("td", has_text=MARKUP[:40]).count() == 2  # a value, and the provider
    assert MARKUP[:40] in page.inner_text("#findings")
    assert page.evaluate("[window.ran, document.querySelectorAll('img, b').length]") == [None, 0]


def test_by_keyboard(project, visit):
    page = visit(written(project.spoil()))
    svg = page.locator(".map svg").first
    for _ in range(9):  # past the eight links to sections
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert page.evaluate("document.activeElement.tagName") == "svg"
    before = view(svg)
    page.keyboard.press("-")
    assert view(svg)[2] > before[2]
    before = view(svg)
    page.keyboard.press("ArrowUp")
    assert view(svg)[1] < before[1]


def test_on_a_phone_and_on_paper(project, visit):
    page = visit(written(project.spoil()), viewport={"width": 360, "height": 740}, has_touch=True)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator("#evidence .scroll").evaluate("e => e.scrollWidth <= e.clientWidth")
    page.locator(".goto").first.tap()
    assert page.locator(".current").count() == 1
    page.emulate_media(media="print")
    assert not page.locator("nav").is_visible() and page.locator(".map svg").first.is_visible()
    assert page.pdf().startswith(b"%PDF")


def test_a_large_layer_is_a_picture_that_is_sharp_at_a_finding(project, visit):
    random, rows = np.random.RandomState(1), 200_000
    x, y = random.uniform(0, 50_000, (2, rows)) + np.array([[X], [Y]])
    shapes = [BOW_TIE, *shapely.box(x, y, x + 30, y + 30)[1:]]
    big = layer(shapes, parcel_id=range(rows), dist_m=random.uniform(0, 250, rows), area_m2=2000)
    path = written(project.change_output(lambda _: big), "--only", "geodata")
    assert path.stat().st_size < 2_500_000
    page = visit(path)
    assert not page.locator(".features path").first.is_visible()
    page.locator(".goto").first.click()
    assert page.locator(".features path").first.is_visible() and page.locator("image").count() == 1


@pytest.mark.parametrize(
    ("equals", "said"),
    [(12, "agree with 1 attested figure (1 self-declared)"), (13, "contradicts the answer")],
)
def test_it_says_what_independent_evidence_there_is(project, equals, said):
    project.attest("geodata.row_count", equals=equals)
    assert said in oms("verify", project.root, "--format", "html").stdout


@pytest.mark.parametrize(
    "change",
    [
        lambda p: p.output().write_bytes(p.output().read_bytes()[:200]),
        lambda p: p.change_output(lambda f: f.iloc[:0]),
        lambda p: p.change_output(lambda f: f.iloc[:1].set_geometry([shapely.Point(X, Y)])),
        lambda p: p.change_output(
            lambda f: f.set_geometry([None] * 12).set_crs(None, allow_override=True)
        ),
        lambda p: p.change_output(
            lambda f: f.iloc[:3].set_geometry(
                [
                    shapely.Point(np.inf, 1),
                    shapely.GeometryCollection([BOW_TIE, shapely.MultiPoint([(X, Y)])]),
                    shapely.Polygon(),
                ]
            )
        ),
        lambda p: p.declare_output("t.csv", kind="table", table={"key": "b"}).write(
            "t.csv", "a,a,b\n1,2,x\n1,2,x\n"
        ),
        lambda p: p.write("project.yaml", "outputs: 3\nsources: {a: {pin: 1}}"),
    ],
)
def test_a_broken_project_still_gets_its_page_and_layers(project, change):
    change(project)
    assert "</html>" in written(project, "--findings", project.root.parent / "f.gpkg").read_text()


def test_an_old_page_does_not_outlive_its_manifest(project):
    path = written(project)
    project.write("project.yaml", "a: [")
    assert oms("verify", project.root, "--format", "html", "--output", path).code == 2
    assert "<title>FAILED" in path.read_text()


def test_a_row_of_a_source_is_named_as_one(project):
    page = written(project.change_output(lambda frame: frame.iloc[2:])).read_text()
    assert "(data/source/parcels.parquet, <a" in page


def test_secrets_stay_out(project, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "canary-4f9a1c77e2")
    project.write("data/derived/t.csv", "a,b\ncanary-4f9a1c77e2,1\n")
    project.declare_output("data/derived/t.csv", kind="table")
    project.set({"interpretation.assumptions.0.statement": "see https://u:canary-pw77@example.org"})
    assert "canary" not in written(project).read_text()


def test_it_never_lands_on_the_project_itself(project):
    before = tree(project.root)
    for flags in (
        ("--format", "html", "--output", project.output()),
        ("--format", "html", "--output", project.root / "pipeline.py"),
        ("--output", project.root / "project.yaml"),
        ("--output", project.report),
        ("--findings", project.root / "data/source/found.gpkg"),
    ):
        assert oms("verify", project.root, *flags).code == 2
    assert tree(project.root) == before
