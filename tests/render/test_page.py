"""The page, in real Chromium: on a desktop, on a phone with touch, and on paper."""

import re
import shutil

import numpy as np
import pytest
import shapely

from oms_checks.checks.differential.coverage import NAME as COVERAGE
from oms_checks.project.folder import Project
from oms_checks.render.page import render_page
from tests import support
from tests.render.pages import edited, written
from tests.support import BOW_TIE, MARKUP, REPOSITORY, Sample, X, Y, layer

DEVICES = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True},
    "paper": {"viewport": {"width": 680, "height": 1000}},  # A4, within its margins
}
SOHO = REPOSITORY / "sources/projects/soho-cholera"
HEBREW = "כמה חלקות קרובות לכביש?"
on_screens = pytest.mark.parametrize("device", ["desktop", "phone"], indirect=True)


class Pages(dict):
    """Each page or project is made once, by the method of its name."""

    def __init__(self, folder):
        self.folder = folder

    def __missing__(self, name):
        self[name] = getattr(self, name)()
        return self[name]

    def _soho(self, name):
        return Sample(shutil.copytree(SOHO, self.folder / name))

    def synthetic(self):
        return support.build(self.folder / "synthetic")

    def _synthetic(self, name):
        return self["synthetic"].copy(self.folder / name)

    def sound(self):
        """With one result that was made earlier."""
        project, path = self._soho("sound"), self.folder / "sound.html"
        report = project.verify("--skip", "suite")
        report["checks"][0]["as_of"] = "2026-03-04T05:06:07Z"
        path.write_bytes(render_page(Project(project.root), dict(report)))
        return path

    def moved(self):
        """All of the 324 addresses but the first lie 36 m from where they should."""

        def move(frame):
            return frame.set_geometry(
                [frame.geometry[0], *frame.geometry[1:].translate(30, 20)], crs=frame.crs
            )

        project = edited(self._soho("moved"), move, "addresses")
        return written(project, "--skip", "suite", name="moved")

    def lost(self):
        project = self._soho("lost")
        project.output("pumps").unlink()
        flags = [x for name in ("project", "geodata", "expectation") for x in ("--only", name)]
        return written(project, *flags, name="lost")

    def narrowed(self):
        return written(self._soho("narrowed"), "--only", "project.parses", name="narrowed")

    def spoilt(self):
        """Markup, a bow tie, a null, an override, Hebrew, and a table that is long and wide."""
        project = self._synthetic("spoilt").spoil()
        edited(project, lambda f: f.assign(dist_m=f.dist_m.mask(f.index == 2)))
        names = [MARKUP, *(f"c{n}" for n in range(69))]
        rows = (",".join([MARKUP if n else HEBREW, *[str(n)] * 69]) for n in range(300))
        project.write("data/derived/t.csv", "\n".join([",".join(names), *rows]))
        project.declare_output("data/derived/t.csv", kind="table", generated_by=None)
        override = {
            "id": "rezoned",
            "action": "modify_attribute",
            "target": {"source": "parcels", "feature_id": 3},
            "change": {"field": "land_use", "from": "farm", "to": "park"},
            "rationale": "The council rezoned it.",
            "created_by": "Mari Maasikas",
        }
        project.set({"project.question": HEBREW, "overrides": [override]})
        return written(project, "--skip", COVERAGE, "--skip", "tables", name="spoilt")

    def short(self):
        """Two parcels are missing."""
        project = edited(self._synthetic("short"), lambda frame: frame.iloc[2:])
        return written(project, "--only", "differential", name="short")


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    return Pages(tmp_path_factory.mktemp("pages"))


class Device:
    """One tab, which opens page after page."""

    def __init__(self, browser, name, pages):
        self.name, self.pages, self.noise = name, pages, []
        self.page = page = browser.new_page(**DEVICES[name])
        page.set_default_timeout(10_000)
        page.emulate_media(media="print" if name == "paper" else "screen")
        page.on("request", self._note)
        page.on("console", lambda message: self.noise.append(message.text))
        page.on("pageerror", lambda error: self.noise.append(error))

    def _note(self, request):
        if not (request.is_navigation_request() or request.url.startswith("data:")):
            self.noise.append(request.url)

    def open(self, name):
        self.page.goto((self.pages[name] if isinstance(name, str) else name).as_uri())
        if self.name == "paper":
            self.page.evaluate("dispatchEvent(new Event('beforeprint'))")
        width = self.page.viewport_size["width"]
        assert self.page.evaluate("document.documentElement.scrollWidth") == width
        return self.page

    def press(self, target):
        (target.tap if self.name == "phone" else target.click)()

    def press_at(self, x, y):
        (self.page.touchscreen.tap if self.name == "phone" else self.page.mouse.click)(x, y)

    def shows(self, target):
        box = target.bounding_box()
        return box["y"] >= 0 and box["y"] + box["height"] <= self.page.viewport_size["height"]


@pytest.fixture(scope="module")
def devices(browser, pages):
    return {name: Device(browser, name, pages) for name in DEVICES}


@pytest.fixture(params=DEVICES)
def device(request, devices):
    """The test fails if a page asks for anything else, or reports an error."""
    found = devices[request.param]
    found.noise.clear()
    yield found
    assert found.noise == []


def view(svg):
    return [float(number) for number in svg.get_attribute("viewBox").split()]


def middle(target):
    box = target.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def column(table, number):
    return table.locator(f"tbody tr:visible td:nth-child({number})").all_inner_texts()


def test_it_leads_with_the_answer(device):
    page = device.open("sound")
    figures = page.locator(".figures li")
    assert figures.first.inner_text().split() == ["Highest", "deaths", "266", "pump", "7"]
    assert "392" in figures.nth(1).inner_text()
    first_screen = ["#question", "#verdict", ".figures", "#answer .values text >> nth=0"]
    first_screen += ["#answer svg", "#caveats", "#answer .data"] * (device.name == "desktop")
    assert [name for name in first_screen if not device.shows(page.locator(name))] == []
    assert "not as the toll of the outbreak" in page.inner_text("#caveats")
    assert column(page.locator("#answer .data"), 2)[:3] == ["266", "37", "36"]

    assert page.locator("h2").all_inner_texts()[:3] == [
        *("The answer", "How much of it was checked", "Method")
    ]
    deaths = page.locator(".covered").first.locator(
        "tr", has=page.get_by_text("deaths", exact=True)
    )
    assert deaths.inner_text().split()[:3] == ["deaths", "agrees", "replayed"]
    assert "For each row of homes, find the nearest feature of pumps" in page.inner_text("#method")
    assert "2026-03-04 05:06 UTC" in page.inner_text("#earlier")
    assert "(as of 2026-03-04 05:06 UTC)" in page.text_content(".passes")


@on_screens
def test_a_table_is_sorted_and_searched_and_a_feature_is_chosen(device):
    page = device.open("sound")
    table, chosen = page.locator("#answer .data"), page.locator("#answer .chosen")
    device.press_at(*middle(page.locator("#answer .features .points").first))
    assert chosen.inner_text() == "pump_id: 7; deaths: 266"
    device.press(table.get_by_role("button", name="pump_id"))
    assert column(table, 1) == [str(number) for number in range(1, 14)]
    device.press(table.get_by_role("button", name="pump_id"))
    assert column(table, 1)[0] == "13"
    table.get_by_role("searchbox").fill("37")
    assert column(table, 1) == ["3"] and "1 of 13 rows" in table.inner_text()
    device.press(table.locator("tbody tr:visible"))
    assert chosen.inner_text() == "pump_id: 3; deaths: 37"

    page = device.open("short")
    parcel = page.locator("#answer .features .polygons").first
    parcel.scroll_into_view_if_needed()
    device.press_at(*middle(parcel))
    row = page.locator(f"#answer tr[data-row='{parcel.get_attribute('data-row')}'] td").first
    assert chosen.inner_text().startswith(f"parcel_id: {row.inner_text()};")


def test_a_table_says_what_it_leaves_out_and_text_stays_text(device):
    page = device.open("spoilt")
    table = page.locator(".data[data-layer$='t.csv']")
    rows, columns = table.locator(".left-out").all_inner_texts()
    held = table.locator("tbody tr").count()
    assert rows.startswith("Of 300 rows, the table holds the") and held < 300
    assert sum(map(int, re.findall(r"(?:holds the|, and) (\d+)", rows))) == held
    assert columns.startswith("It leaves out 10 columns") and table.locator("th").count() == 60
    on_paper = device.name == "paper"
    assert table.locator("tbody tr:visible").count() == (40 if on_paper else held)
    assert table.get_by_text("stops after 40 rows").is_visible() == on_paper

    assert page.inner_text("h1") == MARKUP and MARKUP[:40] in page.inner_text("#findings")
    assert MARKUP in page.locator("#answer th").all_text_contents()
    assert MARKUP in page.locator("#answer td").all_text_contents()
    assert page.evaluate("[window.ran, document.querySelectorAll('img, b').length]") == [None, 0]


def test_a_finding_names_its_feature_and_has_its_number_on_the_map(device):
    page = device.open("spoilt")
    item = page.locator("#findings .finding", has_text="invalid_geometry").locator(".rows li")
    key = page.locator("#answer tr[data-row='4'] td").first.text_content()
    assert f"parcel_id {key}: Self-intersection" in item.inner_text()
    assert "dist_m: " in item.inner_text() and not re.search(r"[Rr]ow 4", item.inner_text())
    assert re.search(r"dist_m is null, expected \d", page.inner_text("#findings"))
    number = item.locator(".number").inner_text()
    label = page.locator(".numbers text").get_by_text(number, exact=True)
    apart = np.subtract(middle(label), middle(page.locator(f"#mark-{number} .halo")))
    assert label.is_visible() and np.hypot(*apart) < 45


def test_the_cause_comes_first_and_missing_rows_are_drawn(device):
    page = device.open("moved")
    cause, bookkeeping = page.locator("#findings h3").all_inner_texts()
    assert "323 of 324 rows" in cause and "changed since the run" in bookkeeping
    assert "address_id 2: it is 36.06 m from where it should be" in page.inner_text("#findings")
    assert "323 of 324 rows" in page.inner_text("#first-finding")

    page = device.open("short")
    assert page.locator("#answer .missing .polygons").get_attribute("d").count("M") == 2
    assert "missing: 2 features" in page.inner_text("#answer .legend")
    assert "In data/source/parcels.parquet" in page.inner_text("#findings")
    assert page.locator(".layer", has_text="Source parcels").locator(".mark:visible").count() == 2


@on_screens
def test_a_finding_leads_to_both_shapes_and_back_returns_to_it(device):
    page = device.open("moved")
    link, svg = page.locator(".goto").nth(1), page.locator(".map:has(.mark) svg")
    whole = view(svg)
    device.press(link)
    frame = svg.bounding_box()
    assert device.shows(svg) and whole[2] / 4 < view(svg)[2] < whole[2]
    places = [middle(page.locator(f".current .{x} .points")) for x in ("delivered", "expected")]
    for x, y in places:
        assert 0 < x - frame["x"] < frame["width"] and 0 < y - frame["y"] < frame["height"]
    assert places[0][0] > places[1][0] + 5
    assert svg.locator(".context path:visible").count() == 2
    assert "address_id: 3" in page.inner_text(".map:has(.mark) .chosen")

    page.go_back()
    page.wait_for_selector(".goto:focus")
    assert device.shows(link) and page.inner_text(".goto:focus .number") == "2"
    page.go_forward()
    page.wait_for_selector("svg:focus")
    device.press(page.get_by_role("link", name="Back to the finding"))
    assert device.shows(link)


def test_every_wrong_feature_is_marked_and_evidence_is_not_overstated(device):
    page = device.open("moved")
    assert page.locator(".at-fault .points").get_attribute("d").count("M") == 323
    assert page.inner_text(".marked-note").startswith("Red marks 323 of 324 features")
    assert "Only the first 20 are listed" in page.inner_text("#findings")
    said = page.inner_text("#independence")
    assert "only that the number of rows in data/derived/pumps.geojson is 13" in said
    assert "does not outweigh the faults" in said

    page = device.open("lost")
    assert "could not be compared" in page.inner_text("#independence")
    assert "contradicts" not in page.inner_text("body")
    assert "There is no answer to show" in page.inner_text("#answer")
    [heading] = page.locator("#findings .failed h3").all_inner_texts()
    assert "missing: data/derived/pumps.geojson" in heading

    page = device.open("narrowed")
    assert "declares no expectation" not in page.inner_text("body")
    assert "Not checked, since the plan was narrowed" in page.inner_text("#attestations")
    assert "only part of the plan ran" in page.inner_text("#independence")


def test_the_scale_bar_is_true(device):
    page = device.open("sound")
    if device.name == "paper":  # the layout changes for the printer, and no script sees it
        page.add_style_tag(content=".viewport { width: 60%; min-width: 0 }")
        assert page.pdf().startswith(b"%PDF")
    table = support.read_layer(SOHO / "data/derived/pumps.geojson").to_crs(27700)
    pumps = [middle(page.locator(f"#answer .points[data-row='{row}']")) for row in (0, 12)]
    per_pixel = table.geometry[0].distance(table.geometry[12]) / np.hypot(*np.subtract(*pumps))
    bar = page.locator("#answer .scale")
    metres = int(bar.inner_text().removesuffix(" m"))
    assert bar.bounding_box()["width"] * per_pixel == pytest.approx(metres, rel=0.02)


def test_it_shows_where_the_data_came_from(device):
    page, source = device.open("sound"), Sample(SOHO).manifest["sources"]["water"]
    said = page.locator("#pins .origin").nth(1).inner_text()
    stated = [source["source_url"], source["version"]["identifier"], source["pin"]["sha256"]]
    assert [
        text for text in [*stated, *source["pin"]["sidecars"].values()] if text not in said
    ] == []
    claim = "The claim that the number of rows in data/derived/pumps.geojson is 13"
    assert claim in page.inner_text("#attestations")

    page = device.open("spoilt")
    said = page.inner_text("#overrides")
    assert "feature 3, in parcels, land_use goes from farm to park" in said
    assert "The council rezoned it." in said and "Mari Maasikas" in said
    directions = [
        page.locator(name).first.evaluate("e => getComputedStyle(e).direction")
        for name in ("#question", f"td:text('{HEBREW}')", "h1")
    ]
    assert directions == ["rtl", "rtl", "ltr"]
    assert "no value" in page.inner_text("#answer .legend")
    totals = page.text_content("#answer .totals")
    assert "Source parcels" in totals and not re.search(r"parcel_id [\d,]+", totals)


def test_symbols_and_their_legend_show_the_result(device):
    page = device.open("sound")
    symbols = page.locator("#answer .features .points").evaluate_all(
        "all => all.map(getComputedStyle).map(x => [parseFloat(x.strokeWidth), x.stroke])"
    )
    most, second, *_, least = symbols
    assert most[0] > 1.8 * second[0] > 3 * least[0] and most[1] != second[1]
    entry = page.locator("#answer .legend span", has_text="266").locator("i")
    assert entry.evaluate("e => getComputedStyle(e).backgroundColor") == most[1]
    assert entry.bounding_box()["width"] == pytest.approx(most[0] + 2, abs=1)
    assert {"266", "37", "36"} < {*page.locator("#answer .values text").all_text_contents()}


@pytest.mark.parametrize("device", ["desktop"], indirect=True)
def test_a_map_is_moved_by_mouse_and_by_keyboard(device):
    page = device.open("moved")
    svg = page.locator(".map:has(.mark) svg")
    whole = view(svg)
    page.locator(".goto").first.press("Enter")
    before = view(svg)
    page.keyboard.press("-")
    assert view(svg)[2] > before[2]
    before = view(svg)
    page.keyboard.press("ArrowUp")
    assert view(svg)[1] < before[1]
    x, y = middle(svg)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x - 100, y)
    page.mouse.up()
    assert view(svg)[0] > before[0]
    page.locator(".map:has(.mark)").get_by_role("button", name="Show the whole layer").click()
    assert view(svg) == whole


@pytest.mark.parametrize("device", ["desktop"], indirect=True)
def test_a_large_layer_is_a_picture_that_is_sharp_at_a_finding(project, device):
    random, rows = np.random.RandomState(1), 200_000
    x, y = random.uniform(0, 50_000, (2, rows)) + np.array([[X], [Y]])
    shapes = [*[BOW_TIE] * 1200, *shapely.box(x, y, x + 30, y + 30)[1200:]]
    big = layer(shapes, parcel_id=range(rows), dist_m=random.uniform(0, 250, rows), area_m2=2000)
    path = written(edited(project, lambda _: big), "--only", "geodata.geometry_all_valid")
    assert path.stat().st_size < 2_500_000
    page = device.open(path)
    assert "Of 200,000 rows, the table holds" in page.inner_text("#answer .left-out")
    assert "Others may be wrong too" in page.inner_text("#answer .marked-note")
    assert not page.locator(".features path").first.is_visible()
    highest = page.locator(f"#answer .spots [data-row='{big.dist_m.argmax()}']")
    device.press_at(*highest.evaluate("e => (b => [b.x, b.y])(e.getBoundingClientRect())"))
    assert page.inner_text("#answer .chosen").startswith(f"parcel_id: {big.dist_m.argmax()};")
    page.locator(".goto").first.click()
    assert page.locator(".features path").first.is_visible() and page.locator("image").count() == 1
