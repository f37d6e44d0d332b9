"""The pages that a manifest declares, each with the `presentation` that holds for it."""

from contextlib import suppress
from dataclasses import dataclass

from pydantic import ValidationError

from oms_checks.core.paths import normalise
from oms_checks.manifest.loading import Manifest
from oms_checks.manifest.processing import Output
from oms_checks.manifest.sections import View
from oms_checks.project.folder import Project

WEB_KINDS = ("dashboard", "observable")


@dataclass(frozen=True)
class Page:
    path: str
    manifest: Manifest  # in which the page's own `presentation` has replaced the shared keys
    archetype: str | None = None


def views(project: Project) -> dict[int, View]:
    """The entries of `views` that can be read, by their position."""
    listed, found = project.manifest.raw.get("views"), {}
    for index, entry in enumerate(listed if isinstance(listed, list) else ()):
        with suppress(ValidationError):
            found[index] = View.model_validate(entry)
    return found


def view_manifest(project: Project, view: View) -> Manifest:
    manifest = project.manifest
    return manifest.with_presentation(view.presentation) if view.presentation else manifest


def path_of(project: Project, key: str | None) -> str | None:
    path = project.document.outputs.get(key or "", Output()).path
    return path and normalise(path)


def declared_pages(project: Project) -> list[Page]:
    """Those of `views` or, if there are none, the web views of `delivery`."""
    pages = [
        Page(path, view_manifest(project, view), view.archetype)
        for view in views(project).values()
        if (path := path_of(project, view.output))
    ]
    return pages or [Page(path, project.manifest) for path in delivered_paths(project, *WEB_KINDS)]


def page_at(project: Project, path: str) -> Page:
    declared = (page for page in declared_pages(project) if page.path == normalise(path))
    return next(declared, Page(path, project.manifest))


def delivered_paths(project: Project, *kinds: str) -> list[str]:
    delivery = project.document.delivery
    chosen = [target for target in (delivery.targets if delivery else ()) if target.kind in kinds]
    return [path for target in chosen if (path := path_of(project, target.output))]
