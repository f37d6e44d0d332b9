"""A picture shows something, and the dashboard works in a real browser."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

from pydantic import Field

from oms_checks.checks.qgis_runtime import BLANK
from oms_checks.checks.registry import Args, Target, check
from oms_checks.checks.shared import PathArgs, write_picture
from oms_checks.core import progress
from oms_checks.core.errors import FileMissing
from oms_checks.core.files import read_limited
from oms_checks.core.findings import Code, Outcome, Place, passed
from oms_checks.core.status import Dimension, Status
from oms_checks.core.text import listing
from oms_checks.project.folder import Project
from oms_checks.views import browser, pictures
from oms_checks.views.dashboard import Fault, Reader
from oms_checks.views.pages import DASHBOARD, dashboard_of

TIMEOUT_S = 60  # and more for each switch
FAMILY, F, N = Dimension.VISUAL, Status.FAILED, Status.NOT_TESTABLE


@check(
    "visual.render_substantive",
    FAMILY,
    applies=None,
    codes=[BLANK],
    errors={
        FileMissing: Code("snapshot_missing", F, "The picture does not exist."),
        pictures.NotAPicture: Code("snapshot_undecodable", F, "The file is not a sound PNG."),
    },
    manifest=False,
)
def render_substantive(project: Project, args: PathArgs) -> Outcome:
    """At least 0.02% of a PNG's pixels are off its commonest colour."""
    share = pictures.ink(read_limited(project.file(args.path)))
    said = f"{share:.3%} of {args.path} is off its commonest colour"
    if share < pictures.LEAST_INK:
        return BLANK.found(
            said, fix="draw it again with its layers", where=[Place(args.path)], ink=share
        )
    return passed(said, ink=share)


Size = Annotated[str, Field(pattern=r"^[1-9]\d{1,3}[xX][1-9]\d{1,3}$")]


class DashboardArgs(Args):
    dashboard: str = DASHBOARD
    screenshots_dir: str | None = None
    desktop_size: Size = "1280x800"
    mobile_size: Size = "390x844"
    settle_ms: int = Field(800, ge=0, le=60_000)
    allow_remote: bool = False


def _with_design_language(project: Project) -> Iterator[Target]:
    """A project that delivers only to QGIS has no page to open."""
    delivery, page = project.document.delivery, dashboard_of(project)
    if project.document.presentation.design_language and (page or not delivery):
        shown = {} if page in (None, DASHBOARD) else {"dashboard": page}
        yield Target(
            {**shown, "allow_remote": False}, ("presentation", "design_language"), shown=shown
        )


_FAULTS = {
    name: Code(name, F, meaning)
    for name, meaning in {
        "browser_page_error": "A script throws an error.",
        "browser_console_error": "The page logs an error.",
        "map_absent": "No map is visible.",
        "blank_map": "The map shows nothing.",
        "legend_absent": "The declared legend is not shown.",
        "provenance_absent": "The declared provenance panel is not shown.",
        "warning_not_visible": "A declared warning is not shown.",
        "basemap_absent": "The basemap is never requested, or not credited.",
        "layer_toggles_absent": "No layer group has a switch.",
        "layer_group_not_rendered": "A group's switch is absent, or changes nothing.",
        "scenario_layer_indistinguishable": "A scenario's switch is absent, or changes nothing.",
        "canonical_reset_failed": "The reset is absent, or does not restore the start.",
    }.items()
}
WITHHELD = Code("remote_content_withheld", N, "It may need remote content that was not allowed.")


@check(
    "visual.dashboard_loads_in_browser",
    FAMILY,
    applies=_with_design_language,
    planned="`presentation.design_language` is declared",
    codes=[*_FAULTS.values(), WITHHELD],
    errors={
        browser.PlaywrightUnavailable: Code(
            "playwright_unavailable", N, "Playwright is not installed."
        ),
        browser.BrowserUnavailable: Code("browser_unavailable", N, "Chromium does not start."),
        browser.BrowserError: Code(
            "browser_error", N, "The browser could not finish with the page."
        ),
    },
    tool="Playwright and Chromium",
)
def dashboard_loads_in_browser(project: Project, args: DashboardArgs) -> Outcome:
    """In Chromium the page has no errors, shows what the manifest declares, and its switches work.

    Limits: no server is contacted without `--allow-remote`, and the basemap gets blank tiles. If
    the page was refused a script or data, it is not judged.
    """
    progress.tell(f"opening {args.dashboard} in Chromium")
    with ThreadPoolExecutor(1) as thread:  # Playwright cannot start inside a caller's event loop
        visit, faults = thread.submit(_read, project, args).result()
    withheld, where = sorted(visit.withheld), [Place(args.dashboard)]
    faults.sort(key=lambda fault: list(_FAULTS).index(fault[0]))
    texts, codes = [text for _, text in faults], [code for code, _ in faults]
    message = listing(texts, separator="; ") or "it shows what is declared"
    if _proves_nothing(visit, codes):
        message = f"without {listing(withheld) or 'its basemap style'}: {message}"
        code, fix = WITHHELD, "add --allow-remote, or keep those files in the project"
    elif codes:
        code, fix = _FAULTS[codes[0]], "open the page, and mend it"
    else:
        lacking = f", without {listing(withheld)}" if withheld else ""
        return passed(f"{args.dashboard} loads and shows what is declared{lacking}")
    return code.found(message, fix=fix, where=where, problems=texts, problem_codes=codes)


def _proves_nothing(visit: browser.Visit, codes: list[str]) -> bool:
    """Missing fonts, pictures and styles can change how a page looks, but not break its scripts."""
    if set(visit.withheld.values()) - {"font", "image", "stylesheet"}:
        return True
    if visit.withheld and codes:
        return codes[0] != "browser_page_error"
    return visit.style_replaced and codes == ["basemap_absent"]


def _read(project: Project, args: DashboardArgs) -> tuple[browser.Visit, list[Fault]]:
    desktop, mobile = (_size(text) for text in (args.desktop_size, args.mobile_size))
    shown = project.document.presentation
    switches = len(shown.map.layer_groups) + len(shown.controls.scenarios)
    seconds = TIMEOUT_S + (switches + 2) * (TIMEOUT_S / 10 + args.settle_ms / 250)
    with browser.visiting(
        project, args.dashboard, desktop, seconds, allow_remote=args.allow_remote
    ) as visit:
        reader = Reader(visit, project.document, args.settle_ms)
        faults = list(reader.faults(mobile))
    for device, picture in reader.screenshots.items() if args.screenshots_dir else ():
        write_picture(
            project, str(Path(str(args.screenshots_dir), f"project-{device}.png")), picture
        )
    faults += [("browser_page_error", f"a script throws: {text}") for text in visit.page_errors]
    logged = (
        text for text in visit.console_errors if not (visit.withheld and "ERR_FAILED" in text)
    )
    faults += [("browser_console_error", f"the page logs: {text}") for text in logged]
    return visit, list(dict.fromkeys(faults))


def _size(text: str) -> tuple[int, int]:
    width, height = map(int, re.split("[xX]", text))
    return width, height
