"""Read the links of an HTML page, without running it."""

import posixpath
from html.parser import HTMLParser
from urllib.parse import unquote, urlsplit

from oms_checks.core.files import read_limited
from oms_checks.core.paths import normalise
from oms_checks.project.folder import Project


class _Links(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.targets: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.targets += [value for name, value in attrs if name == "href" and value]


def linked_files(project: Project, page: str) -> set[str]:
    """The project files to which the page has a relative `href`."""
    parser = _Links()
    parser.feed(read_limited(project.file(page)).decode("utf-8", "replace"))
    folder = posixpath.dirname(normalise(page))
    relative = (
        urlsplit(link) for link in parser.targets if not link.startswith("/") and "//" not in link
    )
    return {
        normalise(posixpath.join(folder, unquote(url.path))) for url in relative if not url.scheme
    }
