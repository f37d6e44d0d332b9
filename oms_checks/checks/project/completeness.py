"""The project says all that the format asks of it, and holds nothing that it does not declare."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from oms_checks.checks.registry import Args, always, check, when
from oms_checks.core.findings import Code, Outcome, Place, Problem, most_urgent, passed
from oms_checks.core.text import is_present, listing
from oms_checks.manifest.loading import Manifest
from oms_checks.manifest.rules import unfilled_values
from oms_checks.project import inventory
from oms_checks.project.clutter import files_without_clutter
from oms_checks.project.folder import Project
from oms_checks.project.open_items import open_items, was_made_by_init

_SECTIONS = (
    "project",
    "interpretation",
    "processing",
    "outputs",
    "validation",
    "presentation",
    "warnings",
)
_FOR_GIT = (".gitkeep", ".gitignore", ".gitattributes")

INCOMPLETE = Code.failure("declaration_invalid", "A value is unfilled, or an id repeats.")


@check("project.declarations_valid", applies=always, codes=[INCOMPLETE], reads=_SECTIONS)
def declarations_valid(project: Project, args: Args) -> Outcome:
    """Required values are filled in, ids are unique, and map layers name declared groups.

    Limits: sources and overrides have checks of their own. `TODO` and the like count as unfilled.
    """
    manifest = project.manifest
    problems = [problem for section in _SECTIONS for problem in unfilled_values(manifest, section)]
    if problems := [*problems, *_inconsistencies(manifest)]:
        return INCOMPLETE.listing(problems, fix="fill in or correct these entries")
    return passed("required values are filled in, and ids are unique")


def _inconsistencies(manifest: Manifest) -> Iterator[Problem]:
    document = manifest.document
    assumptions, shown = document.interpretation.assumptions, document.presentation.map
    groups = [group.id for group in shown.layer_groups]
    yield from manifest.repeats(
        ("interpretation", "assumptions"), [item.id for item in assumptions]
    )
    yield from manifest.repeats(("warnings",), [item.id for item in document.warnings])
    yield from manifest.repeats(("presentation", "map", "layer_groups"), groups)
    for index, layer in enumerate(shown.layers):
        if layer.group and layer.group not in groups:
            key = ("presentation", "map", "layers", index, "group")
            yield manifest.unknown(key, layer.group, "a layer group", groups)
    for index, name in enumerate(document.validation.required):
        if not is_present(name):
            yield manifest.problem(("validation", "required", index), "is empty or a placeholder")
    ids = document.validation.declared_ids
    for name in sorted({name for name in ids if ids.count(name) > 1}):
        yield manifest.problem(("validation",), f"declares the check {name!r} more than once")


MISSPELT = Code.warning("key_misspelt", "An unknown key is almost a known one.")


def _silent(project: Project) -> list[Problem]:
    manifest = project.manifest
    return [manifest.problem(x.key, "is ignored") for x in manifest.misspellings if x.is_silent]


@check(
    "project.keys_spelt", applies=when(_silent), planned="a key seems misspelt", codes=[MISSPELT]
)
def keys_spelt(project: Project, args: Args) -> Outcome:
    """No unknown key looks like a misspelling of an optional key.

    Why: unknown keys are allowed, so `expectatons` would silently declare nothing.
    """
    if problems := _silent(project):
        return MISSPELT.listing(problems, fix="correct its spelling")
    return passed("no key seems misspelt")


OPEN = Code.warning("question_open", "The manifest still has a question from `oms init`.")


@check(
    "project.nothing_left_open",
    applies=when(lambda p: was_made_by_init(p) and open_items(p)),
    planned="`oms init` left a TODO",
    codes=[OPEN],
)
def nothing_left_open(project: Project, args: Args) -> Outcome:
    """Each question that `oms init` could not answer from the files has been answered."""
    items = open_items(project)
    if problems := [project.manifest.problem(key, f"asks: {text}") for key, text in items.items()]:
        return OPEN.listing(problems, fix="write your answer in the place of each TODO")
    return passed("no question is open")


DEPENDENCY_MISSING = Code.failure("dependency_missing", "A dependency does not exist.")
NO_ENVIRONMENT = Code.warning("environment_undeclared", "Versions are not recorded.")


@check(
    "project.runtime_declared",
    applies=always,
    codes=[DEPENDENCY_MISSING, NO_ENVIRONMENT],
    reads=["runtime"],
)
def runtime_declared(project: Project, args: Args) -> Outcome:
    """Declared dependencies exist in the project, and the software environment is recorded."""
    found = most_urgent([dependencies_exist(project, args), environment_recorded(project, args)])
    sound = passed("the environment is recorded, and no declared dependency is missing")
    return found if found.code else sound


def dependencies_exist(project: Project, args: Args) -> Outcome:
    manifest, runtime = project.manifest, project.document.runtime
    key = ("runtime", "implementation", "dependencies")
    absent = [
        manifest.problem((*key, index), f"({name}) is not in the project")
        for index, name in enumerate(runtime.implementation.dependencies)
        if not project.exists(name)
    ]
    if absent:
        return DEPENDENCY_MISSING.listing(absent, fix="add the files, or remove the entries")
    return passed("no declared dependency is missing")


def environment_recorded(project: Project, args: Args) -> Outcome:
    manifest, runtime = project.manifest, project.document.runtime
    blank = [name for name, value in runtime.environment.items() if not is_present(value)]
    if blank or not runtime.environment:
        return NO_ENVIRONMENT.found(
            f"no version is given for {listing(blank)}" if blank else "no environment is recorded",
            fix="list the interpreter and libraries, with their versions",
            where=[manifest.place("runtime", "environment")],
        )
    return passed("the environment is recorded")


UNDECLARED = Code.warning("undeclared_files", "A file is there that nothing declares.")


@check("project.no_undeclared_files", applies=always, codes=[UNDECLARED])
def no_undeclared_files(project: Project, args: Args) -> Outcome:
    """Each file in `data/derived` or `data/overrides` belongs to an output or an override.

    Why: a reader may take a leftover file for a result, and no check looks at it.
    """
    drawn = [override.geometry_file.path for override in project.document.overrides]
    known = {*inventory.output_files(project, indexes=True), *inventory.code_files(project)}
    known.update(*(project.parts(path, indexes=True) for path in drawn if path))
    names = [
        x for top in ("data/derived", "data/overrides") for x in files_without_clutter(project, top)
    ]
    if stray := [x for x in names if x not in known and PurePosixPath(x).name not in _FOR_GIT]:
        fix, where = "declare them, as with `oms output add FILE`, or delete them", stray[:20]
        found = UNDECLARED.found(
            f"not declared: {listing(stray)}", fix=fix, where=map(Place, where)
        )
        return replace(found, problems=[Problem(f"{x} is not declared", Place(x)) for x in stray])
    return passed("data/derived and data/overrides hold only declared files")


NO_README = Code.warning("readme_missing", "There is no README.md.")


@check("project.has_readme", applies=always, codes=[NO_README])
def has_readme(project: Project, args: Args) -> Outcome:
    """The project has a `README.md`."""
    if not project.is_file("README.md"):
        return NO_README.found(
            "there is no README.md", fix="say in it what this is, and how to run it"
        )
    return passed("README.md exists")


UNFINISHED = Code.warning("project_unfinished", "The project calls itself unfinished.")
SELF_FAILED = Code.failure("project_failed", "The project calls itself failed.")


@check(
    "project.status_is_final",
    applies=when(lambda project: project.document.project.status, "project", "status"),
    planned="`project.status` is set",
    codes=[UNFINISHED, SELF_FAILED],
)
def status_is_final(project: Project, args: Args) -> Outcome:
    """The project does not call itself a draft, in progress or failed."""
    status = project.document.project.status
    message = f"the project's own status is {status}"
    if status in ("validated", "warning"):
        return passed(message)
    code = SELF_FAILED if status == "failed" else UNFINISHED
    return code.found(message, fix="finish the work and run the pipeline, which sets the status")
