"""The manifest or the report states what a caller expects. These run only by name."""

from pathlib import Path
from typing import Any

from pydantic import Field

from oms_checks.checks.overrides.records import NOT_APPLIED, RESULT_MISSING, reported_statuses
from oms_checks.checks.provenance.sources import NOT_DECLARED, SourceArgs, not_declared
from oms_checks.checks.registry import Args, check
from oms_checks.checks.shared import (
    FILE_MISSING,
    MISSING_ARGUMENT,
    ReportArgs,
    as_mapping,
    value_at_key,
)
from oms_checks.core.findings import Code, Outcome, Place, passed
from oms_checks.core.text import is_present, listing, plural
from oms_checks.project import records
from oms_checks.project.folder import Project


class ExistsArgs(Args):
    path: str = ""


@check("project.exists", applies=None, codes=[MISSING_ARGUMENT, FILE_MISSING], manifest=False)
def exists(project: Project, args: ExistsArgs) -> Outcome:
    """A file or folder exists in the project."""
    if not args.path:
        return MISSING_ARGUMENT.found("no path was named", fix="give `path`")
    if not project.path(args.path).exists():
        where = [Place(args.path)]
        return FILE_MISSING.found(f"{args.path} does not exist", fix="build it", where=where)
    return passed(f"{args.path} exists")


def _is_among(project: Project, key: tuple[str, ...], wanted: list[Any], code: Code) -> Outcome:
    place, value = project.manifest.place(*key), value_at_key(project.manifest.raw, key)
    if value in wanted:
        return passed(f"{place.key} is {value!r}")
    message = f"{place.key} is {value!r}, not {listing(map(repr, wanted), separator=' or ')}"
    return code.found(message, fix="correct it", where=[place])


class SchemaArgs(Args):
    wanted: str = Field(alias="schema")


OTHER_SCHEMA = Code.failure("schema_mismatch", "The manifest names another schema.")


@check("project.schema_is", applies=None, codes=[OTHER_SCHEMA])
def schema_is(project: Project, args: SchemaArgs) -> Outcome:
    """The manifest names the given schema."""
    return _is_among(project, ("schema",), [args.wanted], OTHER_SCHEMA)


class StatusArgs(Args):
    status: str


OTHER_STATUS = Code.failure("status_mismatch", "The project has another status.")


@check("project.status_is", applies=None, codes=[OTHER_STATUS])
def status_is(project: Project, args: StatusArgs) -> Outcome:
    """The project gives itself this status."""
    return _is_among(project, ("project", "status"), [args.status], OTHER_STATUS)


class StatusesArgs(Args):
    statuses: list[str]


NOT_IN_SET = Code.failure("status_not_in_set", "The project has none of the statuses.")


@check("project.status_in", applies=None, codes=[NOT_IN_SET])
def status_in(project: Project, args: StatusesArgs) -> Outcome:
    """The project gives itself one of these statuses."""
    return _is_among(project, ("project", "status"), args.statuses, NOT_IN_SET)


NO_PREDICATES = Code.warning("predicates_undeclared", "The source states no predicate.")
HALF_PREDICATE = Code.failure(
    "predicate_fields_missing", "A predicate lacks its field or its value."
)


@check(
    "provenance.semantic_predicate_documented",
    applies=None,
    codes=[NOT_DECLARED, NO_PREDICATES, HALF_PREDICATE],
)
def semantic_predicate_documented(project: Project, args: SourceArgs) -> Outcome:
    """Each predicate by which a source was selected names its field and its value."""
    if not (source := project.document.sources.get(args.source)):
        return not_declared(args.source)
    key = ("sources", args.source, "selection", "semantic_predicates")
    if not (stated := source.selected("semantic_predicates")):
        message, fix = f"source {args.source} states no predicate", "say what its coded values mean"
        return NO_PREDICATES.found(message, fix=fix, where=[project.manifest.place(*key)])
    predicates = stated if isinstance(stated, list) else [None]
    problems = [
        project.manifest.problem((*key, index), "needs `field` and `domain_value`")
        for index, item in enumerate(predicates)
        if not is_present(value_at_key(item, ("field",)))
        or all(
            value_at_key(item, (name,)) in (None, "", [])
            for name in ("domain_value", "allowed", "required_non_null")
        )
    ]
    if problems:
        return HALF_PREDICATE.listing(problems, fix="complete them")
    return passed(f"{plural(len(predicates), 'predicate')} with a field and a value")


class ApplicationArgs(ReportArgs):
    id: str
    status: str


@check(
    "overrides.application_status",
    applies=None,
    codes=[RESULT_MISSING, NOT_APPLIED],
    manifest=False,
)
def application_status(project: Project, args: ApplicationArgs) -> Outcome:
    """The pipeline's report gives an override this result, and no other."""
    report = records.read_report(project, args.report_path)
    said = reported_statuses(report, args.id)
    fix, where = "apply it in the pipeline, and report its result once", [report.place]
    if not said:
        return RESULT_MISSING.found(f"the report has no result for {args.id}", fix=fix, where=where)
    if any(status != args.status for status in said):
        return NOT_APPLIED.found(
            f"{args.id} is {listing(said)}, not {args.status}", fix=fix, where=where
        )
    return passed(f"the report says that {args.id} is {args.status}")


class CountArgs(Args):
    count: int


OTHER_COUNT = Code.failure("override_count_mismatch", "There is another number of overrides.")


@check("overrides.declared_count", applies=None, codes=[OTHER_COUNT], reads=["overrides"])
def declared_count(project: Project, args: CountArgs) -> Outcome:
    """The manifest declares this many overrides."""
    count = len(project.document.overrides)
    declared = f"the manifest declares {plural(count, 'override')}"
    if count != args.count:
        where = [project.manifest.place("overrides")]
        return OTHER_COUNT.found(
            f"{declared}, not {args.count}", fix="declare each correction once", where=where
        )
    return passed(declared)


class GroupsArgs(Args):
    groups: list[str]


NO_GROUP = Code.failure("layer_group_missing", "A layer group is not declared.")


@check("presentation.required_layer_groups_exist", applies=None, codes=[NO_GROUP, MISSING_ARGUMENT])
def required_layer_groups_exist(project: Project, args: GroupsArgs) -> Outcome:
    """The map declares layer groups with these ids."""
    if not args.groups:
        return MISSING_ARGUMENT.found("no group was named", fix="give at least one in `groups`")
    declared = [group.id for group in project.document.presentation.map.layer_groups]
    if absent := [name for name in args.groups if name not in declared]:
        where = [project.manifest.place("presentation", "map", "layer_groups")]
        return NO_GROUP.found(f"there is no group {listing(absent)}", fix="declare it", where=where)
    return passed(f"{plural(len(args.groups), 'required group')} declared")


def _roles(project: Project) -> set[str]:
    layers = project.document.presentation.map.layers
    return {str(x.semantic_role) for x in layers if is_present(x.semantic_role)}


ALIKE = Code.failure("indistinguishable_layers", "All of the map's layers have one role.")


@check(
    "presentation.distinguishable_layer_semantics",
    applies=None,
    codes=[ALIKE],
    reads=["presentation"],
)
def distinguishable_layer_semantics(project: Project, args: Args) -> Outcome:
    """A map of several layers gives them at least two roles."""
    layers, roles = project.document.presentation.map.layers, _roles(project)
    said = f"the map has {plural(len(layers), 'layer')} and {plural(len(roles), 'role')}"
    if len(layers) > 1 and len(roles) < 2:
        where = [project.manifest.place("presentation", "map", "layers")]
        return ALIKE.found(said, fix="tell the result from its context", where=where)
    return passed(said)


class OtherArgs(Args):
    other_project_dir: str
    required_shared_keys: list[str] | None = None


DRIFT = Code.failure("ux_semantics_drift", "The two projects present themselves differently.")


@check("presentation.consistent_with", applies=None, codes=[DRIFT], reads=["presentation"])
def consistent_with(project: Project, args: OtherArgs) -> Outcome:
    """Two projects have the same layout, sidebar, provenance and editing, and a common role."""
    other = Project(Path(project.root, args.other_project_dir))
    ours, theirs = (side.manifest.raw.get("presentation") for side in (project, other))
    names = ["layout.type", "layout.sidebar.organization", *(args.required_shared_keys or [])]
    keys = {name: tuple(name.removeprefix("presentation.").split(".")) for name in names}
    differing = [
        name for name, key in keys.items() if value_at_key(ours, key) != value_at_key(theirs, key)
    ]
    for name in ("provenance_ui", "editing"):
        one, two = (set(as_mapping(value_at_key(side, (name,)))) for side in (ours, theirs))
        if one != two:
            differing.append(f"the keys of {name}")
    if _roles(project).isdisjoint(_roles(other)):
        differing.append("every layer role")
    if differing:
        message = f"the projects differ in {listing(differing)}"
        where = [project.manifest.place("presentation")]
        return DRIFT.found(message, fix="present both in the same way", where=where)
    return passed("the two projects present themselves alike")
