"""Find a project's HTML page, and read its links and data, without running it."""

import posixpath
from html.parser import HTMLParser
from urllib.parse import unquote, urlsplit

from oms_checks.core.encodings import decode_text
from oms_checks.core.files import read_limited
from oms_checks.core.paths import normalise
from oms_checks.project import inventory
from oms_checks.project.folder import Project

DASHBOARD = "dashboard.html"


class _Contents(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.targets: list[str] = []
        self.texts: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.targets += [value for name, value in attrs if name == "href" and value]
        self.texts += [value for _, value in attrs if value]

    def handle_data(self, data: str) -> None:
        self.texts.append(data)

    def parse_marked_section(self, i: int, report: int = 1) -> int:
        """A browser takes `<![…>` for a comment, where Python raises unless it knows the word."""
        return self.parse_bogus_comment(i)


def _parsed(project: Project, page: str) -> _Contents:
    parser = _Contents()
    parser.feed(decode_text(read_limited(project.file(page))))
    return parser


def dashboard_of(project: Project) -> str | None:
    """`dashboard.html`, or else the first HTML output that exists."""
    pages = [name for name in inventory.declared_outputs(project) if name.lower().endswith(".html")]
    return next(filter(project.is_file, [DASHBOARD, *pages]), None)


def embedded_texts(project: Project, page: str) -> list[str]:
    """The content of each element, scripts included, and the value of each attribute."""
    return _parsed(project, page).texts


def linked_files(project: Project, page: str) -> set[str]:
    """The project files to which the page has a relative `href`."""
    parser = _parsed(project, page)
    folder = posixpath.dirname(normalise(page))
    relative = (
        urlsplit(link) for link in parser.targets if not link.startswith("/") and "//" not in link
    )
    return {
        normalise(posixpath.join(folder, unquote(url.path))) for url in relative if not url.scheme
    }
