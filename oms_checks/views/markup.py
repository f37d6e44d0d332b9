"""A page's elements, and which of them its markup hides. No script or style sheet is read."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from html.parser import HTMLParser

from oms_checks.core.encodings import decode_text
from oms_checks.core.errors import OmsError
from oms_checks.core.files import read_limited
from oms_checks.core.findings import Place
from oms_checks.project.folder import Project

_VOID = "area base br col embed hr img input link meta source track wbr"
_NEVER_SHOWN = ("script", "style", "template", "noscript", "title")
_HIDING = {"display": ("none",), "visibility": ("hidden", "collapse")}


class VisibilityUnknown(OmsError):
    fix = "see visual.credits_visible_in_browser, or give the element a plainer style"


@dataclass(eq=False)
class Element:
    tag: str
    attributes: dict[str, str]
    parent: "Element | None" = None
    content: "list[Element | str]" = field(default_factory=list)

    def get(self, name: str) -> str:
        return self.attributes.get(name, "")

    def and_ancestors(self) -> Iterator["Element"]:
        element: Element | None = self
        while element:
            yield element
            element = element.parent


class Markup(HTMLParser):
    def __init__(self, project: Project, name: str) -> None:
        super().__init__()
        self.name = name
        self.elements: list[Element] = []
        self.links: list[str] = []  # each `href`
        self.texts: list[str] = []  # every element's content and every attribute's value
        self._current = Element("", {})
        self._open: Counter[str] = Counter()
        self._can_be_opened: dict[Element, bool] = {}
        self.feed(decode_text(read_limited(project.file(name))))
        self.close()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        element = Element(tag, {name: value or "" for name, value in attrs[::-1]}, self._current)
        self.elements.append(element)
        self.links += [value for name, value in attrs if name == "href" and value]
        self.texts += [value for _, value in attrs if value]
        self._current.content.append(element)
        if tag not in _VOID.split():
            self._current = element
            self._open[tag] += 1

    def handle_endtag(self, tag: str) -> None:
        if not self._open[tag]:
            return
        for element in self._current.and_ancestors():
            self._open[element.tag] -= 1
            self._current = element.parent or element
            if element.tag == tag:
                return

    def handle_data(self, data: str) -> None:
        self._current.content.append(data)
        self.texts.append(data)

    def parse_marked_section(self, i: int, report: int = 1) -> int:
        """A browser takes `<![…>` for a comment, where Python raises unless it knows the word."""
        return self.parse_bogus_comment(i)

    def shown_within(self, top: Element) -> list[Element | str]:
        """The element and all inside it that a reader can get to, in the order of the page."""
        if any(self._hides(element) for element in top.and_ancestors()):
            return []
        shown: list[Element | str] = []
        waiting: list[Element | str] = [top]
        while waiting:
            item = waiting.pop()
            if isinstance(item, str):
                shown.append(item)
            elif not self._hides(item):
                shown.append(item)
                waiting += item.content[::-1]
        return shown

    def shown_text(self, element: Element) -> str:
        return "".join(item for item in self.shown_within(element) if isinstance(item, str))

    def _hides(self, element: Element) -> bool:
        if element.tag in _NEVER_SHOWN or "inert" in element.attributes:
            return True
        is_marked = "hidden" in element.attributes or element.get("aria-hidden") == "true"
        if not (is_marked or self._style_hides(element)):
            return False
        if element.get("role") == "tabpanel" and element not in self._can_be_opened:
            self._can_be_opened[element] = False  # so a tab inside its own panel is hidden
            self._can_be_opened[element] = self._has_working_tab(element)
        return not self._can_be_opened.get(element)

    def _has_working_tab(self, panel: Element) -> bool:
        """A panel that is hidden while its tab is selected has no way to be opened."""
        tabs = (item for item in self.elements if item.get("role") == "tab")
        tab = next((x for x in tabs if panel.get("id") in x.get("aria-controls").split()), None)
        if not tab or tab.get("aria-selected") == "true" or tab.get("type") == "hidden":
            return False
        around = list(tab.and_ancestors())
        if any("disabled" in x.attributes or x.get("aria-disabled") == "true" for x in around):
            return False
        return any(_label(item).strip() for item in self.shown_within(tab))

    def _style_hides(self, element: Element) -> bool:
        style = re.sub(r"!\s*important", "", element.get("style").lower())
        rules = [
            (name.strip(), value.strip())
            for name, _, value in (rule.partition(":") for rule in style.split(";"))
            if re.search("display|visibility|opacity", name)
        ]
        is_plain = all(re.fullmatch(r"[a-z][a-z -]*|\d*\.?\d+%?", value) for _, value in rules)
        if not is_plain or len(dict(rules)) < len(rules) or re.search(r"/\*|\\", style):
            message = f"only a browser can tell what a <{element.tag}> style in {self.name} hides"
            raise VisibilityUnknown(message, place=Place(self.name))
        return any(
            value in _HIDING.get(name, ()) or (name == "opacity" and not value.strip("0.%"))
            for name, value in rules
        )


def _label(item: Element | str) -> str:
    if isinstance(item, str):
        return item
    return item.get("aria-label") + item.get("aria-labelledby") + item.get("alt")
