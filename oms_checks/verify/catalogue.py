"""Describe the checks to another program, and agree on a version with it."""

import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any, cast

from oms_checks import __version__
from oms_checks.checks.registry import all_checks
from oms_checks.core import compatibility
from oms_checks.core.compatibility import CHECK_API_VERSION, MATCHED_VERSION, PACKAGE_VERSION
from oms_checks.core.jsonable import jsonable
from oms_checks.core.records.catalogue import (
    ApiInfo,
    Catalogue,
    CatalogueItem,
    Negotiation,
    ParameterRecord,
)

_WITHOUT_PROJECT_DIR = "rerun.clean_execution_succeeded"


class CheckAPIError(ValueError):
    """The caller named an unknown check, the wrong arguments or a malformed version."""


@dataclass(frozen=True)
class CheckParameter:
    name: str
    required: bool
    default: Any = None

    def to_dict(self) -> ParameterRecord:
        record: ParameterRecord = {"name": self.name, "required": self.required}
        return record if self.required else record | {"default": jsonable(self.default)}


@dataclass(frozen=True)
class CheckDescriptor:
    name: str
    module: str
    dimension: str
    oracle_free: bool
    summary: str
    parameters: tuple[CheckParameter, ...]

    def to_dict(self) -> CatalogueItem:
        parameters = [item.to_dict() for item in self.parameters]
        return cast(CatalogueItem, asdict(self) | {"parameters": parameters})


DIMENSIONS = {name.partition(".")[0]: item.dimension.value for name, item in all_checks().items()}
CHECK_MODULES = tuple(DIMENSIONS)
KNOWN_ANSWER_CHECKS = frozenset(name for name, item in all_checks().items() if not item.oracle_free)


def describe_check(name: str) -> CheckDescriptor:
    """Raises `CheckAPIError` for an unknown name."""
    if not (check := all_checks().get(name) if isinstance(name, str) else None):
        raise CheckAPIError(f"there is no check {name!r}; `oms checks` lists them")
    parameters = []
    for key, field in check.args_model.model_fields.items():
        default = None if field.is_required() or field.default == () else field.default
        parameters.append(CheckParameter(field.alias or key, field.is_required(), default))
    if name != _WITHOUT_PROJECT_DIR:
        parameters.append(CheckParameter("project_dir", False, "."))
    family = name.partition(".")[0]
    return CheckDescriptor(
        name, family, check.dimension.value, check.oracle_free, check.summary, (*parameters,)
    )


def list_checks() -> list[CheckDescriptor]:
    """Every check that `run_check` takes: family by family, and by name within each."""
    return sorted(
        map(describe_check, all_checks()), key=lambda d: (CHECK_MODULES.index(d.module), d.name)
    )


def catalogue() -> Catalogue:
    return {
        "schema": "openmapstack-check-catalogue/v1",
        "api_version": CHECK_API_VERSION,
        "package_version": PACKAGE_VERSION,
        "checks": [item.to_dict() for item in list_checks()],
    }


def api_info() -> ApiInfo:
    """What this package provides. `package_version` starts with the version that it matches."""
    checks = all_checks().values()
    return {
        "schema": compatibility.API_INFO_SCHEMA,
        "package": "oms-verify",
        "package_version": PACKAGE_VERSION,
        "own_version": __version__,
        "matches": {"package": "openmapstack", "version": MATCHED_VERSION},
        "check_api_version": CHECK_API_VERSION,
        "project_schema": compatibility.PROJECT_SCHEMA,
        "skill_snapshot_schemas": [f"openmapstack-skill-snapshot/v{n}" for n in (1, 2)],
        "benchmark_arm_schemas": [f"openmapstack-benchmark-arm/v{n}" for n in (1, 2)],
        "result_schemas": {
            "check": compatibility.CHECK_RESULT_SCHEMA,
            "verify": compatibility.VERIFY_RESULT_SCHEMA,
        },
        "statuses": list(compatibility.STATUSES),
        "dimensions": sorted({item.dimension.value for item in checks}),
        "checks": len(checks),
        "oracle_free_checks": sum(item.oracle_free for item in checks),
        "known_answer_checks": sorted(KNOWN_ANSWER_CHECKS),
    }


def negotiate(
    *,
    required_api: str = CHECK_API_VERSION,
    min_package_version: str | None = None,
    required_checks: Iterable[str] | None = None,
) -> Negotiation:
    """List every need that we do not meet. `min_package_version` is a version of `openmapstack`."""
    problems = []
    if required_api != CHECK_API_VERSION:
        problems.append(f"the check API is {CHECK_API_VERSION}, not {required_api}")
    if min_package_version is not None and _parse_version(min_package_version) > _parse_version(
        MATCHED_VERSION
    ):
        problems.append(
            f"we match openmapstack {MATCHED_VERSION}, which is older than {min_package_version}"
        )
    if absent := sorted(set(required_checks or ()) - all_checks().keys()):
        problems.append(f"these checks are not provided: {', '.join(absent)}")
    return {
        "schema": "openmapstack-api-negotiation/v1",
        "compatible": not problems,
        "package_version": PACKAGE_VERSION,
        "check_api_version": CHECK_API_VERSION,
        "problems": problems,
    }


def _parse_version(version: str) -> tuple[int, ...]:
    if not (found := re.match(r"(\d{1,9})\.(\d{1,9})\.(\d{1,9})", str(version))):
        raise CheckAPIError(f"{version!r} is not a version; give one like {MATCHED_VERSION}")
    return tuple(map(int, found.groups()))
