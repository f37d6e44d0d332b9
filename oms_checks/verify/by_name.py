"""Run one check by its name, as the `openmapstack-check-result/v1` record."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from oms_checks.checks.project.manifest import declared_entrypoint
from oms_checks.checks.registry import DeclaredCheck, Target, all_checks
from oms_checks.checks.shared import report_arguments
from oms_checks.core.compatibility import CHECK_API_VERSION, CHECK_RESULT_SCHEMA, PACKAGE_VERSION
from oms_checks.core.findings import Json, Outcome
from oms_checks.core.jsonable import jsonable
from oms_checks.core.records.catalogue import NamedCheckResult
from oms_checks.core.secrets import environment_redactor
from oms_checks.core.text import listing
from oms_checks.project.folder import MANIFEST_NAME, Project
from oms_checks.verify.catalogue import CheckAPIError, CheckDescriptor, describe_check
from oms_checks.verify.failures import outcome_of
from oms_checks.verify.plan import PlannedCheck
from oms_checks.verify.runner import run, unless_changed


def run_check(
    name: str, workspace: str | os.PathLike[str], args: Mapping[str, Any] | None = None
) -> NamedCheckResult:
    """Run a check on the project in `workspace`, or in its folder `args["project_dir"]`.

    A wrong name or argument raises `CheckAPIError`. Whatever else goes wrong is in the result.
    """
    described, check, given = describe_check(name), all_checks()[name], dict(args or {})
    hide = environment_redactor()
    values = _validate_arguments(described, given)
    try:
        base = Path(workspace).absolute()
        base, manifest = (base.parent, base.name) if base.is_file() else (base, MANIFEST_NAME)
        project = Project(base / values.pop("project_dir", ".") / manifest, bare=not check.manifest)
        hide = project.redactor
        values = {key: _coerce_argument(project, name, key, value) for key, value in values.items()}
        if "other_project_dir" in values:
            values["other_project_dir"] = str(base / values["other_project_dir"])
        entry = PlannedCheck(check, Target(_manifest_defaults(project, check) | values))
        [result] = unless_changed(project, run(project, [entry]))
        outcome = result.outcome
    except Exception as error:
        outcome = outcome_of(error, check)
    return {
        "schema": CHECK_RESULT_SCHEMA,
        "api_version": CHECK_API_VERSION,
        "package_version": PACKAGE_VERSION,
        "check": name,
        "dimension": described.dimension,
        "oracle_free": described.oracle_free,
        "args": hide.document(jsonable(given)),
        "status": outcome.status.value,
        "code": outcome.code,
        "detail": hide.text(outcome.message),
        "data": hide.document(jsonable(_result_data(outcome))),
    }


def _validate_arguments(described: CheckDescriptor, given: Json) -> Json:
    """The arguments, with paths as text, and without optional ones that are null."""
    required = {item.name: item.required for item in described.parameters}
    fix = f"it takes {listing(required, most=20)}"
    if unknown := sorted(map(str, given.keys() - required.keys())):
        raise CheckAPIError(f"{described.name} has no argument {listing(unknown)}; {fix}")
    if absent := [name for name, needed in required.items() if needed and name not in given]:
        raise CheckAPIError(f"{described.name} needs {listing(absent)}; {fix}")
    kept = [name for name in given if given[name] is not None or required[name]]
    return {name: _paths_as_text(given[name]) for name in kept}


def _paths_as_text(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_paths_as_text(item) for item in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _coerce_argument(project: Project, name: str, key: str, value: Any) -> Any:
    """Accept what a manifest would not: 9.0 for a count, or a full path into the project."""
    if key in ("paths", "files", "wrapper_paths") and isinstance(value, list):
        return [_coerce_argument(project, name, "path", item) for item in value]
    if isinstance(value, str) and (key.endswith("path") or key in ("dashboard", "runs_dir")):
        real = Path(os.path.realpath(value)) if Path(value).is_absolute() else None
        if real and real.is_relative_to(project.root):
            return real.relative_to(project.root).as_posix()
    if key in ("min", "max") and isinstance(value, str):
        return float(value)
    if name == "geodata.row_count" and isinstance(value, float) and value.is_integer():
        return int(value)
    return [value] if key == "statuses" and isinstance(value, str) else value


def _manifest_defaults(project: Project, check: DeclaredCheck) -> Json:
    """Where the manifest names a file, that is the default."""
    known = {**report_arguments(project), **next(declared_entrypoint(project)).args}
    return {name: value for name, value in known.items() if name in check.args_model.model_fields}


def _result_data(outcome: Outcome) -> Json:
    more = {
        "where": [place.to_json() for place in outcome.where],
        "fix": outcome.fix,
        "evidence": outcome.evidence,
        "others": [
            {"code": x.code, "detail": x.message, **_result_data(x)} for x in outcome.others
        ],
    }
    return {**outcome.data, **{name: value for name, value in more.items() if value}}
