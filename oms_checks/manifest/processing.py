"""Models of `processing`, `outputs` and `runtime`: what is computed, and how."""

import re
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal

from pydantic import Field

from oms_checks.core.paths import normalise
from oms_checks.manifest.fields import (
    KEY,
    ClosedEntry,
    EncodingName,
    Entry,
    S,
    Text,
    V,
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


class Step(Entry):
    id: Annotated[Text, V] = None
    operation: Annotated[Text, V] = None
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


class Processing(Entry):
    analysis_crs: Annotated[Text, S, V] = None
    storage_crs: Annotated[Text, V] = None
    language: Text = None
    steps: Annotated[list[Step], S] = Field(default_factory=list)


class Table(Entry):
    columns: list[Any] = Field(default_factory=list)
    key: Words = Field(default_factory=list)


class Conserved(ClosedEntry):
    field: Annotated[Text, S] = None
    source: Annotated[Text, S] = None
    source_field: Text = None
    tolerance: float | None = Field(None, ge=0)
    relative_tolerance: float | None = Field(None, ge=0)


class Invariants(ClosedEntry):
    keeps_rows_of: Text = None
    unique_key: Words = Field(default_factory=list)
    conserves: list[Conserved] = Field(default_factory=list)


class Output(Entry):
    path: Annotated[Text, V] = None
    format: Annotated[Text, V] = None
    generated_by: Annotated[Text, V] = None
    role: Text = None
    crs: Text = None
    encoding: EncodingName = None
    kind: Literal["geodata", "table", "document"] | None = None
    table: Table | None = None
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


class Binding(ClosedEntry):
    argument: Text = None
    environment: Text = None


class Parameter(ClosedEntry):
    id: Annotated[Text, S] = None
    type: Annotated[Literal["integer", "number", "string"] | None, S] = None
    canonical: Annotated[Any, KEY] = None
    binding: Annotated[Binding, S] = Field(default_factory=Binding)
    step: Text = None
    field: Text = None
    role: Literal["sample_area", "sample_rows", "sample_fraction"] | None = None
    sample: Any = None
    description: Text = None


class Implementation(Entry):
    pipeline: Text = None
    command: str | list[Word] | None = None
    interpreter_path: Text = None
    requirements: Text = None
    recorded_by: Any = None
    dependencies: list[Word] = Field(default_factory=list)
    parameters: list[Parameter] = Field(default_factory=list)


class Runtime(Entry):
    implementation: Annotated[Implementation, S] = Field(default_factory=Implementation)
    environment: dict[str, Any] = Field(default_factory=dict)
