"""Which checks stand behind each id of `validate`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from oms_checks.checks.project import completeness
from oms_checks.checks.provenance.pin_coverage import opened_copy_is_pinned
from oms_checks.checks.registry import Target, all_checks
from oms_checks.checks.shared import report_arguments
from oms_checks.checks.views.qgis import DEFAULT as QGIS_PROJECT
from oms_checks.core.findings import Outcome
from oms_checks.project import records
from oms_checks.project.folder import Project
from oms_checks.verify import audit_rules
from oms_checks.verify.plan import PlannedCheck, entries_of

_UNFILLED, _STRUCTURE = "project.declarations_valid", "project.conforms_to_schema"


@dataclass(frozen=True)
class AuditRow:
    id: str
    path: str
    entries: list[PlannedCheck]
    # Of the faults that a check lists, those at `within` count, unless they are at `outside`.
    within: tuple[str, ...] = ()
    outside: tuple[str, ...] = ()
    quiet: bool = False  # shown only when it does not pass
    about: str = ""  # what a pass means, where that is part of what its checks establish


def _named(
    name: str, rule: Callable[[Project, Any], Outcome] | None = None, **args: object
) -> PlannedCheck:
    """A check; or one rule, run with that check's codes."""
    check = all_checks()[name]
    return PlannedCheck(replace(check, function=rule) if rule else check, Target(args))


def _planned(project: Project, *names: str, **args: object) -> list[PlannedCheck]:
    found = (entry for name in names for entry in entries_of(project, all_checks()[name]))
    return [entry for entry in found if entry.error or args.items() <= entry.target.args.items()]


def declaration_rows(project: Project, *, lenient: bool = False) -> Iterator[AuditRow]:
    document, filled = project.document, [_named(_UNFILLED), _named(_STRUCTURE)]

    def section(name: str, key: str, *more: PlannedCheck, quiet: bool = False) -> AuditRow:
        """A row that asks whether one section of the manifest is filled in."""
        about = f"{key} is filled in"
        return AuditRow(name, key, [*filled, *more], (key,), quiet=quiet, about=about)

    structure = _planned(project, _STRUCTURE, "project.keys_unique")
    yield AuditRow("manifest.json_schema", project.manifest.name, structure)
    yield section("manifest.schema", "schema")
    yield section("manifest.project", "project")
    yield section("interpretation.objective", "interpretation.objective", quiet=True)
    rationale = _named("project.assumptions_have_rationale")
    yield section("interpretation.assumptions", "interpretation.assumptions", rationale)
    yield from _source_rows(project)
    yield from _override_rows(project)

    crs = _planned(project, "geodata.crs_not_used_for_metrics", "geodata.analysis_crs_is_metric")
    if not lenient:
        crs.append(_named("geodata.analysis_crs_is_metric", audit_rules.never_in_degrees))
    systems, steps = ("processing.analysis_crs", "processing.storage_crs"), "processing.steps"
    graph = _named("project.graph_resolves")
    processing = section("processing.declaration", "processing", quiet=True)
    yield replace(processing, outside=(*systems, steps), about="")
    yield AuditRow("processing.crs", "processing", [*crs, *filled], systems)
    yield AuditRow("processing.graph", steps, [graph, *filled], (steps,), about="the steps connect")
    safe_paths = _named(_UNFILLED, audit_rules.output_paths_safe)
    yield section("outputs.declaration", "outputs", graph, safe_paths)

    roles = []
    if document.presentation.map.layers:
        roles.append(_named("presentation.layers_use_semantic_roles"))
    yield section("presentation.declaration", "presentation", *roles)
    yield section("warnings.declaration", "warnings", quiet=not document.warnings)
    yield from _runtime_rows(project, lenient=lenient)
    yield replace(section("validation.declaration", "validation"), outside=_JUDGED_BY_VERIFY)


_JUDGED_BY_VERIFY = ("validation.expectations", "validation.metamorphic", "validation.suites")


def _source_rows(project: Project) -> Iterator[AuditRow]:
    sources, secrets = project.document.sources, [_named("provenance.no_inline_credentials")]
    if not sources:
        yield AuditRow("sources.provenance", "sources", [_named("provenance.rationale_present")])
    for key, source in sources.items():
        at, described = f"sources.{key}", _named("provenance.source_described", source=key)
        access = _named("provenance.every_source_has_provider_and_access")
        terms, about = (f"{at}.license",), f"source {key} is fully described"
        yield AuditRow("source.provenance", at, [described, access], (at,), terms, about=about)
        copy = _named("provenance.pin_covers_source", opened_copy_is_pinned, source=key)
        pinned = _named("provenance.source_pinned", source=key)
        yield AuditRow("source.pin", f"{at}.pin", [pinned, copy])
        named = source.access.connection is not None
        yield AuditRow(
            "source.credentials",
            f"{at}.access.connection" if named else at,
            secrets,
            (at,),
            quiet=not named,
            about="the connection is a reference",
        )
        licence = _named("provenance.license_present_where_required", required_for=[key])
        yield AuditRow("source.license", f"{at}.license", [licence, described], terms)
        if counted := _planned(project, "provenance.bounded_api_completeness", source=key):
            yield AuditRow("source.completeness", at, counted)
    if sources:
        each, name = tuple(f"sources.{key}" for key in sources), project.manifest.name
        yield AuditRow("source.credentials", name, secrets, outside=each, quiet=True)


def _override_rows(project: Project) -> Iterator[AuditRow]:
    overrides = project.document.overrides
    each = tuple(f"overrides[{index}]" for index in range(len(overrides)))
    yield AuditRow(
        "overrides.declaration", "overrides", [_named(_STRUCTURE)], ("overrides",), each, quiet=True
    )
    described = _planned(
        project, "overrides.every_override_has_provenance", "overrides.evidence_not_placeholder"
    )
    formed = _planned(project, "overrides.declarations_valid")
    for at, override in zip(each, overrides, strict=True):
        about = f"override {override.id} is attributed and evidenced"
        yield AuditRow("override.declaration", at, described, (at,), about=about)
        own_rows = (f"{at}.id", f"{at}.geometry_file")
        yield AuditRow("override.declaration", at, formed, (at,), own_rows, about=about)
        yield AuditRow("override.geometry_file", at, formed, (f"{at}.geometry_file",), quiet=True)
    ids = tuple(f"{at}.id" for at in each)
    yield AuditRow("overrides.ids", "overrides", formed, ids, about="no override id repeats")


def _runtime_rows(project: Project, *, lenient: bool) -> Iterator[AuditRow]:
    at, declared = "runtime.implementation", project.document.runtime.implementation
    pipeline = _planned(project, "project.one_canonical_pipeline")
    yield AuditRow("runtime.pipeline", f"{at}.pipeline", pipeline)
    if declared.dependencies or (declared.has("dependencies") and not lenient):
        listed = _named("project.runtime_declared", audit_rules.dependencies_listed)
        yield AuditRow("runtime.dependencies", f"{at}.dependencies", [listed])
    if parameters := _planned(project, "project.parameters_match_steps"):
        yield AuditRow("runtime.parameters", f"{at}.parameters", parameters)
    recorded = _named("project.runtime_declared", completeness.environment_recorded)
    yield AuditRow("runtime.environment", "runtime.environment", [recorded])


def artifact_rows(project: Project, *, lenient: bool = False) -> Iterator[AuditRow]:
    report, strays = records.report_path(project), [_named("project.no_undeclared_files")]
    if project.document.outputs:
        yield AuditRow(
            "outputs.files", "outputs", _planned(project, "project.declared_files_exist")
        )
    for name, folder in (
        ("outputs.undeclared_derived_files", "data/derived"),
        ("overrides.undocumented_files", "data/overrides"),
    ):
        is_absent, about = not project.is_folder(folder), f"{folder} holds only declared files"
        yield AuditRow(name, folder, strays, (folder,), quiet=is_absent, about=about)
    yield AuditRow("project.readme", "README.md", [_named("project.has_readme")])
    if wanted := _planned(project, "qgis.project_present"):
        yield AuditRow("qgis.project", QGIS_PROJECT, wanted)
    for name, check in (
        ("qgis.layer_crs", "qgis.every_layer_declares_crs"),
        ("qgis.datasource_formats", "qgis.datasources_portable"),
        ("qgis.layer_crs_data", "qgis.layer_crs_matches_data"),
    ):
        if project.document.presentation.primary_view == "map":
            for entry in _planned(project, check):
                yield AuditRow(name, entry.target.args.get("path", QGIS_PROJECT), [entry])

    reported = _planned(
        project,
        "validation.report_passed",
        "validation.required_all_present",
        "validation.no_implicit_pass",
        "validation.warning_or_failed_propagates_to_status",
        "project.status_agrees_with_validation_report",
    )
    if not lenient:
        rule = audit_rules.status_follows_report
        reported.append(_named("validation.report_passed", rule, **report_arguments(project)))
    yield AuditRow("validation.report", report, reported)
    if project.is_file(report) and (applied := _planned(project, "overrides.reported_applied")):
        yield AuditRow("overrides.application", report, applied)
    record = "runs.latest" if lenient else audit_rules.latest_record(project)  # a copy's varies
    yield AuditRow("runs.latest", record, _planned(project, "validation.run_record_matches"))
    yield from _sample_rows(project)
    if project.document.project.status != "failed" or lenient:
        is_final = _planned(project, "project.status_is_final")
        yield AuditRow("project.status_consistency", "project.status", is_final, quiet=True)


def preflight_rows(project: Project) -> Iterator[AuditRow]:
    if project.is_file(name := audit_rules.latest_record(project)):
        present = _named("validation.run_record_matches", audit_rules.present_files_match)
        yield AuditRow("runs.present_files", name, [present])
    yield from _sample_rows(project)


def _sample_rows(project: Project) -> Iterator[AuditRow]:
    if any(name.endswith(".json") for name in project.files(records.RUNS_FOLDER)):
        not_promoted = _named("validation.sample_run_not_promoted")
        yield AuditRow("runs.sample_isolation", records.RUNS_FOLDER, [not_promoted])
