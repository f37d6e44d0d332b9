"""Open a project's page in Chromium, which can read only the project and, by default, no server."""

import io
import os
import posixpath
import re
import shutil
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit
from urllib.request import url2pathname

from oms_checks.core.errors import OmsError
from oms_checks.core.killing import kill_tree
from oms_checks.core.paths import normalise
from oms_checks.core.text import shorten
from oms_checks.manifest.presentation import Basemap
from oms_checks.project.folder import Project
from oms_checks.views.declared import delivered_paths, page_at

Fault = tuple[str, str]  # a code's name, and what was seen
TIMEOUT_MS, _IDLE_MS = 30_000, 5_000
# JavaScript modules do not load from `file:`. We answer for this address, and open no port.
_BUNDLE = "https://bundle.invalid/"
_PROGRAMS = ("chromium", "chromium-browser", "google-chrome")
_OFFLINE = [
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
]
_EMPTY_STYLE = '{"version": 8, "sources": {}, "layers": []}'


class PlaywrightUnavailable(OmsError):
    fix = "install it: pip install 'oms-verify[browser]'"


class BrowserUnavailable(OmsError):
    fix = "install it (`sudo apt install chromium`), or name its program in OMS_CHROMIUM"


class BrowserError(OmsError):
    fix = "open the page yourself to see whether it hangs"


@dataclass
class Visit:
    """A page, and what it has done so far."""

    project: Project
    allow_remote: bool
    basemap: Basemap | None
    bundle: str | None  # the folder that stands behind _BUNDLE
    page: Any = None
    page_errors: list[str] = field(default_factory=list)
    console_errors: list[str] = field(default_factory=list)
    withheld: dict[str, str] = field(default_factory=dict)  # the kind of each refused address
    basemap_requests: int = 0
    style_replaced: bool = False

    @property
    def faults(self) -> list[Fault]:
        """The page's errors, apart from those that only report a request that we refused."""
        logged = (x for x in self.console_errors if not (self.withheld and "ERR_FAILED" in x))
        return [
            *(("browser_page_error", f"a script throws: {text}") for text in self.page_errors),
            *(("browser_console_error", f"the page logs: {text}") for text in logged),
        ]

    @property
    def lacks_scripts_or_data(self) -> bool:
        return bool(set(self.withheld.values()) - {"font", "image", "stylesheet"})

    def resize(self, size: tuple[int, int]) -> None:
        self.page.set_viewport_size({"width": size[0], "height": size[1]})

    def wait_until_idle(self) -> None:
        """A page that never stops asking for things is read as it is after a while."""
        from playwright.sync_api import TimeoutError as NeverIdle

        with suppress(NeverIdle):
            self.page.wait_for_load_state("networkidle", timeout=_IDLE_MS)

    def answer(self, route: Any) -> None:
        url = route.request.url
        self.basemap_requests += (is_basemap := self._is_basemap(url))
        if self.bundle and url.startswith(_BUNDLE):
            self._serve(route, normalise(unquote(urlsplit(url).path)))
            return
        if url.startswith("file:"):
            path = Path(os.path.realpath(url2pathname(urlsplit(url).path)))
            allowed = path.is_relative_to(self.project.root)
        else:
            allowed = self.allow_remote
        if allowed:
            route.continue_()
        elif is_basemap:
            self._stand_in(route)
        else:
            self.withhold(url, route.request.resource_type)
            route.abort()

    def hear(self, message: Any) -> None:
        if message.type == "error":
            self.console_errors.append(self.said(message.text))

    def withhold(self, url: str, kind: str) -> None:
        self.withheld[self.said(url.partition("?")[0])] = kind

    def said(self, text: str) -> str:
        return shorten(text.replace(self.project.root.as_uri() + "/", ""), 200)

    def _serve(self, route: Any, path: str) -> None:
        if self.project.is_file(name := f"{self.bundle}/{path}"):
            route.fulfill(path=self.project.file(name))
        else:
            route.fulfill(status=404, body="")

    def _is_basemap(self, url: str) -> bool:
        if not self.basemap:
            return False
        for template in [*self.basemap.tiles, self.basemap.url or ""]:
            parts = re.split(r"\{[^}]*\}", template.partition("?")[0].removeprefix("./"))
            if any(parts) and re.search("[^/]*".join(map(re.escape, parts)), url):
                return True
        return False

    def _stand_in(self, route: Any) -> None:
        """A clear tile or an empty style, so that the page goes on to draw its own layers."""
        from PIL import Image

        basemap = self.basemap
        kind = basemap and (basemap.kind or ("raster" if basemap.tiles else ""))
        is_raster = kind and kind.startswith("raster")
        headers, tile = {"Access-Control-Allow-Origin": "*"}, io.BytesIO()
        if is_raster or route.request.resource_type == "image":
            Image.new("RGBA", (256, 256)).save(tile, "PNG")
            route.fulfill(body=tile.getvalue(), content_type="image/png", headers=headers)
        else:
            self.style_replaced = True
            route.fulfill(body=_EMPTY_STYLE, content_type="application/json", headers=headers)


@contextmanager
def visiting(
    project: Project, name: str, size: tuple[int, int], seconds: float, *, allow_remote: bool
) -> Iterator[Visit]:
    address, bundle = project.file(name).as_uri(), None
    if normalise(name) in delivered_paths(project, "observable"):
        folder, file = posixpath.split(normalise(name))
        address, bundle = _BUNDLE + quote(file), folder or "."
    try:
        from playwright.sync_api import Error, sync_playwright
    except ImportError:
        message = "Playwright, which drives the browser, is not installed"
        raise PlaywrightUnavailable(message) from None
    basemap = page_at(project, name).manifest.document.presentation.map.basemap
    visit = Visit(project, allow_remote, basemap, bundle)
    with sync_playwright() as driver:
        browser = _launch(driver, allow_remote)
        # A script that never returns would hold any call into the page for ever.
        about = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
        own = next(item["id"] for item in about if item["type"] == "browser")
        (watchdog := threading.Timer(seconds, kill_tree, [own])).start()
        try:
            viewport = {"width": size[0], "height": size[1]}
            context = browser.new_context(
                viewport=viewport, service_workers="block", accept_downloads=False
            )
            context.set_default_timeout(TIMEOUT_MS)
            context.route("**/*", visit.answer)
            if not allow_remote:
                context.route_web_socket(
                    "**/*", lambda socket: visit.withhold(socket.url, "websocket")
                )
            visit.page = page = context.new_page()
            page.on("pageerror", lambda error: visit.page_errors.append(visit.said(error.message)))
            page.on("console", visit.hear)
            page.goto(address)
            yield visit
        except Error as error:
            said = visit.said(error.message.splitlines()[0])
            raise BrowserError(f"the browser gave up on {name}: {said}") from None
        finally:
            watchdog.cancel()
            with suppress(Error):
                browser.close()


def _launch(driver: Any, allow_remote: bool) -> Any:
    """Chromium's sandbox is used wherever it starts, which is not as root or in many containers."""
    from playwright.sync_api import Error

    installed = filter(None, map(shutil.which, _PROGRAMS))
    program = os.environ.get("OMS_CHROMIUM") or next(installed, None)
    flags = ["--enable-unsafe-swiftshader"]  # WebGL with no GPU
    if not allow_remote:
        flags += _OFFLINE
    is_root = sys.platform != "win32" and os.geteuid() == 0
    for sandbox in (False,) if is_root else (True, False):
        with suppress(Error):
            return driver.chromium.launch(
                executable_path=program, args=flags, chromium_sandbox=sandbox
            )
    raise BrowserUnavailable("Chromium is not installed, or does not start")
