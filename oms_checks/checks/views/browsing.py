"""What the checks that open a page in Chromium have in common."""

import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, TypeVar

from pydantic import Field

from oms_checks.core import progress
from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Code
from oms_checks.views import browser

T = TypeVar("T")
TOOL = "Playwright and Chromium"
ALLOW_REMOTE = "add --allow-remote, or keep those files in the project"

WITHHELD = Code.untested(
    "remote_content_withheld", "It may need remote content that was not allowed."
)
BROWSER_ERRORS: dict[type[OmsError], Code] = {
    browser.PlaywrightUnavailable: Code.untested(
        "playwright_unavailable", "Playwright is not installed."
    ),
    browser.BrowserUnavailable: Code.untested("browser_unavailable", "Chromium does not start."),
    browser.BrowserError: Code.untested(
        "browser_error", "The browser could not finish with the page."
    ),
}

Size = Annotated[str, Field(pattern=r"^[1-9]\d{1,3}[xX][1-9]\d{1,3}$")]


def pixels(size: str) -> tuple[int, int]:
    width, height = map(int, re.split("[xX]", size))
    return width, height


def in_browser(page: str, read: Callable[[], T]) -> T:
    progress.tell(f"opening {page} in Chromium")
    with ThreadPoolExecutor(1) as thread:  # Playwright cannot start inside a caller's event loop
        return thread.submit(read).result()
