"""Use a dashboard as a reader would: look for its parts, work its switches, and reset it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from html import unescape
from typing import Any

from oms_checks.manifest.document import Document
from oms_checks.views import pictures
from oms_checks.views.browser import Fault, Visit

_MAPS = (
    "[data-testid=map]",
    "#map",
    ".maplibregl-map",
    ".mapboxgl-map",
    ".leaflet-container",
    ".ol-viewport",
    ".map",
    "canvas",
)
_SWITCH = ":is(input[type=checkbox], input[type=radio], [role=switch], [role=checkbox], button)"
_STATE = """() =>
    [...document.querySelectorAll('input, select, [aria-checked], [aria-pressed]')].map(
    e => [e.checked, e.value, e.getAttribute('aria-checked'), e.getAttribute('aria-pressed')])"""
# Controls and panels that lie over the map would count as its content.
_OVERLAYS = (
    ".leaflet-control-container, .maplibregl-control-container, .mapboxgl-control-container, "
    ".ol-control, label, input, button, [class*=legend i], [id*=legend i]"
)
_BARE = f":is({_OVERLAYS}), :is({_OVERLAYS}) * {{ visibility: hidden !important }}"
_CODES = {"layer-group": "layer_group_not_rendered", "scenario": "scenario_layer_indistinguishable"}
_SCREENSHOTS_UNTIL_STILL = 8
_FRAME = 12  # pixels that a border or a round corner may take


def _named(word: str) -> str:
    return ", ".join(f"[{name}*={word} i]" for name in ("data-testid", "id", "class", "aria-label"))


def _panel(word: str) -> str:
    """An element of that name with something in it, or a heading that says it."""
    filled = ":is(:text-matches('.'), :has(:text-matches('.'), img, svg, canvas))"
    return f":is({_named(word)}){filled}, :is(h1, h2, h3, h4, summary, legend):has-text('{word}')"


def css_text(text: str) -> str:
    return '"' + "".join(f"\\{ord(letter):x} " for letter in text) + '"'


def _words(text: str) -> str:
    return " ".join(unescape(re.sub("<[^>]*>", " ", text)).split()).casefold()


def _parties(attribution: str) -> list[str]:
    """A map library lists those that it credits in an order, and with marks, of its own."""
    return re.split("[,;|·©]", _words(attribution))


@dataclass
class Reader:
    visit: Visit
    document: Document
    settle_ms: int
    screenshots: dict[str, bytes] = field(default_factory=dict)

    @property
    def page(self) -> Any:
        return self.visit.page

    @property
    def needs_map(self) -> bool:
        return True

    def faults(self, mobile: tuple[int, int]) -> Iterator[Fault]:
        self.page.wait_for_timeout(self.settle_ms)
        self.screenshots["desktop"] = self.page.screenshot()
        area = self.find_map() if self.needs_map else None
        if self.needs_map and not area:
            yield "map_absent", "the page shows no map"
            return
        if area and self._is_blank(area):
            yield "blank_map", "the map is blank"
        yield from self.switches(area)
        yield from self._panels()
        self.visit.resize(mobile)
        self.page.wait_for_timeout(self.settle_ms)
        self.screenshots["mobile"] = self.page.screenshot()
        if self.needs_map:
            yield from self.on_a_phone()

    def on_a_phone(self) -> Iterator[Fault]:
        if not (area := self.find_map()):
            yield "map_absent", "on a phone the page shows no map"
        elif self._is_blank(area):
            yield "blank_map", "on a phone the map is blank"

    def _is_blank(self, area: Any) -> bool:
        return pictures.ink(self.picture(area), _FRAME) < pictures.LEAST_INK

    def visible(self, selector: str) -> Any:
        found = self.page.locator(selector).filter(visible=True)
        return found.first if found.count() else None

    def find_map(self) -> Any:
        return next(filter(None, map(self.visible, _MAPS)), None)

    def picture(self, area: Any) -> bytes:
        """The map once it has stopped moving."""
        shot = b""
        for _ in range(_SCREENSHOTS_UNTIL_STILL):
            if shot == (shot := area.screenshot(style=_BARE, animations="disabled")):
                break
        return shot

    def _panels(self) -> Iterator[Fault]:
        """A reader can open a folded section or a tab, so we do too."""
        presentation, basemap = self.document.presentation, self.document.presentation.map.basemap
        legend = presentation.extra("legend")
        wanted = {
            "legend": isinstance(legend, dict) and legend.get("visible"),
            "provenance": presentation.provenance_ui,
        }
        self.page.evaluate("document.querySelectorAll('details').forEach(e => e.open = true)")
        text, seen = "", set()
        for tab in [None, *self.page.get_by_role("tab").all()]:
            if tab:
                tab.dispatch_event("click")
            text += _words(self.page.locator("html").inner_text()) + " "
            seen |= {name for name in wanted if self.visible(_panel(name))}
        for name in (name for name in wanted if wanted[name] and name not in seen):
            yield f"{name}_absent", f"the page shows no {name} panel"
        for warning in self.document.warnings:
            signs = (_words(sign) for sign in (warning.id, warning.statement) if sign)
            if not any(re.search(rf"(?<!\w){re.escape(sign)}(?!\w)", text) for sign in signs):
                yield "warning_not_visible", f"the page does not show warning {warning.id}"
        if basemap and basemap.default_visible is not False:
            if not self.visit.basemap_requests:
                yield "basemap_absent", f"the page never asks for the basemap {basemap.id}"
            elif any(party.strip() not in text for party in _parties(basemap.attribution or "")):
                yield "basemap_absent", "the page does not show the basemap's attribution"

    def switches(self, area: Any) -> Iterator[Fault]:
        presentation = self.document.presentation
        groups = [("layer-group", g.id, g.title) for g in presentation.map.layer_groups]
        scenarios = [("scenario", s.id, s.extra("label")) for s in presentation.controls.scenarios]
        switches = {item: self._switch(*item) for item in (*groups, *scenarios)}
        if groups and not any(switches[group] for group in groups):
            yield "layer_toggles_absent", "the page has no switch for any layer group"
        state = self.page.evaluate(_STATE)
        for (kind, name, _), switch in switches.items():
            code = _CODES[kind]
            if not switch:
                yield code, f"the page has no switch for {name}"
                continue
            before = self.picture(area)
            if pictures.are_alike(before, self._after(switch, area)):
                yield code, f"the switch for {name} does not change the map"
            self._after(switch, area)
        if presentation.controls.extra("canonical_reset"):
            yield from self._reset(area, list(filter(None, switches.values())), state)

    def _switch(self, kind: str, name: str | None, title: object) -> Any:
        own = f"[data-{kind}={css_text(name or '')}]"
        texts = [re.sub(r"\W+", r"\\W+", str(text).strip()) for text in (title, name) if text]
        forms = (rf"^\W*{text}{end}" for end in (r"\W*$", r"\W*\d") for text in texts)  # or a count
        labels = (self.page.get_by_label(re.compile(form, re.IGNORECASE)) for form in forms)
        labelled = (found.and_(self.page.locator(_SWITCH)) for found in labels)
        candidates = [*map(self.page.locator, (f"{_SWITCH}{own}", f"{own} {_SWITCH}")), *labelled]
        return next((found.first for found in candidates if found.count()), None)

    def _after(self, control: Any, area: Any) -> bytes:
        control.evaluate("element => element.click()")  # a styled switch hides its real input
        self.page.wait_for_timeout(self.settle_ms)
        return self.picture(area)

    def _reset(self, area: Any, switches: list[Any], state: Any) -> Iterator[Fault]:
        pressable = ":is(button, a, input, [role=button])"
        buttons = self.page.locator(
            f"{pressable}:is({_named('reset')}, [type=reset]), button:has-text('reset')"
        )
        named_canonical = self.page.locator(f"{_named('canonical')}, :has-text('canonical')")
        canonical = buttons.and_(named_canonical)
        if not buttons.count():
            yield "canonical_reset_failed", "the page has no reset button"
            return
        resets = (canonical if canonical.count() else buttons).all()
        *_, start = (self._after(button, area) for button in resets)  # it may also move the view
        for switch in switches:
            switch.evaluate("element => element.click()")
        *_, end = (self._after(button, area) for button in resets)
        if self.page.evaluate(_STATE) != state or not pictures.are_alike(start, end):
            yield "canonical_reset_failed", "the reset does not restore the controls and the map"
