"""The model of a whole manifest."""

from typing import Annotated, Any, Literal

from pydantic import Field

from oms_checks.manifest.evidence import Runs, Validation
from oms_checks.manifest.fields import KEY, Entry, S, Text, V
from oms_checks.manifest.presentation import Delivery, Presentation
from oms_checks.manifest.processing import Output, Processing, Runtime
from oms_checks.manifest.sources import Override, Source


class Identity(Entry):
    id: Annotated[Text, S, V] = None
    title: Annotated[Text, S, V] = None
    question: Annotated[Text, S, V] = None
    created_at: Annotated[Text, S, V] = None
    updated_at: Annotated[Text, S, V] = None
    status: Annotated[
        Literal["draft", "in_progress", "validated", "warning", "failed"] | None, S
    ] = None
    aoi: Any = None


class Assumption(Entry):
    id: Annotated[Text, V] = None
    statement: Text = None
    rationale: Text = None


class Interpretation(Entry):
    objective: Annotated[Text, S, V] = None
    assumptions: Annotated[list[Assumption], KEY] = Field(default_factory=list)


class Caveat(Entry):
    id: Annotated[Text, V] = None
    severity: Annotated[Text, V] = None
    issue: Annotated[Text, V] = None
    statement: Annotated[Text, V] = None
    mitigation: Annotated[Text, V] = None


class Document(Entry):
    schema_id: Annotated[Literal["openmapstack-project/v1"] | None, S] = Field(None, alias="schema")
    project: Annotated[Identity, S] = Field(default_factory=Identity)
    interpretation: Annotated[Interpretation, S] = Field(default_factory=Interpretation)
    sources: Annotated[dict[str, Source], S] = Field(default_factory=dict)
    overrides: Annotated[list[Override], KEY] = Field(default_factory=list)
    processing: Annotated[Processing, S] = Field(default_factory=Processing)
    outputs: Annotated[dict[str, Output], S] = Field(default_factory=dict)
    validation: Annotated[Validation, S] = Field(default_factory=Validation)
    presentation: Annotated[Presentation, KEY] = Field(default_factory=Presentation)
    runtime: Annotated[Runtime, S] = Field(default_factory=Runtime)
    runs: Annotated[Runs, S] = Field(default_factory=Runs)
    warnings: list[Caveat] = Field(default_factory=list)
    delivery: Delivery | None = None
