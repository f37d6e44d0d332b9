"""Manual corrections are attributed, evidenced, true of their source, and applied."""

from collections.abc import Iterator
from functools import partial

from oms_checks.checks.registry import Args, Target, check, when
from oms_checks.checks.shared import ReportArgs, report_arguments
from oms_checks.core.errors import DatasetUnreadable, FileMissing
from oms_checks.core.findings import Code, Outcome, Place, Problem, passed
from oms_checks.core.text import is_present, listing, plural
from oms_checks.manifest.rules import unfilled_values
from oms_checks.manifest.sources import FEATURE_ACTIONS, GEOMETRY_ACTIONS, SOURCE_ACTIONS, Override
from oms_checks.project import records
from oms_checks.project.folder import Project

OVERRIDES = ["overrides"]
any_override = when(lambda project: project.document.overrides)
override_check = partial(
    check, applies=any_override, planned="an override is declared", reads=OVERRIDES
)

UNATTRIBUTED = Code.failure("override_missing_provenance", "It lacks who, when or why.")


@override_check("overrides.every_override_has_provenance", codes=[UNATTRIBUTED])
def every_override_has_provenance(project: Project, args: Args) -> Outcome:
    """Each override has an id, an action, a rationale, a time and an author."""
    if problems := unfilled_values(project.manifest, "overrides"):
        return UNATTRIBUTED.listing(problems, fix="say who made the correction, when and why")
    return passed(f"{plural(len(project.document.overrides), 'override')} attributed")


PLACEHOLDER = Code.failure("placeholder_evidence", "Evidence is absent or a placeholder.")


@override_check("overrides.evidence_not_placeholder", codes=[PLACEHOLDER])
def evidence_not_placeholder(project: Project, args: Args) -> Outcome:
    """Each override cites evidence, and none of it is a placeholder.

    Limits: the evidence is not fetched or read.
    """
    problems = []
    for index, override in enumerate(project.document.overrides):
        key = ("overrides", index, "evidence")
        if not override.evidence or not isinstance(override.evidence, list):
            problems.append(project.manifest.problem(key, "should be a list of at least one item"))
            continue
        for position, item in enumerate(override.evidence):
            if isinstance(item, dict):
                item = next(filter(None, map(item.get, ("value", "source", "title"))), None)
            if not is_present(item):
                problems.append(project.manifest.problem((*key, position), "is a placeholder"))
    if problems:
        return PLACEHOLDER.listing(problems, fix="cite the document, address or survey behind it")
    return passed(f"evidence is cited for {plural(len(project.document.overrides), 'override')}")


INVALID = Code.failure("override_invalid", "An override lacks what its action needs.")


@override_check("overrides.declarations_valid", codes=[INVALID])
def declarations_valid(project: Project, args: Args) -> Outcome:
    """Ids are unique, and each action has the target, change or geometry file that it needs."""
    overrides = project.document.overrides
    problems = list(project.manifest.repeats(("overrides",), [item.id for item in overrides]))
    for index, override in enumerate(overrides):
        problems += _faults(project, index, override)
    if problems:
        return INVALID.listing(problems, fix="complete or correct these entries")
    return passed(f"{plural(len(overrides), 'override')} well formed")


def _faults(project: Project, index: int, override: Override) -> Iterator[Problem]:
    manifest, key, action = project.manifest, ("overrides", index), override.action
    actions = sorted(SOURCE_ACTIONS | GEOMETRY_ACTIONS)
    sources, change = project.document.sources, override.change
    if action and action not in actions:
        yield manifest.unknown((*key, "action"), action, "an action", actions)
    if action in SOURCE_ACTIONS and override.target.source not in sources:
        yield manifest.unknown(
            (*key, "target", "source"), override.target.source, "a source", sources
        )
    if action in FEATURE_ACTIONS and not is_present(override.target.feature_id):
        yield manifest.problem((*key, "target", "feature_id"), "is missing")
    is_complete = is_present(change.field) and change.has("before") and change.has("after")
    if action == "modify_attribute" and not is_complete:
        yield manifest.problem((*key, "change"), "needs `field`, `from` and `to`")
    drawn = override.geometry_file.path
    if (drawn or action in GEOMETRY_ACTIONS) and not project.is_file(drawn):
        yield manifest.problem((*key, "geometry_file", "path"), "is not a file in the project")


class FromValueArgs(Args):
    id: str
    source_path: str | None
    id_field: str | None


def each_targeted_override(project: Project) -> Iterator[Target]:
    """Once for each override of a source's feature, with the address that the source gives."""
    for index, override in enumerate(project.document.overrides):
        source = project.document.sources.get(override.target.source or "")
        if override.id and source and override.features:
            args = {"id": override.id, "source_path": source.local_path, "id_field": source.key}
            yield Target(args, ("overrides", index), ("sources", str(override.target.source)))


NOT_DECLARED = Code.failure("override_not_declared", "There is no override of that id.")
NO_FROM = Code.failure("from_value_undeclared", "The override does not say what it changes.")
NO_TARGET = Code.failure("target_feature_missing", "The source has no such feature.")
MISMATCH = Code.failure("from_value_mismatch", "The source has another value.")
UNADDRESSED = Code.untested("override_unaddressed", "The feature cannot be looked up.")
SOURCE_MISSING = Code.untested("source_missing", "The source's file does not exist.")
SOURCE_UNREADABLE = Code.untested("read_error", "The source's file cannot be read.")


@check(
    "overrides.from_value_matches_source",
    applies=each_targeted_override,
    planned="each override of a source's feature",
    codes=[NOT_DECLARED, NO_FROM, NO_TARGET, MISMATCH, UNADDRESSED],
    errors={FileMissing: SOURCE_MISSING, DatasetUnreadable: SOURCE_UNREADABLE},
)
async def from_value_matches_source(project: Project, args: FromValueArgs) -> Outcome:
    """The feature that an override corrects is in the source, with the value given as `from`.

    Limits: the source needs a local pin and a `schema.key`. If several overrides change the same
    value, each later `from` is compared with the `to` before it.
    """
    from oms_checks.datasets.measures import lookup

    overrides = project.document.overrides
    override = next((item for item in overrides if item.id == args.id), None)
    if override is None:
        return NOT_DECLARED.found(f"there is no override {args.id!r}", fix="name a declared one")
    if not override.features:
        return passed(f"{args.id} names no feature of a source")
    change = override.change
    modifies = override.action == "modify_attribute"
    if modifies and not (change.field and change.has("before")):
        return NO_FROM.found(f"{args.id} has no change.field and change.from", fix="add them")
    if not (args.source_path and args.id_field):
        fix = "pin a local copy of the source, and name its id column in schema.key"
        return UNADDRESSED.found(f"{args.id} cannot be looked up in its source", fix=fix)

    field = change.field if modifies else None
    layer = project.dataset(args.source_path).layer_with(args.id_field, *filter(None, [field]))
    asked = [
        (item, project.scanner.measure(layer, lookup(args.id_field, item, field, change.before)))
        for item in override.features
    ]
    for feature, pending in asked:
        result = await pending
        subject, where = f"{args.id}: {args.id_field} {feature!r}", [Place(args.source_path)]
        if not result.found:
            fix = "correct the target, or drop the override if the source has changed"
            return NO_TARGET.found(f"{subject} is not in the source", fix=fix, where=where)
    earlier = [
        item.change.after
        for item in overrides[: overrides.index(override)]
        if (item.target, item.change.field) == (override.target, field)
    ]
    follows_on = earlier and str(earlier[-1]) == str(change.before)
    if result.differing and not follows_on:
        actual = result.differing.samples[0]["reason"]
        return MISMATCH.found(
            f"{subject} is said to have {field} {change.before!r}, but in the source {actual}",
            fix="check that the correction still applies, and set `from` to the source's value",
            where=where,
            samples=result.differing.samples,
        )
    return passed(f"{subject} is in the source" + (f", and {field} is as stated" if field else ""))


RESULT_MISSING = Code.failure("override_result_missing", "The report has no single result.")
NOT_APPLIED = Code.failure("override_status_mismatch", "The report does not say `applied`.")
UNTESTED = Code.warning("override_not_tested", "The pipeline could not test an override.")


def reported_statuses(report: records.Report, name: str | None) -> list[object]:
    return [x.get("status") for x in report.override_results if str(x.get("id")) == name]


@check(
    "overrides.reported_applied",
    applies=lambda p: [Target(report_arguments(p))] if p.document.overrides else [],
    planned="an override is declared",
    codes=[RESULT_MISSING, NOT_APPLIED, UNTESTED],
    reads=OVERRIDES,
)
def reported_applied(project: Project, args: ReportArgs) -> Outcome:
    """The pipeline's report says, once for each override, that it was applied.

    Limits: this is the pipeline's own word.
    """
    report = records.read_report(project, args.report_path)
    said = {item.id: reported_statuses(report, item.id) for item in project.document.overrides}
    fix, where = "apply each override in the pipeline, and report its result once", [report.place]
    if silent := [name for name, statuses in said.items() if len(statuses) != 1]:
        message = f"the report has no result, or several, for {listing(silent)}"
        return RESULT_MISSING.found(message, fix=fix, where=where)
    if other := {name: statuses[0] for name, statuses in said.items() if statuses != ["applied"]}:
        is_untested = all(status == "not_testable" for status in other.values())
        code = UNTESTED if is_untested else NOT_APPLIED
        message = "the report says: " + listing(f"{key} {status}" for key, status in other.items())
        return code.found(message, fix=fix, where=where)
    return passed(
        f"the report says that {plural(len(said), 'override was', 'overrides were')} applied"
    )
