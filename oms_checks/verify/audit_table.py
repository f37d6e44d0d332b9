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
    within: tuple[
        str, ...
    ] = ()  # of the faults that a check lists, only those at these places count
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


def declaration_rows(project: Project, *, lenient: bool) -> Iterator[AuditRow]:
    document, filled = project.document, [_named(_UNFILLED), _named(_STRUCTURE)]

    def section(name: str, key: str, *more: PlannedCheck, quiet: bool = False) -> AuditRow:
        return AuditRow(
            name, key, [*filled, *more], (key,), quiet=quiet, about=f"{key} is filled in"
        )

    yield AuditRow(
        "manifest.json_schema",
        project.manifest.name,
        _planned(project, _STRUCTURE, "project.keys_unique"),
    )
    yield section("manifest.schema", "schema")
    yield section("manifest.project", "project")
    yield section("interpretation.objective", "interpretation.objective", quiet=True)
    yield section(
        "interpretation.assumptions",
        "interpretation.assumptions",
        _named("project.assumptions_have_rationale"),
    )
    yield from _source_rows(project)
    yield from _override_rows(project)
    crs = _planned(project, "geodata.crs_not_used_for_metrics", "geodata.analysis_crs_is_metric")
    crs += (
        [] if lenient else [_named("geodata.analysis_crs_is_metric", audit_rules.never_in_degrees)]
    )
    systems, graph = (
        ("processing.analysis_crs", "processing.storage_crs"),
        _named("project.graph_resolves"),
    )
    yield AuditRow(
        "processing.declaration",
        "processing",
        filled,
        ("processing",),
        (*systems, "processing.steps"),
        quiet=True,
    )
    yield AuditRow("processing.crs", "processing", [*crs, *filled], systems)
    yield AuditRow(
        "processing.graph",
        "processing.steps",
        [graph, *filled],
        ("processing.steps",),
        about="the steps connect",
    )
    yield section(
        "outputs.declaration", "outputs", graph, _named(_UNFILLED, audit_rules.output_paths_safe)
    )
    roles = (
        [_named("presentation.layers_use_semantic_roles")]
        if document.presentation.map.layers
        else []
    )
    yield section("presentation.declaration", "presentation", *roles)
    yield section("warnings.declaration", "warnings", quiet=not document.warnings)
    yield from _runtime_rows(project, lenient=lenient)
    yield AuditRow(
        "validation.declaration",
        "validation",
        filled,
        ("validation",),
        _JUDGED_BY_VERIFY,
        about="validation is filled in",
    )


_JUDGED_BY_VERIFY = ("validation.expectations", "validation.metamorphic", "validation.suites")


def _source_rows(project: Project) -> Iterator[AuditRow]:
    sources, secrets = project.document.sources, [_named("provenance.no_inline_credentials")]
    if not sources:
        yield AuditRow("sources.provenance", "sources", [_named("provenance.rationale_present")])
    for key, source in sources.items():
        at, described = f"sources.{key}", _named("provenance.source_described", source=key)
        access = _named("provenance.every_source_has_provider_and_access")
        yield AuditRow(
            "source.provenance",
            at,
            [described, access],
            (at,),
            (f"{at}.license",),
            about=f"source {key} is fully described",
        )
        copy = _named("provenance.pin_covers_source", opened_copy_is_pinned, source=key)
        yield AuditRow(
            "source.pin", f"{at}.pin", [_named("provenance.source_pinned", source=key), copy]
        )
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
        yield AuditRow("source.license", f"{at}.license", [licence, described], (f"{at}.license",))
        if counted := _planned(project, "provenance.bounded_api_completeness", source=key):
            yield AuditRow("source.completeness", at, counted)
    if sources:
        yield AuditRow(
            "source.credentials",
            project.manifest.name,
            secrets,
            outside=tuple(f"sources.{key}" for key in sources),
            quiet=True,
        )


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
        yield AuditRow(
            "override.declaration",
            at,
            formed,
            (at,),
            (f"{at}.id", f"{at}.geometry_file"),
            about=about,
        )
        yield AuditRow("override.geometry_file", at, formed, (f"{at}.geometry_file",), quiet=True)
    yield AuditRow(
        "overrides.ids",
        "overrides",
        formed,
        tuple(f"{at}.id" for at in each),
        about="no override id repeats",
    )


def _runtime_rows(project: Project, *, lenient: bool) -> Iterator[AuditRow]:
    at, declared = "runtime.implementation", project.document.runtime.implementation
    yield AuditRow(
        "runtime.pipeline", f"{at}.pipeline", _planned(project, "project.one_canonical_pipeline")
    )
    if declared.dependencies or (declared.has("dependencies") and not lenient):
        yield AuditRow(
            "runtime.dependencies",
            f"{at}.dependencies",
            [_named("project.runtime_declared", audit_rules.dependencies_listed)],
        )
    if parameters := _planned(project, "project.parameters_match_steps"):
        yield AuditRow("runtime.parameters", f"{at}.parameters", parameters)
    yield AuditRow(
        "runtime.environment",
        "runtime.environment",
        [_named("project.runtime_declared", completeness.environment_recorded)],
    )


def artifact_rows(project: Project, *, lenient: bool) -> Iterator[AuditRow]:
    report, strays = records.report_path(project), [_named("project.no_undeclared_files")]
    if project.document.outputs:
        yield AuditRow(
            "outputs.files", "outputs", _planned(project, "project.declared_files_exist")
        )
    for name, folder in (
        ("outputs.undeclared_derived_files", "data/derived"),
        ("overrides.undocumented_files", "data/overrides"),
    ):
        yield AuditRow(
            name,
            folder,
            strays,
            (folder,),
            quiet=not project.is_folder(folder),
            about=f"{folder} holds only declared files",
        )
    yield AuditRow("project.readme", "README.md", [_named("project.has_readme")])
    if wanted := _planned(project, "qgis.project_present"):
        yield AuditRow("qgis.project", QGIS_PROJECT, wanted)
    for name, check in (
        ("qgis.layer_crs", "qgis.every_layer_declares_crs"),
        ("qgis.datasource_formats", "qgis.datasources_portable"),
        ("qgis.layer_crs_data", "qgis.layer_crs_matches_data"),
    ):
        for entry in (
            _planned(project, check) if project.document.presentation.primary_view == "map" else ()
        ):
            yield AuditRow(name, entry.target.args.get("path", QGIS_PROJECT), [entry])
    names = (
        "report_passed",
        "required_all_present",
        "no_implicit_pass",
        "warning_or_failed_propagates_to_status",
    )
    reported = _planned(
        project,
        *(f"validation.{name}" for name in names),
        "project.status_agrees_with_validation_report",
    )
    if not lenient:
        reported.append(
            _named(
                "validation.report_passed",
                audit_rules.status_follows_report,
                **report_arguments(project),
            )
        )
    yield AuditRow("validation.report", report, reported)
    if project.is_file(report) and (applied := _planned(project, "overrides.reported_applied")):
        yield AuditRow("overrides.application", report, applied)
    record = "runs.latest" if lenient else audit_rules.latest_record(project)  # a copy's varies
    yield AuditRow(
        "runs.latest",
        record,
        _planned(project, "validation.run_record_matches"),
    )
    yield from _sample_rows(project)
    if project.document.project.status != "failed" or lenient:
        yield AuditRow(
            "project.status_consistency",
            "project.status",
            _planned(project, "project.status_is_final"),
            quiet=True,
        )


def preflight_rows(project: Project) -> Iterator[AuditRow]:
    if project.is_file(name := audit_rules.latest_record(project)):
        yield AuditRow(
            "runs.present_files",
            name,
            [_named("validation.run_record_matches", audit_rules.present_files_match)],
        )
    yield from _sample_rows(project)


def _sample_rows(project: Project) -> Iterator[AuditRow]:
    if any(name.endswith(".json") for name in project.files(records.RUNS_FOLDER)):
        yield AuditRow(
            "runs.sample_isolation",
            records.RUNS_FOLDER,
            [_named("validation.sample_run_not_promoted")],
        )
