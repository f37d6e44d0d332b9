"""In a real browser, a delivered page loads and shows its provenance, warnings and credits."""

from collections.abc import Iterator
from typing import Any

from oms_checks.checks.registry import Args, Target, check
from oms_checks.checks.shared import offline
from oms_checks.checks.views import credits as credit_checks
from oms_checks.checks.views import delivery
from oms_checks.checks.views.browsing import (
    ALLOW_REMOTE,
    BROWSER_ERRORS,
    TOOL,
    WITHHELD,
    Size,
    in_browser,
    pixels,
)
from oms_checks.core.errors import FileMissing
from oms_checks.core.findings import Code, Outcome, Place, Problem, passed
from oms_checks.core.paths import normalise
from oms_checks.core.text import listing
from oms_checks.manifest.sections import SectionInvalid
from oms_checks.project.folder import Project
from oms_checks.views import browser, credits
from oms_checks.views.declared import WEB_KINDS, path_of
from oms_checks.views.pages import DASHBOARD
from oms_checks.views.reaching import describe_element, reach

TIMEOUT_S, _DESKTOP = 60, (1280, 800)
_PROVENANCE = "data-openmapstack-provenance"

UNHEALTHY = Code.failure(
    "delivery_view_unhealthy", "The page has errors, or hides what it must show."
)
NOT_VISIBLE = Code.failure("credits_not_visible", "A reader cannot see the right credits.")


def _verdict(visit: browser.Visit, name: str, faults: list[str], code: Code, fine: str) -> Outcome:
    """A missing font, picture or style can hide things, but it cannot make a script throw."""
    problems = [Problem(f"{name}: {fault}", Place(name)) for fault in dict.fromkeys(faults)]
    is_proven = code is UNHEALTHY and visit.page_errors
    if visit.lacks_scripts_or_data or (visit.withheld and faults and not is_proven):
        message = (
            f"without {listing(sorted(visit.withheld))}: {listing(faults, separator='; ') or fine}"
        )
        return WITHHELD.found(message, fix=ALLOW_REMOTE, where=[Place(name)])
    return code.listing(problems, fix="open the page, and mend it") if faults else passed(fine)


class WebViewArgs(delivery.TargetArgs):
    allow_remote: bool = False


def _each_web_target(project: Project) -> Iterator[Target]:
    return map(offline, delivery.each_target("web_view_loads", *WEB_KINDS)(project))


@check(
    "delivery.web_view_loads",
    applies=_each_web_target,
    planned="each dashboard or Observable target",
    codes=[delivery.UNKNOWN, UNHEALTHY, WITHHELD],
    reads=["sources", "warnings"],
    errors={FileMissing: delivery.MISSING, **BROWSER_ERRORS},
    tool=TOOL,
)
def web_view_loads(project: Project, args: WebViewArgs) -> Outcome:
    """In Chromium the view has no errors, and shows each warning and each source's provider.

    The providers must be named in a single element with `data-openmapstack-provenance`, which may
    be behind a tab. The warnings must show when the page opens.

    Limits: no server is contacted without `--allow-remote`. A hosted view is judged by its local
    copy.
    """
    web = {target.id: target for target in delivery.targets(project) if target.kind in WEB_KINDS}
    if not (target := web.get(args.target_id)):
        message = f"there is no dashboard or Observable target {args.target_id!r}"
        return delivery.UNKNOWN.found(message, fix="declare it")
    if not (name := path_of(project, target.output)):
        message = f"the view of target {target.id} is not an output with a path"
        return delivery.MISSING.found(message, fix="declare and build it")

    def read() -> Outcome:
        with browser.visiting(
            project, name, _DESKTOP, TIMEOUT_S, allow_remote=args.allow_remote
        ) as visit:
            visit.wait_until_idle()
            absent = list(_absent_content(project, visit.page))
        faults = [*(text for _, text in visit.faults), *absent]
        fine = f"{name} loads, and shows its provenance and warnings"
        return _verdict(visit, name, faults, UNHEALTHY, fine)

    return in_browser(name, read)


def _has(text: str, wanted: str | None) -> bool:
    """A style may change the case of letters, and where lines break."""
    return " ".join((wanted or "").split()).casefold() in " ".join(text.split()).casefold()


def _absent_content(project: Project, page: Any) -> Iterator[str]:
    text = page.evaluate("document.body?.checkVisibility() ? document.body.innerText : ''")
    if not text.strip():
        yield "the page shows no text"
    for warning in project.document.warnings:
        if not _has(text, warning.statement):
            yield f"the statement of warning {warning.id} is not shown"
    selector = f"[{_PROVENANCE}]"
    if page.locator(selector).count() != 1 or not (panel := reach(page, selector)):
        yield f"it should have one element with {_PROVENANCE}, which a reader can get to"
        return
    provenance = panel.inner_text()
    for key, source in project.document.sources.items():
        if not _has(provenance, source.provider):
            yield f"its provenance does not name {source.provider}, the provider of {key}"


class CreditsArgs(Args):
    dashboard: str = DASHBOARD
    desktop_size: Size = "1280x900"
    mobile_size: Size = "390x844"
    allow_remote: bool = False


def _each_credited_page(project: Project) -> Iterator[Target]:
    if credits.are_declared(project):
        for name in credits.credited_views(project):
            if not name.lower().endswith(credits.QGIS_SUFFIXES):
                yield offline(Target({"dashboard": name}, ("project",)))


@check(
    "visual.credits_visible_in_browser",
    applies=_each_credited_page,
    planned="each page, if credits are declared",
    codes=[credit_checks.UNDECLARED, NOT_VISIBLE, WITHHELD],
    errors={SectionInvalid: credit_checks.INVALID, **BROWSER_ERRORS},
    tool=TOOL,
)
def credits_visible_in_browser(project: Project, args: CreditsArgs) -> Outcome:
    """On a desktop and on a phone, a reader can open the page's credits and see each of them.

    Limits: text that is covered, or has the colour of its background, counts as seen.
    """
    if (declaration := credit_checks.declaration_valid(project, Args())).code:
        return declaration
    name, declared = normalise(args.dashboard), credits.declared_credits(project)

    def read() -> Outcome:
        with browser.visiting(
            project, name, pixels(args.desktop_size), TIMEOUT_S, allow_remote=args.allow_remote
        ) as visit:
            faults = list(_unseen_credits(visit, declared))
            if not faults:
                visit.resize(pixels(args.mobile_size))
                visit.page.reload()
                faults = [f"on a phone, {fault}" for fault in _unseen_credits(visit, declared)]
        fine = f"{name} shows its credits on a desktop and on a phone"
        return _verdict(visit, name, faults, NOT_VISIBLE, fine)

    return in_browser(name, read)


def _unseen_credits(visit: browser.Visit, declared: credits.Credits) -> Iterator[str]:
    visit.wait_until_idle()
    selector = f"[{credits.BLOCK}]"
    if visit.page.locator(selector).count() != 1 or not (block := reach(visit.page, selector)):
        yield f"it should have one element with {credits.BLOCK}, which a reader can get to"
        return
    elements = block.query_selector_all(f"[{credits.FIELD}]")
    fields = [credits.ShownField(**describe_element(item)) for item in elements]
    yield from credits.block_faults(declared, describe_element(block)["text"], fields)
