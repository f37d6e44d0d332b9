"""The model of a whole manifest."""

from typing import Annotated, Any, Literal

from pydantic import Field

from oms_checks.manifest.evidence import Runs, Validation
from oms_checks.manifest.fields import KeyRequired, ManifestModel, NoPlaceholder, Required, Text
from oms_checks.manifest.presentation import Delivery, Presentation
from oms_checks.manifest.processing import Output, Processing, Runtime
from oms_checks.manifest.sources import Override, Source


class Identity(ManifestModel):
    """What the analysis is, and the question that it answers."""

    id: Annotated[Text, Required, NoPlaceholder] = None  #: A short name, used for its reports.
    title: Annotated[Text, Required, NoPlaceholder] = None  #: A title for readers.
    question: Annotated[Text, Required, NoPlaceholder] = None  #: The question that it answers.
    created_at: Annotated[Text, Required, NoPlaceholder] = None  #: When it was started.
    updated_at: Annotated[Text, Required, NoPlaceholder] = None  #: When it was last changed or run.
    #: Each recorded run sets this.
    status: Annotated[
        Literal["draft", "in_progress", "validated", "warning", "failed"] | None, Required
    ] = None
    aoi: Any = None  #: The area of interest, as `{bbox: [xmin, ymin, xmax, ymax], crs: CRS}`.


class Assumption(ManifestModel):
    """A choice that the question left open, such as a threshold or a unit."""

    id: Annotated[Text, NoPlaceholder] = None  #: A name that is unique in this list.
    statement: Text = None  #: What you assumed.
    rationale: Text = None  #: Why that is reasonable.


class Interpretation(ManifestModel):
    """How you read the question."""

    objective: Annotated[Text, Required, NoPlaceholder] = None  #: What you set out to compute.
    assumptions: Annotated[list[Assumption], KeyRequired] = Field(default_factory=list)


class Caveat(ManifestModel):
    """A limitation that readers of the result should know about."""

    id: Annotated[Text, NoPlaceholder] = None  #: A name that is unique in this list.
    severity: Annotated[Text, NoPlaceholder] = None  #: How much it matters, such as `medium`.
    issue: Annotated[Text, NoPlaceholder] = None  #: Its kind, such as `incomplete_source`.
    statement: Annotated[Text, NoPlaceholder] = None  #: The limitation, in a sentence.
    mitigation: Annotated[Text, NoPlaceholder] = None  #: What a reader should do about it.


class Document(ManifestModel):
    """These are the keys at the top level of `project.yaml`."""

    #: The name and version of the format.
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
