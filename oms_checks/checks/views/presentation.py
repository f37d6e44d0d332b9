"""What the map and its controls show is what the pipeline computed."""

import re
from collections.abc import Iterator
from typing import Any

from oms_checks.checks.registry import Args, always, check, when
from oms_checks.checks.shared import as_mapping, column_names
from oms_checks.core.findings import Code, Outcome, Place, Problem, passed
from oms_checks.core.paths import normalise
from oms_checks.core.secrets import Key
from oms_checks.core.text import is_present, listing, plural
from oms_checks.manifest.presentation import Controls, FilterControl, VariantControl
from oms_checks.manifest.processing import Output
from oms_checks.project.folder import Project
from oms_checks.project.outputs import outputs_shown_as
from oms_checks.views.declared import view_manifest, views
from oms_checks.views.pages import dashboard_of, linked_files

READS = ["presentation"]
LAYERS = ("presentation", "map", "layers")
_NUMBER = re.compile(r"(?<![\w.])-?(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"(?<=\d)[, ](?=\d{3}(?!\d))")

NO_LAYERS = Code.warning("no_layers_declared", "The map declares no layer.")
NO_ROLE = Code.failure("semantic_role_missing", "A layer has no role.")


@check(
    "presentation.layers_use_semantic_roles",
    applies=always,
    codes=[NO_LAYERS, NO_ROLE],
    reads=READS,
)
def layers_use_semantic_roles(project: Project, args: Args) -> Outcome:
    """Each map layer says what it is for, so that a result cannot be mistaken for context."""
    if not (layers := project.document.presentation.map.layers):
        fix, where = "list them under presentation.map.layers", [project.manifest.place(*LAYERS)]
        return NO_LAYERS.found("the map declares no layer", fix=fix, where=where)
    problems = [
        project.manifest.problem((*LAYERS, index), f"({layer.source}) has no semantic_role")
        for index, layer in enumerate(layers)
        if not is_present(layer.semantic_role)
    ]
    if problems:
        return NO_ROLE.listing(problems, fix="give each a role, such as primary_result or context")
    return passed(f"{plural(len(layers), 'map layer')} with a semantic role")


DRIFT = Code.failure("control_pipeline_drift", "A control does not start where the run did.")
UNMATCHED = Code.untested("controls_unmatched", "No control can be tied to a step.")


def _declared_controls(project: Project) -> dict[Key, Controls]:
    """The shared controls, and those of each view that has its own."""
    shared = project.document.presentation
    found: dict[Key, Controls] = {("presentation", "controls"): shared.controls}
    for index, view in views(project).items():
        if "controls" in (view.presentation or ()):
            own = view_manifest(project, view).document.presentation
            found["views", index, "presentation", "controls"] = own.controls
    return found


def _has_controls(project: Project) -> bool:
    declared = _declared_controls(project).values()
    return any(x.filters or x.scenarios or x.variants or x.views for x in declared)


@check(
    "presentation.controls_match_pipeline",
    applies=when(_has_controls),
    planned="a control is declared",
    codes=[DRIFT, UNMATCHED],
    reads=READS,
)
def controls_match_pipeline(project: Project, args: Args) -> Outcome:
    """Each control starts at the value that the pipeline used, and scenarios name real overrides.

    Limits: a filter is compared with the steps that mention its field. One that no step mentions
    is counted as not checked.
    """
    verdicts = [
        verdict
        for base, controls in _declared_controls(project).items()
        for verdict in _verdicts(project, base, controls)
    ]
    checked = [verdict for verdict in verdicts if verdict is not None]
    data: dict[str, Any] = {"checked": len(checked), "not_checked": len(verdicts) - len(checked)}
    if problems := [problem for verdict in checked for problem in verdict]:
        return DRIFT.listing(problems, fix="make the control and the step agree", **data)
    if verdicts and not checked:
        message = f"none of {plural(len(verdicts), 'control')} could be tied to a step"
        return UNMATCHED.found(
            message, fix="name each filter's field in its step's expression", **data
        )
    return passed(
        f"{len(checked)} of {plural(len(verdicts), 'control')} checked and consistent", **data
    )


def _verdicts(project: Project, base: Key, controls: Controls) -> Iterator[list[Problem] | None]:
    """The problems of each control, or None for one that cannot be checked."""
    overrides = [override.id for override in project.document.overrides]
    for index, item in enumerate(controls.filters):
        yield _filter_drift(project, (*base, "filters", index), item)
    for index, scenario in enumerate(controls.scenarios):
        key = (*base, "scenarios", index, "override")
        unknown = [name for name in scenario.override or ["(none)"] if name not in overrides]
        yield [project.manifest.unknown(key, name, "an override", overrides) for name in unknown]
    for section in ("variants", "views"):
        for index, variant in enumerate(getattr(controls, section)):
            yield _variant_drift(project, (*base, section, index), variant)


def _filter_drift(project: Project, key: Key, control: FilterControl) -> list[Problem] | None:
    """None if there is nothing to compare the control with."""
    steps = [
        step
        for step in project.document.processing.steps
        if any(_has_word(f"{step.expression} {step.output_field}", x) for x in control.columns)
    ]
    expressions = " ; ".join(str(step.expression) for step in steps if step.expression)
    # A step that computes the field may hold its limit as a setting, such as max_distance_m.
    limits = (v for step in steps if not step.expression for v in (step.model_extra or {}).values())
    settings = " ; ".join(str(value) for value in limits if not isinstance(value, str))
    canonical = control.canonical
    wanted = list(canonical.values()) if isinstance(canonical, dict) else canonical
    wanted = [v for v in (wanted if isinstance(wanted, list) else [wanted]) if v is not None]
    absent = [value for value in wanted if not _occurs(value, f"{expressions} ; {settings}")]
    if wanted and steps and not absent:
        return []
    unspelt = isinstance(canonical, bool) and not _occurs(not canonical, expressions)
    if not wanted or not expressions or unspelt:  # `WHERE in_zone` spells no true or false
        return None
    text = f"is {listing(map(repr, absent))}, which is not in {expressions!r}"
    return [project.manifest.problem((*key, "canonical"), text)]


def _occurs(value: object, text: str) -> bool:
    if isinstance(value, int | float) and not isinstance(value, bool):
        has_list = re.search(r"\bin\s*[(\[]", text, re.IGNORECASE)  # where a comma parts numbers
        tokens = _NUMBER.findall(f"{text if has_list else ''} ; {_THOUSANDS.sub('', text)}")
        return any(float(token.replace("_", "")) == value for token in tokens)
    return _has_word(text, str(value))


def _has_word(text: str, word: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text, re.IGNORECASE))


def _option_name(option: object) -> str:
    stated = as_mapping(option)
    return str(stated.get("id", stated.get("value", option)))


def _variant_drift(project: Project, key: Key, control: VariantControl) -> list[Problem] | None:
    manifest, outputs = project.manifest, project.document.outputs
    if not (options := list(map(_option_name, control.options))):
        return None
    problems = []
    if len(set(options)) < len(options):
        problems.append(manifest.problem((*key, "options"), "repeats an option"))
    if str(control.canonical) not in options:
        problems.append(
            manifest.unknown((*key, "canonical"), control.canonical, "an option", options)
        )
    if control.output and control.output not in outputs:
        problems.append(manifest.unknown((*key, "output"), control.output, "an output", outputs))
    table = outputs.get(control.output or "", Output()).table
    declared = column_names(table.columns) if table else []
    if declared and isinstance(control.fields, dict):
        what = f"a declared column of {control.output}"
        absent = (name for name in _column_names(control.fields) if name not in declared)
        problems += [manifest.unknown((*key, "fields"), name, what, declared) for name in absent]
    return problems


def _column_names(value: object) -> Iterator[object]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _column_names(item)
    else:
        yield value


UNKNOWN_TARGET = Code.failure("edit_target_unknown_source", "A target is not a source.")


@check(
    "presentation.edit_targets_reference_real_sources",
    applies=when(lambda project: project.document.presentation.editing.targets),
    planned="an edit target is declared",
    codes=[UNKNOWN_TARGET],
    reads=READS,
)
def edit_targets_reference_real_sources(project: Project, args: Args) -> Outcome:
    """Each editing target names a source."""
    targets, sources = project.document.presentation.editing.targets, project.document.sources
    key = ("presentation", "editing", "targets")
    problems = [
        project.manifest.unknown((*key, name, "source"), target.source, "a source", sources)
        for name, target in targets.items()
        if target.source not in sources
    ]
    if problems:
        return UNKNOWN_TARGET.listing(problems, fix="name a key of `sources`")
    return passed(f"{plural(len(targets), 'edit target')} tied to a source")


UNRESOLVED = Code.failure("presentation_source_unresolved", "A layer shows no output.")


@check(
    "presentation.layers_reference_outputs",
    applies=when(
        lambda project: project.document.delivery and project.document.presentation.map.layers
    ),
    planned="`delivery` and map layers are declared",
    codes=[UNRESOLVED],
    reads=READS,
)
def layers_reference_outputs(project: Project, args: Args) -> Outcome:
    """Each file-backed map layer shows an output, or an override's layer."""
    document = project.document
    drawn = [override.layer for override in document.overrides if override.layer]
    problems = [
        project.manifest.unknown(
            (*LAYERS, index, "source"), layer.source, "an output", document.outputs
        )
        for index, layer in enumerate(document.presentation.map.layers)
        if layer.is_file_backed
        and layer.source not in drawn
        and not outputs_shown_as(project, layer.source or "")
    ]
    if problems:
        return UNRESOLVED.listing(problems, fix="name a key of `outputs`")
    return passed("each file-backed map layer shows an output or an override")


TABLE_DRIFT = Code.failure("table_view_drift", "A view shows what is not a declared table.")
has_table_views = when(
    lambda project: project.document.presentation.tables, "presentation", "tables"
)


@check(
    "presentation.tables_reference_table_outputs",
    applies=has_table_views,
    planned="a table view is declared",
    codes=[TABLE_DRIFT],
    reads=READS,
)
def tables_reference_table_outputs(project: Project, args: Args) -> Outcome:
    """Each table view shows an output of `kind: table`, and offers only that output's downloads."""
    manifest, shown = project.manifest, project.document.presentation.tables
    tables = {key: item for key, item in project.document.outputs.items() if item.kind == "table"}
    problems = []
    for index, view in enumerate(shown):
        key = ("presentation", "tables", index)
        if table := tables.get(view.output or ""):
            offered = [*table.downloads, (table.path or "").rpartition(".")[2]]
            extra = [name for name in view.downloads if name not in offered]
            problems += [
                manifest.unknown((*key, "downloads"), n, "a download of it", offered) for n in extra
            ]
        else:
            problems.append(
                manifest.unknown((*key, "output"), view.output, "a table output", tables)
            )
    if problems:
        return TABLE_DRIFT.listing(problems, fix="make the view and the output agree")
    return passed(f"{plural(len(shown), 'table view')} tied to a table output")


class LinkArgs(Args):
    dashboard: str | None = None
    allow_identical_copies: bool = False


NO_PAGE = Code.untested("dashboard_missing", "There is no page to examine.")
UNLINKED = Code.failure("table_download_unlinked", "The page does not link a download.")


def _view_downloads(project: Project) -> list[str]:
    files = []
    for view in project.document.presentation.tables:
        output = project.document.outputs.get(view.output or "", Output())
        offered = output.model_copy(update={"downloads": view.downloads or output.downloads})
        files += offered.download_paths
    return files


@check(
    "presentation.table_downloads_linked",
    applies=when(_view_downloads, "presentation", "tables"),
    planned="a table view has downloads",
    codes=[NO_PAGE, UNLINKED],
    reads=READS,
)
def table_downloads_linked(project: Project, args: LinkArgs) -> Outcome:
    """The dashboard has a relative link to each download of each table view.

    Limits: the page is read, not run, so a link that a script adds is not seen.
    """
    page = args.dashboard or dashboard_of(project)
    if not (page and project.path(page).is_file()):
        return NO_PAGE.found(
            "there is no HTML page", fix="build dashboard.html, or declare the page"
        )
    links, wanted = linked_files(project, page), _view_downloads(project)
    copies = {
        project.digest(x) for x in links if args.allow_identical_copies and project.is_file(x)
    }
    unlinked = [
        name
        for name in map(normalise, wanted)
        if name not in links
        and not (copies and project.is_file(name) and project.digest(name) in copies)
    ]
    if unlinked:
        message = f"{page} has no relative link to {listing(unlinked)}"
        return UNLINKED.found(message, fix="add the links", where=[Place(page)])
    return passed(f"{page} links {plural(len(wanted), 'download')}")
