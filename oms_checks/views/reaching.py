"""Get to an element of an open page as a reader would, and read what shows of it."""

from typing import Any

_SHOWS = """const shows = element => {
    while (getComputedStyle(element).display == 'contents') element = element.parentElement;
    return element.checkVisibility({opacityProperty: true, visibilityProperty: true});
};"""
_REVEAL = (
    "async element => {"
    + _SHOWS
    + """
    const around = [];
    for (let item = element; item; item = item.parentElement) around.unshift(item);
    for (const item of around) {
        if (item.matches('details')) item.open = true;
        if (!item.matches('[role=tabpanel][id]') || shows(item)) continue;
        const selector = `[role=tab][aria-controls~="${CSS.escape(item.id)}"]`;
        const usable = tab => shows(tab) && !tab.closest('[aria-disabled=true], [inert]');
        [...document.querySelectorAll(selector)].find(usable)?.click();
        await new Promise(done => setTimeout(done, 50));
    }
    for (const animation of document.getAnimations()) {
        if (isFinite(animation.effect?.getComputedTiming().endTime)) animation.finish();
    }
    // A styled switch hides its real input, and shows a label.
    const handle = [...(element.labels ?? []), element].find(shows);
    handle?.scrollIntoView({block: 'nearest', behavior: 'instant'});
    return Boolean(handle);
}"""
)
_SHOWN = (
    "element => {"
    + _SHOWS
    + """
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT), range = new Range();
    let text = '';
    while (walker.nextNode()) {
        const node = walker.currentNode;
        range.selectNode(node);
        const box = range.getBoundingClientRect();
        const hasRoom = box.width && box.height && box.right + scrollX > 0;
        if (!node.data.trim() || (hasRoom && shows(node.parentElement))) text += node.data;
    }
    const attributes = Object.fromEntries([...element.attributes].map(a => [a.name, a.value]));
    return {tag: element.localName, attributes, text};
}"""
)


def reach(page: Any, selector: str) -> Any:
    """The first such element that shows once its tabs and folded sections are open, or None."""
    found = page.locator(selector)
    candidates = [*found.filter(visible=True).all(), *found.all()]
    element = next((item for item in candidates if item.evaluate(_REVEAL)), None)
    return element and element.element_handle()


def describe_element(element: Any) -> dict[str, Any]:
    """Its `tag`, its `attributes`, and the `text` that is neither hidden nor transparent."""
    return dict(element.evaluate(_SHOWN))
