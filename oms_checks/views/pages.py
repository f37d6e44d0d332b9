"""Find a project's HTML page, and read its links and data, without running it."""

import posixpath
from urllib.parse import unquote, urlsplit

from oms_checks.core.paths import normalise
from oms_checks.project import inventory
from oms_checks.project.folder import Project
from oms_checks.views.markup import Markup

DASHBOARD = "dashboard.html"


def dashboard_of(project: Project) -> str | None:
    """`dashboard.html`, or else the first HTML output that exists."""
    pages = [name for name in inventory.declared_outputs(project) if name.lower().endswith(".html")]
    return next(filter(project.is_file, [DASHBOARD, *pages]), None)


def embedded_texts(project: Project, page: str) -> list[str]:
    """The content of each element, scripts included, and the value of each attribute."""
    return Markup(project, page).texts


def linked_files(project: Project, page: str) -> set[str]:
    """The project files to which the page has a relative `href`."""
    folder, links = posixpath.dirname(normalise(page)), Markup(project, page).links
    relative = (urlsplit(link) for link in links if not link.startswith("/") and "//" not in link)
    paths = (unquote(url.path) for url in relative if not url.scheme)
    return {normalise(posixpath.join(folder, path)) for path in paths}
