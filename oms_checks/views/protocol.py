"""Work a page through the hooks of its design language, whatever its widgets look like."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from oms_checks.core.text import listing
from oms_checks.manifest.presentation import FilterControl, ScenarioControl, VariantControl
from oms_checks.views import pictures
from oms_checks.views.browser import Fault
from oms_checks.views.dashboard import Reader, css_text
from oms_checks.views.reaching import reach

Control = FilterControl | ScenarioControl | VariantControl
_LABEL, _RESET = "[data-oms-exploratory]", "[data-oms-reset]"
_OWN_PARTS = f"{_LABEL}, {_RESET}, [data-oms-control]"
_WITHOUT_OWN_PARTS = f"""{_LABEL}, {_RESET} {{ display: none !important }}
    [data-oms-control], label:has([data-oms-control]) {{ opacity: 0 !important }}"""
_CHOSEN = """e => {
    if (e.type == 'checkbox') return [e.checked];
    if (e.matches('select')) return [...e.selectedOptions].map(option => option.value);
    if (e.type == 'range') {
        try { return [JSON.parse(e.dataset.omsValues)[e.value]]; } catch { return [e.value]; }
    }
    const pressed = '[data-oms-value]:is([aria-pressed=true], [aria-checked=true])';
    return [...e.querySelectorAll(pressed)].map(button => button.dataset.omsValue);
}"""
# Moves it to another state, and tells whether that scrolled a page which was at its top.
_OPERATE = """e => {
    if (e.matches(':disabled')) return false;
    const scrolled = () => scrollX + scrollY + document.body.scrollTop, start = scrolled();
    const set = value => {
        Object.getOwnPropertyDescriptor(Object.getPrototypeOf(e), 'value').set.call(e, value);
        for (const name of ['input', 'change']) e.dispatchEvent(new Event(name, {bubbles: true}));
    };
    if (e.matches('select')) {
        set([...e.options].find(option => !option.selected && !option.disabled)?.value ?? e.value);
    } else if (e.type == 'range') {
        set(+e.value == +(e.min || 0) ? e.max || 100 : e.min || 0);
    } else {
        const buttons = [...e.querySelectorAll('[data-oms-value]:not(:disabled)')];
        const isOff = button => !button.matches('[aria-pressed=true], [aria-checked=true]');
        const target = buttons.find(isOff) ?? buttons[0] ?? e;
        target.focus({preventScroll: target != e});
        target.click();
    }
    return !start && scrolled() > 0;
}"""
_CONTENT = """own => {
    const copy = document.body.cloneNode(true);
    copy.querySelectorAll(own + ', script').forEach(e => e.remove());
    return copy.textContent;
}"""


def _comparable(values: object) -> set[object]:
    """A page holds `2000` and `true` as text."""
    found: set[object] = set()
    for value in values if isinstance(values, list) else [values]:
        same: object = str(value).lower() if str(value) in ("True", "False") else str(value)
        with suppress(ValueError):
            same = float(str(value))
        found.add(same)
    return found


@dataclass
class ProtocolReader(Reader):
    archetype: str | None = None

    @property
    def needs_map(self) -> bool:
        return bool(self.document.presentation.map.model_fields_set)

    def on_a_phone(self) -> Iterator[Fault]:
        yield from super().on_a_phone()
        width = self.page.viewport_size["width"]
        if (area := self.find_map()) and area.bounding_box()["width"] < width / 2:
            yield "mobile_map_cramped", "on a phone the map has less than half of the width"

    def switches(self, area: Any) -> Iterator[Fault]:
        declared = self.document.presentation.controls
        named: list[Control] = [*declared.filters, *declared.scenarios]
        named += [*declared.variants, *declared.views]
        controls = []
        for control in named:
            if self._widget(control):
                controls.append(control)
            else:
                yield "control_absent", f"no element with data-oms-control={control.id} is in reach"
        exploratory = [item for item in controls if item.extra("effect") != "published"]
        start = {item.id: self._canonical(item) for item in controls}
        if moved := self._moved(controls, start, is_labelled=bool(exploratory)):
            yield "not_canonical_at_open", f"the page opens with {moved} off its canonical state"
            return
        yield from self._layer_groups(area)
        for control in exploratory:
            yield from self._try(control)
            if self._state() != "exploratory" or not self.visible(_LABEL):
                text = f"changing {control.id} does not mark and label the page as exploratory"
                yield "exploratory_label_missing", text
            if fault := self._reset_fault(controls, start):
                yield "canonical_reset_failed", f"after {control.id} is changed, {fault}"
                return
        if exploratory and len(controls) > 1:
            for widget in filter(None, map(self._widget, controls)):
                widget.evaluate(_OPERATE)
            self.page.wait_for_timeout(self.settle_ms)
            if fault := self._reset_fault(controls, start):
                yield "canonical_reset_failed", f"after all controls are changed, {fault}"
        for control in (item for item in controls if item not in exploratory):
            yield from self._try(control)

    def _widget(self, control: Control) -> Any:
        return reach(self.page, f"[data-oms-control={css_text(control.id or '')}]")

    def _chosen(self, control: Control) -> set[object]:
        widget = self._widget(control)
        return _comparable(widget.evaluate(_CHOSEN) if widget else [])

    def _canonical(self, control: Control) -> set[object]:
        """If the manifest does not say, it is the state in which the page opens."""
        declared = control.model_dump().get("canonical")
        return self._chosen(control) if declared is None else _comparable(declared)

    def _state(self) -> Any:
        return self.page.locator("html").get_attribute("data-oms-state")

    def _moved(self, controls: list[Control], start: dict[Any, Any], *, is_labelled: bool) -> str:
        """All that is not in its canonical state."""
        moved = [str(item.id) for item in controls if self._chosen(item) != start[item.id]]
        if is_labelled and (self._state() != "canonical" or self.visible(_LABEL)):
            moved.append("its data-oms-state or exploratory label")
        return listing(moved)

    def _operate(self, widget: Any, name: str | None) -> Iterator[Fault]:
        if widget.evaluate(_OPERATE) and self.archetype != "report":
            yield "page_jumped", f"using the control of {name} scrolls the whole page"
        self.page.wait_for_timeout(self.settle_ms)

    def _layer_groups(self, area: Any) -> Iterator[Fault]:
        for name in (group.id for group in self.document.presentation.map.layer_groups):
            selector = f"[data-oms-layer-group={css_text(name or '')}]"
            before = self.picture(area)
            if not (switch := reach(self.page, selector)):
                text = f"no element with data-oms-layer-group={name} is in reach"
                yield "layer_group_not_rendered", text
                continue
            yield from self._operate(switch, name)
            if pictures.are_alike(before, self.picture(area)):
                yield "layer_group_not_rendered", f"the switch for {name} does not change the map"
            if switch := reach(self.page, selector):
                yield from self._operate(switch, name)

    def _content(self) -> tuple[str, bytes]:
        """The page's text and looks, apart from its controls and its exploratory label."""
        picture = self.page.screenshot(
            full_page=True, style=_WITHOUT_OWN_PARTS, animations="disabled"
        )
        return self.page.evaluate(_CONTENT, _OWN_PARTS), picture

    def _try(self, control: Control) -> Iterator[Fault]:
        chosen = self._chosen(control)
        text, picture = self._content()
        if widget := self._widget(control):
            yield from self._operate(widget, control.id)
        text_after, picture_after = self._content()
        if self._chosen(control) == chosen:
            yield "control_inoperable", f"the control {control.id} cannot be moved to another state"
        elif text == text_after and pictures.are_alike(picture, picture_after):
            yield "control_no_effect", f"the control {control.id} changes nothing on the page"

    def _reset_fault(self, controls: list[Control], start: dict[Any, Any]) -> str | None:
        if not (button := reach(self.page, _RESET)):
            return "no element with data-oms-reset is in reach"
        button.evaluate("element => element.click()")
        self.page.wait_for_timeout(self.settle_ms)
        moved = self._moved(controls, start, is_labelled=True)
        return f"the reset does not restore {moved}" if moved else None
