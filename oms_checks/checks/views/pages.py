"""A project with several pages declares each of them under `views`."""

from collections.abc import Iterator

from pydantic import ValidationError

from oms_checks.checks.registry import Args, check, when
from oms_checks.core.findings import Code, Outcome, Problem, passed
from oms_checks.core.text import listing, plural
from oms_checks.manifest.sections import DESIGN_LANGUAGE, View, faults_of
from oms_checks.project.folder import Project
from oms_checks.views.declared import path_of, view_manifest, views

_ARCHETYPES = ("workspace", "report")

UNRESOLVED = Code.failure("view_output_unresolved", "A view names no HTML output.")
INVALID = Code.failure("view_declaration_invalid", "A view is malformed, or is repeated.")


def has_views(project: Project) -> bool:
    return project.manifest.raw.get("views") not in (None, [])


@check(
    "views.declaration_valid",
    applies=when(has_views, "views"),
    planned="`views` is declared",
    codes=[UNRESOLVED, INVALID],
)
def declaration_valid(project: Project, args: Args) -> Outcome:
    """Each view has its own id and names an HTML output, and at most one is the entry page.

    With a design language, an archetype is `workspace` or `report`.
    """
    if not has_views(project):
        return passed("no view is declared")
    manifest, declared = project.manifest, views(project)
    if problems := list(_malformed(project)):
        return INVALID.listing(problems, fix="correct these entries")
    outputs = project.document.outputs
    pages = [
        key for key in outputs if str(path_of(project, key)).lower().endswith((".html", ".htm"))
    ]
    unresolved = [
        manifest.unknown(("views", index, "output"), view.output, "an HTML output", pages)
        for index, view in declared.items()
        if view.output not in pages
    ]
    if unresolved:
        return UNRESOLVED.listing(unresolved, fix="declare the page under `outputs`, and name it")
    problems = list(manifest.repeats(("views",), [view.id for view in declared.values()]))
    if len(entries := [view.id for view in declared.values() if view.entry]) > 1:
        problems.append(manifest.problem(("views",), f"has several entries: {listing(entries)}"))
    for index, view in declared.items():
        problems += _view_problems(project, index, view)
    if problems:
        return INVALID.listing(problems, fix="correct these entries")
    return passed(f"{plural(len(declared), 'view')} well formed")


def _malformed(project: Project) -> Iterator[Problem]:
    manifest = project.manifest
    if not isinstance(manifest.raw["views"], list):
        yield manifest.problem(("views",), "should be a list")
        return
    for index, entry in enumerate(manifest.raw["views"]):
        try:
            View.model_validate(entry)
        except ValidationError as error:
            yield from (manifest.problem(*x) for x in faults_of(error, ("views", index)).items())


def _view_problems(project: Project, index: int, view: View) -> Iterator[Problem]:
    manifest, key = project.manifest, ("views", index)
    has_language = project.document.presentation.design_language == DESIGN_LANGUAGE
    if has_language and view.archetype not in (None, *_ARCHETYPES):
        yield manifest.unknown((*key, "archetype"), view.archetype, "an archetype", _ARCHETYPES)
    for place, reason in view_manifest(project, view).set_aside.items():
        if place[:2] in [("presentation", name) for name in view.presentation or ()]:
            yield manifest.problem((*key, *place), reason)
