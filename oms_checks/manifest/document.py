"""The model of a whole manifest."""

from typing import Annotated, Any, Literal

from pydantic import Field

from oms_checks.manifest.evidence import Runs, Validation
from oms_checks.manifest.fields import KeyRequired, ManifestModel, NoPlaceholder, Required, Text
from oms_checks.manifest.presentation import Delivery, Presentation
from oms_checks.manifest.processing import Output, Processing, Runtime
from oms_checks.manifest.sources import Override, Source


class Identity(ManifestModel):
    id: Annotated[Text, Required, NoPlaceholder] = None
    title: Annotated[Text, Required, NoPlaceholder] = None
    question: Annotated[Text, Required, NoPlaceholder] = None
    created_at: Annotated[Text, Required, NoPlaceholder] = None
    updated_at: Annotated[Text, Required, NoPlaceholder] = None
    status: Annotated[
        Literal["draft", "in_progress", "validated", "warning", "failed"] | None, Required
    ] = None
    aoi: Any = None


class Assumption(ManifestModel):
    id: Annotated[Text, NoPlaceholder] = None
    statement: Text = None
    rationale: Text = None


class Interpretation(ManifestModel):
    objective: Annotated[Text, Required, NoPlaceholder] = None
    assumptions: Annotated[list[Assumption], KeyRequired] = Field(default_factory=list)


class Caveat(ManifestModel):
    id: Annotated[Text, NoPlaceholder] = None
    severity: Annotated[Text, NoPlaceholder] = None
    issue: Annotated[Text, NoPlaceholder] = None
    statement: Annotated[Text, NoPlaceholder] = None
    mitigation: Annotated[Text, NoPlaceholder] = None


class Document(ManifestModel):
    schema_id: Annotated[Literal["openmapstack-project/v1"] | None, Required] = Field(
        None, alias="schema"
    )
    project: Annotated[Identity, Required] = Field(default_factory=Identity)
    interpretation: Annotated[Interpretation, Required] = Field(default_factory=Interpretation)
    sources: Annotated[dict[str, Source], Required] = Field(default_factory=dict)
    overrides: Annotated[list[Override], KeyRequired] = Field(default_factory=list)
    processing: Annotated[Processing, Required] = Field(default_factory=Processing)
    outputs: Annotated[dict[str, Output], Required] = Field(default_factory=dict)
    validation: Annotated[Validation, Required] = Field(default_factory=Validation)
    presentation: Annotated[Presentation, KeyRequired] = Field(default_factory=Presentation)
    runtime: Annotated[Runtime, Required] = Field(default_factory=Runtime)
    runs: Annotated[Runs, Required] = Field(default_factory=Runs)
    warnings: list[Caveat] = Field(default_factory=list)
    delivery: Delivery | None = None
