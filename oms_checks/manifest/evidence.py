"""Models of `validation` and `runs`: what the project says about its own correctness."""

from typing import Annotated, Any, Literal

from pydantic import Field

from oms_checks.manifest.fields import (
    ClosedManifestModel,
    KeyRequired,
    ManifestModel,
    NoPlaceholder,
    Required,
    Text,
    Word,
    Words,
)


class DomainCheck(ManifestModel):
    name: Annotated[Text, NoPlaceholder] = None
    expression: Any = None


ATTESTED_TEXTS = ("verified_by", "verified_against", "verified_at")
ATTESTED_DIGESTS = ("evidence_sha256", "expectation_sha256", "inputs_hash")


class Attestation(ClosedManifestModel):
    status: Annotated[Literal["unverified", "verified"] | None, Required] = None
    reason: Text = None
    verified_by: Text = None
    verified_against: Text = None
    verified_at: Text = None
    evidence_sha256: Text = None
    expectation_sha256: Text = None
    inputs_hash: Text = None
    evidence_path: Text = None


class Expectation(ClosedManifestModel):
    id: Annotated[Text, Required] = None
    check: Annotated[Text, Required] = None
    args: Annotated[dict[str, Any] | None, Required] = None
    attestation: Annotated[Attestation, Required] = Field(default_factory=Attestation)


class RelationSource(ClosedManifestModel):
    path: Annotated[Text, Required] = None
    layer: Text = None


Finite = Annotated[float, Field(allow_inf_nan=False, strict=True)]


class VariantDeclaration(ClosedManifestModel):
    multiply: Finite | None = None
    add: Finite | None = None
    crs: Text = None
    mode: Literal["round_trip", "delivered"] = "round_trip"
    parts: int = Field(2, ge=2, le=64)
    scale: Finite | None = None
    parameters: Words = Field(default_factory=list)


class Measures(ClosedManifestModel):
    additive: Words = Field(default_factory=list)
    per: Literal["key", "total"] = "key"
    areas: Words = Field(default_factory=list)
    lengths: Words = Field(default_factory=list)
    unchanged: Words = Field(default_factory=list)


class Tolerance(ClosedManifestModel):
    ignored_fields: list[Word] = Field(default_factory=list)
    round_numbers: int | None = Field(None, ge=0)
    absolute: Finite | None = Field(None, ge=0)
    relative: Finite | None = Field(None, ge=0, lt=1)
    metres: Finite | None = Field(None, gt=0)


class RelationLimits(ClosedManifestModel):
    timeout_s: float = Field(600, gt=0)
    max_source_bytes: int = Field(64 * 2**20, gt=0)


RelationName = Literal[
    "input_permutation_invariance",
    "duplicate_resistance",
    "positive_buffer_monotonicity",
    "crs_round_trip_stability",
    "subset_additivity",
    "area_scale_consistency",
]


class Relation(ClosedManifestModel):
    id: Annotated[Text, Required] = None
    relation: Annotated[RelationName | None, Required] = None
    outputs: Annotated[list[Word], Required] = Field(default_factory=list)
    key: Annotated[Text, Required] = None
    description: Text = None
    seed: int = 7
    tolerance: Tolerance = Field(default_factory=Tolerance)
    limits: RelationLimits = Field(default_factory=RelationLimits)
    source: RelationSource | None = None
    sources: list[RelationSource] = Field(default_factory=list)
    parameter: Text = None
    variant: VariantDeclaration = Field(default_factory=VariantDeclaration)
    measures: Measures = Field(default_factory=Measures)
    preconditions: dict[str, Any] = Field(default_factory=dict)


class Suite(ClosedManifestModel):
    id: Annotated[Text, Required] = None
    path: Annotated[Text, Required] = None
    output: Text = None
    source: Text = None
    layer: Text = None


class AcceptedHazard(ClosedManifestModel):
    code: Annotated[Text, Required] = None
    reason: Annotated[Text, Required] = None
    file: Text = None
    line: int | None = Field(None, ge=1)


class Validation(ManifestModel):
    required: Annotated[list[Word], KeyRequired, NoPlaceholder] = Field(default_factory=list)
    domain_checks: Annotated[list[DomainCheck], KeyRequired] = Field(default_factory=list)
    expectations: list[Expectation] = Field(default_factory=list)
    metamorphic: list[Relation] = Field(default_factory=list)
    suites: list[Suite] = Field(default_factory=list)
    accepted_hazards: list[AcceptedHazard] = Field(default_factory=list)

    @property
    def declared_ids(self) -> list[str]:
        """The checks that the pipeline promises to report."""
        names = [*self.required, *(check.name for check in self.domain_checks)]
        return [name for name in names if name]


class FileReference(ManifestModel):
    path: Text = None


class LatestRun(ManifestModel):
    id: Annotated[Text, KeyRequired] = None
    started_at: Annotated[Text, KeyRequired] = None
    completed_at: Annotated[Text, KeyRequired] = None
    status: Annotated[Text, KeyRequired] = None
    inputs_hash: Annotated[Text, KeyRequired] = None
    outputs_hash: Annotated[Text, KeyRequired] = None
    validation_report: Annotated[FileReference, KeyRequired] = Field(default_factory=FileReference)
    record: FileReference = Field(default_factory=FileReference)


class Runs(ManifestModel):
    latest: Annotated[LatestRun, Required] = Field(default_factory=LatestRun)
