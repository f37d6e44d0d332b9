"""A picture shows something, and the dashboard works in a real browser."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import Field

from oms_checks.checks.registry import Args, Target, check
from oms_checks.checks.shared import UNAVAILABLE, PathArgs, offline, write_picture
from oms_checks.checks.views import pages as page_checks
from oms_checks.checks.views.browsing import (
    ALLOW_REMOTE,
    BROWSER_ERRORS,
    TOOL,
    WITHHELD,
    Size,
    in_browser,
    pixels,
)
from oms_checks.checks.views.delivery import targets
from oms_checks.checks.views.qgis_runtime import BLANK
from oms_checks.core.errors import FileMissing
from oms_checks.core.files import read_limited
from oms_checks.core.findings import Code, Outcome, Place, most_urgent, passed
from oms_checks.core.text import listing
from oms_checks.manifest.sections import DESIGN_LANGUAGE, OtherVersion, refuse_other_version
from oms_checks.project.folder import Project
from oms_checks.views import browser, pictures
from oms_checks.views.browser import Fault
from oms_checks.views.dashboard import Reader
from oms_checks.views.declared import Page, declared_pages, page_at, path_of
from oms_checks.views.pages import DASHBOARD, dashboard_of
from oms_checks.views.protocol import ProtocolReader

TIMEOUT_S = 60  # and more for each switch
_LANGUAGE = ("presentation", "design_language")


@check(
    "visual.render_substantive",
    applies=None,
    codes=[BLANK],
    errors={
        FileMissing: Code.failure("snapshot_missing", "The picture does not exist."),
        pictures.NotAPicture: Code.failure("snapshot_undecodable", "The file is not a sound PNG."),
    },
    manifest=False,
)
def render_substantive(project: Project, args: PathArgs) -> Outcome:
    """A PNG is not blank: at least 0.02% of its pixels differ from its commonest colour."""
    share = pictures.ink(read_limited(project.file(args.path)))
    said = f"{share:.3%} of {args.path} is off its commonest colour"
    if share < pictures.LEAST_INK:
        return BLANK.found(said, fix="draw it again with its layers", where=args.where, ink=share)
    return passed(said, ink=share)


class DashboardArgs(Args):
    dashboard: str = DASHBOARD
    screenshots_dir: str | None = None
    desktop_size: Size = "1280x800"
    mobile_size: Size = "390x844"
    settle_ms: int = Field(800, ge=0, le=60_000)
    allow_remote: bool = False


def _each_dashboard(project: Project) -> Iterator[Target]:
    """A project that delivers only to QGIS has no page to open."""
    presentation = project.document.presentation
    if not presentation.design_language:
        maps = targets(project) if presentation.primary_view == "map" else []
        for index, target in enumerate(maps):
            if target.kind == "dashboard" and (path := path_of(project, target.output)):
                name = f"delivery.{target.id}.dashboard_loads_in_browser"
                yield offline(
                    Target({"dashboard": path}, ("delivery", "targets", index), name=name)
                )
    elif page_checks.has_views(project) or declared_pages(project):
        yield offline(Target(key=_LANGUAGE))
    elif not project.document.delivery:
        page = dashboard_of(project)
        yield offline(Target({"dashboard": page} if page and page != DASHBOARD else {}, _LANGUAGE))


_FAULTS = {
    name: Code.failure(name, meaning)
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
        "not_canonical_at_open": "The page does not open in the state of the run.",
        "control_absent": "A declared control is not on the page.",
        "control_inoperable": "A control cannot be moved to another state.",
        "control_no_effect": "A control changes nothing.",
        "exploratory_label_missing": "The page does not say that it has left the state of the run.",
        "page_jumped": "Using a control scrolls the whole page.",
        "mobile_map_cramped": "On a phone the map has less than half of the width.",
        "canonical_reset_failed": "The reset is absent, or does not restore the start.",
    }.items()
}


@check(
    "visual.dashboard_loads_in_browser",
    applies=_each_dashboard,
    planned="a design language is declared, or a map is delivered as a dashboard",
    codes=[*_FAULTS.values(), page_checks.UNRESOLVED, page_checks.INVALID, WITHHELD],
    errors={**BROWSER_ERRORS, OtherVersion: UNAVAILABLE},
    tool=TOOL,
)
def dashboard_loads_in_browser(project: Project, args: DashboardArgs) -> Outcome:
    """In Chromium the page has no errors, shows what the manifest declares, and its switches work.

    With a design language, every declared page is opened unless `dashboard` names one, and we
    operate each of its controls through the language's attributes.

    Limits: no server is contacted without `--allow-remote`, and the basemap gets blank tiles. If
    the page was refused a script or data, it is not judged.
    """
    pages = [page_at(project, args.dashboard)]
    if project.document.presentation.design_language and "dashboard" not in args.model_fields_set:
        if (declaration := page_checks.declaration_valid(project, Args())).code:
            return declaration
        pages = declared_pages(project) or pages
    labels = ["project", *(f"project-{number}" for number in range(2, len(pages) + 1))]
    outcomes = [
        _judge(project, page, args, label) for page, label in zip(pages, labels, strict=True)
    ]
    found = most_urgent(outcomes)
    return found if found.code else passed("; ".join(outcome.message for outcome in outcomes))


def _judge(project: Project, page: Page, args: DashboardArgs, label: str) -> Outcome:
    language = page.manifest.document.presentation.design_language
    refuse_other_version(language, DESIGN_LANGUAGE, project.manifest.place(*_LANGUAGE))
    visit, faults = in_browser(page.path, lambda: _read(project, page, args, label))
    withheld, where = sorted(visit.withheld), [Place(page.path)]
    faults.sort(key=lambda fault: list(_FAULTS).index(fault[0]))
    texts, codes = [text for _, text in faults], [code for code, _ in faults]
    message = listing(texts, separator="; ") or "it shows what is declared"
    if _proves_nothing(visit, codes):
        message = f"without {listing(withheld) or 'its basemap style'}: {message}"
        code, fix = WITHHELD, ALLOW_REMOTE
    elif codes:
        code, fix = _FAULTS[codes[0]], "open the page, and mend it"
    else:
        lacking = f", without {listing(withheld)}" if withheld else ""
        return passed(f"{page.path} loads and shows what is declared{lacking}")
    return code.found(message, fix=fix, where=where, problems=texts, problem_codes=codes)


def _proves_nothing(visit: browser.Visit, codes: list[str]) -> bool:
    """Missing fonts, pictures and styles can change how a page looks, but not break its scripts."""
    if visit.lacks_scripts_or_data:
        return True
    if visit.withheld and codes:
        return codes[0] != "browser_page_error"
    return visit.style_replaced and codes == ["basemap_absent"]


def _read(
    project: Project, page: Page, args: DashboardArgs, label: str
) -> tuple[browser.Visit, list[Fault]]:
    document = page.manifest.document
    shown, controls = document.presentation, document.presentation.controls
    declared = [*controls.scenarios, *controls.filters, *controls.variants, *controls.views]
    switches = len(shown.map.layer_groups) + len(declared)
    seconds = TIMEOUT_S + (switches + 2) * (TIMEOUT_S / 10 + args.settle_ms / 250)
    with browser.visiting(
        project, page.path, pixels(args.desktop_size), seconds, allow_remote=args.allow_remote
    ) as visit:
        reader = Reader(visit, document, args.settle_ms)
        if shown.design_language == DESIGN_LANGUAGE:
            reader = ProtocolReader(visit, document, args.settle_ms, archetype=page.archetype)
        faults = list(reader.faults(pixels(args.mobile_size)))
    if args.screenshots_dir:
        for device, picture in reader.screenshots.items():
            name = Path(args.screenshots_dir, f"{label}-{device}.png")
            write_picture(project, str(name), picture)
    return visit, list(dict.fromkeys([*faults, *visit.faults]))
