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
    """A condition that every row of the result must meet."""

    name: Annotated[Text, NoPlaceholder] = None  #: The id under which the pipeline reports it.
    expression: Any = None  #: The condition, such as `area_m2 >= 2000`.


ATTESTED_TEXTS = ("verified_by", "verified_against", "verified_at")
ATTESTED_DIGESTS = ("evidence_sha256", "expectation_sha256", "inputs_hash")


class Attestation(ClosedManifestModel):
    """Who checked the expectation, and against what. `oms attest` writes it."""

    status: Annotated[Literal["unverified", "verified"] | None, Required] = None
    reason: Text = None  #: A note, such as why it is still unverified.
    verified_by: Text = None  #: The reviewer.
    verified_against: Text = None  #: The independent source that the reviewer used.
    verified_at: Text = None  #: When it was reviewed.
    evidence_sha256: Text = None  #: The digest of the evidence file.
    expectation_sha256: Text = None  #: The digest of the check and its arguments.
    inputs_hash: Text = None  #: The digest of the inputs at the time of the review.
    evidence_path: Text = None  #: Where the project keeps the evidence file.


class Expectation(ClosedManifestModel):
    """A known answer about an output. It is tested only after someone has attested it."""

    id: Annotated[Text, Required] = None  #: It is reported as `expectation.<id>`.
    check: Annotated[Text, Required] = None  #: The check to run, such as `geodata.row_count`.
    args: Annotated[dict[str, Any] | None, Required] = None  #: The check's arguments.
    attestation: Annotated[Attestation, Required] = Field(default_factory=Attestation)


class RelationSource(ClosedManifestModel):
    """A source file that the relation changes."""

    path: Annotated[Text, Required] = None  #: The file, relative to the project.
    layer: Text = None  #: The layer, if the file has several.


Finite = Annotated[float, Field(allow_inf_nan=False, strict=True)]


class VariantDeclaration(ClosedManifestModel):
    """How the relation changes the inputs. Each relation uses only some of these keys."""

    multiply: Finite | None = None  #: Multiply the parameter by this.
    add: Finite | None = None  #: Or add this to the parameter.
    crs: Text = None  #: The CRS to transform the source to.
    mode: Literal["round_trip", "delivered"] = "round_trip"  #: Whether to transform it back.
    parts: int = Field(2, ge=2, le=64)  #: Split the source into 2 to 64 parts.
    scale: Finite | None = None  #: Scale all geometry by this factor.
    parameters: Words = Field(default_factory=list)  #: Distances that grow with the scale.


class Measures(ClosedManifestModel):
    """The columns that the relation compares, grouped by how they must respond."""

    additive: Words = Field(default_factory=list)  #: They must add up over the parts.
    per: Literal["key", "total"] = "key"  #: Add them up for each key, or in total.
    areas: Words = Field(default_factory=list)  #: They must grow by the square of the scale.
    lengths: Words = Field(default_factory=list)  #: They must grow by the scale.
    unchanged: Words = Field(default_factory=list)  #: They must stay the same.


class Tolerance(ClosedManifestModel):
    """How far the outputs of two runs may differ."""

    ignored_fields: list[Word] = Field(default_factory=list)  #: Columns to leave out.
    round_numbers: int | None = Field(None, ge=0)  #: Compare to this many decimals.
    absolute: Finite | None = Field(None, ge=0)  #: For numbers. The default is 1e-12.
    relative: Finite | None = Field(None, ge=0, lt=1)  #: For numbers, usually 1e-9.
    metres: Finite | None = Field(None, gt=0)  #: For vertices. The default is 1e-6.


class RelationLimits(ClosedManifestModel):
    timeout_s: float = Field(600, gt=0)  #: The seconds allowed for each run.
    max_source_bytes: int = Field(64 * 2**20, gt=0)  #: For each changed source.


RelationName = Literal[
    "input_permutation_invariance",
    "duplicate_resistance",
    "positive_buffer_monotonicity",
    "crs_round_trip_stability",
    "subset_additivity",
    "area_scale_consistency",
]


class Relation(ClosedManifestModel):
    """A metamorphic relation: a change to the inputs, and how the outputs must respond."""

    id: Annotated[Text, Required] = None  #: It is reported as `metamorphic.<id>`.
    relation: Annotated[RelationName | None, Required] = None  #: Which relation to test.
    #: The outputs to compare.
    outputs: Annotated[list[Word], Required] = Field(default_factory=list)
    key: Annotated[Text, Required] = None  #: The column that identifies a row in them.
    description: Text = None  #: A note for readers.
    seed: int = 7  #: The seed of a random shuffle or split.
    tolerance: Tolerance = Field(default_factory=Tolerance)
    limits: RelationLimits = Field(default_factory=RelationLimits)  #: Limits on time and size.
    source: RelationSource | None = None
    sources: list[RelationSource] = Field(default_factory=list)
    parameter: Text = None  #: The id of the parameter to raise.
    variant: VariantDeclaration = Field(default_factory=VariantDeclaration)
    measures: Measures = Field(default_factory=Measures)
    preconditions: dict[str, Any] = Field(default_factory=dict)  #: Why it applies here.


class Suite(ClosedManifestModel):
    """A Great Expectations suite, and the layer or table that it tests."""

    id: Annotated[Text, Required] = None  #: It is reported as `suite.<id>`.
    path: Annotated[Text, Required] = None  #: The suite's JSON file.
    output: Text = None  #: The key of the output to test.
    source: Text = None  #: Or the key of the source to test.
    layer: Text = None  #: The layer, if the file has several.


class AcceptedHazard(ClosedManifestModel):
    """A warning about one of the pipeline's calls that you have decided is harmless."""

    code: Annotated[Text, Required] = None  #: The warning's code.
    reason: Annotated[Text, Required] = None  #: Why it is harmless here.
    file: Text = None  #: Accept it only in this file.
    line: int | None = Field(None, ge=1)  #: Accept it only on this line.


class Validation(ManifestModel):
    """The tests that the project declares for itself."""

    #: The ids of the checks that the pipeline promises to report, such as `geometry_valid`.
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
    path: Text = None  #: The file, relative to the project.


class LatestRun(ManifestModel):
    """The run that made the delivered outputs. The recorder or `oms run` writes it."""

    id: Annotated[Text, KeyRequired] = None  #: The name of the run.
    started_at: Annotated[Text, KeyRequired] = None  #: When the run started.
    completed_at: Annotated[Text, KeyRequired] = None  #: When the run ended.
    status: Annotated[Text, KeyRequired] = None  #: `passed`, `warning` or `failed`.
    inputs_hash: Annotated[Text, KeyRequired] = None  #: One digest of all inputs.
    outputs_hash: Annotated[Text, KeyRequired] = None  #: One digest of all outputs.
    #: The pipeline's report on its own checks.
    validation_report: Annotated[FileReference, KeyRequired] = Field(default_factory=FileReference)
    record: FileReference = Field(default_factory=FileReference)  #: By default `runs/<id>.json`.


class Runs(ManifestModel):
    """The record of the pipeline's runs."""

    latest: Annotated[LatestRun, Required] = Field(default_factory=LatestRun)
