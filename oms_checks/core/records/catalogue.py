"""The records of the check API, and those of `oms explain`."""

from typing import Annotated, Any, Literal, NotRequired, Required, TypedDict, final

from msgspec import Meta

from oms_checks.core.findings import Json
from oms_checks.core.records.fields import Count, DimensionName, StatusName, Version


@final
class NamedCheckResult(TypedDict):
    schema: Literal["openmapstack-check-result/v1"]
    api_version: Literal["openmapstack-check-api/v1"]
    package_version: Version
    check: Annotated[str, Meta(pattern=r"^[a-z_]+\.[a-z_]+$")]
    dimension: DimensionName
    oracle_free: bool
    args: Json
    status: StatusName
    code: str | None
    detail: str
    data: Json


@final
class CheckMisuse(TypedDict):
    schema: Literal["openmapstack-check-result/v1"]
    status: Literal["not_testable"]
    code: Literal["consumer_error"]
    error: str


class Negotiation(TypedDict):
    schema: Literal["openmapstack-api-negotiation/v1"]
    compatible: bool
    package_version: Version
    check_api_version: str
    problems: list[str]


class PackageVersion(TypedDict):
    package: str
    version: str


class ResultSchemas(TypedDict):
    check: str
    verify: str


class ApiInfo(TypedDict):
    schema: Literal["openmapstack-api-info/v1"]
    package: str
    package_version: Version
    own_version: NotRequired[str]
    matches: NotRequired[PackageVersion]
    check_api_version: str
    project_schema: str
    skill_snapshot_schemas: list[str]
    benchmark_arm_schemas: list[str]
    result_schemas: ResultSchemas
    statuses: list[str]
    dimensions: list[str]
    checks: Count
    oracle_free_checks: Count
    known_answer_checks: list[str]
    negotiation: NotRequired[Negotiation]


class ParameterRecord(TypedDict):
    name: str
    required: bool
    default: NotRequired[Any]


class CatalogueItem(TypedDict):
    name: str
    module: str
    dimension: DimensionName
    oracle_free: bool
    summary: str
    parameters: list[ParameterRecord]


class Catalogue(TypedDict):
    schema: Literal["openmapstack-check-catalogue/v1"]
    api_version: str
    package_version: Version
    checks: list[CatalogueItem]


class CodeHelp(TypedDict):
    code: str
    status: StatusName
    meaning: str


class CheckHelp(TypedDict):
    name: str
    dimension: str
    kind: str
    needs: str | None
    text: str
    codes: list[CodeHelp]


class SettingHelp(ParameterRecord):
    meaning: str
    values: list[str]
    also: list[str]
    words: dict[str, list[str]]


class OperationHelp(TypedDict, total=False):
    name: Required[str]
    group: Required[str]
    text: Required[str]
    inputs: str
    example: str
    aliases: list[str]
    settings: list[SettingHelp]
    functions: dict[str, list[str]]


class AnyStepHelp(TypedDict):
    settings: dict[str, list[str]]
    notes: list[str]


class Help(TypedDict):
    schema: Literal["oms-explanation/v1"]
    common_codes: list[CodeHelp]
    checks: list[CheckHelp]
    operations: NotRequired[list[OperationHelp]]
    any_step: NotRequired[AnyStepHelp]
