"""Serve the list of projects, and each one's page, to this machine alone.

Dagster's web server has no public way to add a page, so these have a port of their own.
"""

import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

from oms_checks.history.kept import PAGE
from oms_checks.job.overview import render_overview, rows

_PAGE = re.compile(rf"/(\w+)/{re.escape(PAGE)}", re.ASCII)
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")


def serve_pages(
    address: tuple[str, int], folders: Sequence[Path], reports: Path, dagster_url: str
) -> ThreadingHTTPServer:
    """It answers in a thread, for as long as this process lives."""

    def content(path: str) -> bytes | None:
        if path == "/":
            return render_overview(rows(folders, reports), dagster_url)
        with suppress(OSError):
            if named := _PAGE.fullmatch(path):
                return (reports / named[1] / PAGE).read_bytes()
        return None

    class Pages(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            # Under any other name, a web site could read the reports through the user's browser.
            if not _OWN_HOST.fullmatch(self.headers.get("Host", "")):
                return self.send_error(HTTPStatus.FORBIDDEN, "Open this page at 127.0.0.1")
            if (page := content(urlsplit(self.path).path)) is None:
                return self.send_error(HTTPStatus.NOT_FOUND, "There is no such page, or not yet")
            with suppress(ConnectionError):
                self.send_response(HTTPStatus.OK)
                self.send_header("Content-Type", "text/html; charset=utf-8")
                self.send_header("Content-Length", str(len(page)))
                self.send_header("Cache-Control", "no-store")
                self.end_headers()
                self.wfile.write(page)
            return None

        def log_message(self, format: str, *args: object) -> None:
            """The list asks for itself every few seconds, which would fill the terminal."""

    server = ThreadingHTTPServer(address, Pages)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server
