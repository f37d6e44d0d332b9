"""Models of `processing`, `outputs` and `runtime`: what is computed, and how."""

import re
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal

from pydantic import Field

from oms_checks.core.paths import normalise
from oms_checks.manifest.fields import (
    ClosedManifestModel,
    EncodingName,
    KeyRequired,
    ManifestModel,
    NoPlaceholder,
    Required,
    Text,
    Word,
    Words,
)

_EPSG = re.compile(r"EPSG:\s*(\d{4,6})(?!\d)", re.IGNORECASE)
LANGUAGE = "oms-steps/v1"
# Each may name an input.
INPUT_SETTINGS = (
    *("left", "right", "other", "with", "mask", "overlay", "origins", "demand", "zones", "points"),
    *(
        "destinations",
        "facilities",
        "network",
        "graph",
        "raster",
        "template",
        "align_to",
        "match_grid",
        "grid",
    ),
)


class Step(ManifestModel):
    id: Annotated[Text, NoPlaceholder] = None
    operation: Annotated[Text, NoPlaceholder] = None
    input: Words = Field(default_factory=list)
    source: Words = Field(default_factory=list)
    target: Words = Field(default_factory=list)
    inputs: Words = Field(default_factory=list)
    output: Words = Field(default_factory=list)
    override: Words = Field(default_factory=list)
    overrides: Words = Field(default_factory=list)
    crs: Any = None
    expression: Any = None
    output_field: Any = None
    drafted: Any = None

    @property
    def reads(self) -> list[str]:
        """The symbols that this step takes in, its main input first."""
        left, *others = (
            [name] if isinstance(name := self.extra(key), str) else [] for key in INPUT_SETTINGS
        )
        named = [*left, *self.input, *self.source, *self.inputs, *self.target]
        return named + [name for names in others for name in names if name not in named]

    @property
    def writes(self) -> list[str]:
        names = (name.strip() for entry in self.output for name in entry.split(","))
        return [name for name in names if name]

    @property
    def override_ids(self) -> list[str]:
        return [*self.override, *self.overrides]


class Processing(ManifestModel):
    analysis_crs: Annotated[Text, Required, NoPlaceholder] = None
    storage_crs: Annotated[Text, NoPlaceholder] = None
    language: Text = None
    steps: Annotated[list[Step], Required] = Field(default_factory=list)


class TableDeclaration(ManifestModel):
    columns: list[Any] = Field(default_factory=list)
    key: Words = Field(default_factory=list)


class Conserved(ClosedManifestModel):
    field: Annotated[Text, Required] = None
    source: Annotated[Text, Required] = None
    source_field: Text = None
    tolerance: float | None = Field(None, ge=0)
    relative_tolerance: float | None = Field(None, ge=0)


class Invariants(ClosedManifestModel):
    keeps_rows_of: Text = None
    unique_key: Words = Field(default_factory=list)
    conserves: list[Conserved] = Field(default_factory=list)


class Output(ManifestModel):
    path: Annotated[Text, NoPlaceholder] = None
    format: Annotated[Text, NoPlaceholder] = None
    generated_by: Annotated[Text, NoPlaceholder] = None
    role: Text = None
    crs: Text = None
    encoding: EncodingName = None
    kind: Literal["geodata", "table", "document"] | None = None
    table: TableDeclaration | None = None
    invariants: Invariants = Field(default_factory=Invariants)
    downloads: list[Word] = Field(default_factory=list)

    @property
    def declared_crs(self) -> str | None:
        """The EPSG codes in `format`, else the `crs` key. `storage_crs` is never a default."""
        codes = dict.fromkeys(_EPSG.findall(self.format or ""))
        return " / ".join(f"EPSG:{code}" for code in codes) or self.crs

    @property
    def download_paths(self) -> list[str]:
        """The copies that `downloads` implies: `path` with each format as its suffix."""
        if not self.path:
            return []
        path = PurePosixPath(normalise(self.path))
        return [(path.parent / f"{path.stem}.{suffix}").as_posix() for suffix in self.downloads]


class Binding(ClosedManifestModel):
    argument: Text = None
    environment: Text = None


class Parameter(ClosedManifestModel):
    id: Annotated[Text, Required] = None
    type: Annotated[Literal["integer", "number", "string"] | None, Required] = None
    canonical: Annotated[Any, KeyRequired] = None
    binding: Annotated[Binding, Required] = Field(default_factory=Binding)
    step: Text = None
    field: Text = None
    role: Literal["sample_area", "sample_rows", "sample_fraction"] | None = None
    sample: Any = None
    description: Text = None


class Implementation(ManifestModel):
    pipeline: Text = None
    command: str | list[Word] | None = None
    interpreter_path: Text = None
    requirements: Text = None
    recorded_by: Any = None
    dependencies: list[Word] = Field(default_factory=list)
    parameters: list[Parameter] = Field(default_factory=list)


class Runtime(ManifestModel):
    implementation: Annotated[Implementation, Required] = Field(default_factory=Implementation)
    environment: dict[str, Any] = Field(default_factory=dict)
