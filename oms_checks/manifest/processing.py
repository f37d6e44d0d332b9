"""Models of `processing`, `outputs` and `runtime`: what is computed, and how."""

import re
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal, TypeGuard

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
    *("destinations", "facilities", "network", "graph"),
    *("raster", "template", "align_to", "match_grid", "grid"),
)


def is_input_name(value: object) -> TypeGuard[str]:
    """And not a sentence, as in `grid: that of the first scene`."""
    return isinstance(value, str) and value.count(" ") < 2


class Step(ManifestModel):
    """One step of the method. Its further keys are the settings of its operation."""

    id: Annotated[Text, NoPlaceholder] = None  #: A name that is unique among the steps.
    operation: Annotated[Text, NoPlaceholder] = None  #: What it does, such as `buffer`.
    input: Words = Field(default_factory=list)  #: The layer that supplies its rows.
    source: Words = Field(default_factory=list)  #: The same as `input`.
    target: Words = Field(default_factory=list)  #: The second layer.
    inputs: Words = Field(default_factory=list)  #: All its layers, the main one first.
    output: Words = Field(default_factory=list)  #: A name for its result.
    override: Words = Field(default_factory=list)  #: The ids of overrides that it applies.
    overrides: Words = Field(default_factory=list)  #: The same as `override`.
    crs: Any = None  #: The CRS that it works in.
    expression: Any = None  #: Its formula or condition.
    output_field: Any = None  #: The column that it writes.
    drafted: Any = None  #: `true` on a step that `oms steps draft` wrote, until you review it.

    @property
    def reads(self) -> list[str]:
        """The symbols that this step takes in, its main input first."""
        left, *others = (
            [name] if is_input_name(name := self.extra(key)) else [] for key in INPUT_SETTINGS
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
    """The method of the analysis."""

    analysis_crs: Annotated[Text, Required, NoPlaceholder] = None  #: The CRS to measure in.
    storage_crs: Annotated[Text, NoPlaceholder] = None  #: The CRS in which results are stored.
    language: Text = None  #: With `oms-steps/v1`, an output that departs from the steps fails.
    steps: Annotated[list[Step], Required] = Field(default_factory=list)


class TableDeclaration(ManifestModel):
    """The columns of an output that is a table."""

    columns: list[Any] = Field(default_factory=list)  #: Each has a `name` and a `type`.
    key: Words = Field(default_factory=list)  #: The columns that identify a row.


class Conserved(ClosedManifestModel):
    """A column whose total must equal the total of a source's column."""

    field: Annotated[Text, Required] = None  #: The column of the output.
    source: Annotated[Text, Required] = None  #: The key of the source.
    source_field: Text = None  #: The source's column, if it has another name.
    tolerance: float | None = Field(None, ge=0)  #: An absolute margin, by default 0.
    relative_tolerance: float | None = Field(None, ge=0)  #: By default 1e-9.


class Invariants(ClosedManifestModel):
    """Promises about an output. Breaking one fails verification."""

    keeps_rows_of: Text = None  #: It has as many rows as this source, and the same keys.
    unique_key: Words = Field(default_factory=list)  #: These columns identify a row.
    conserves: list[Conserved] = Field(default_factory=list)


class Output(ManifestModel):
    """A file that the pipeline writes."""

    path: Annotated[Text, NoPlaceholder] = None  #: The file, relative to the project.
    format: Annotated[Text, NoPlaceholder] = None  #: Such as `GeoPackage (EPSG:27700)`.
    generated_by: Annotated[Text, NoPlaceholder] = None  #: The id of its last step.
    role: Text = None  #: What it is for. `download_format` marks a copy of another output.
    crs: Text = None  #: Its CRS, if `format` names none.
    encoding: EncodingName = None  #: The encoding of its text, if that is not Unicode.
    kind: Literal["geodata", "table", "document"] | None = None  #: By default, detected.
    table: TableDeclaration | None = None
    invariants: Invariants = Field(default_factory=Invariants)
    downloads: list[Word] = Field(default_factory=list)  #: Suffixes of its copies.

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
    """How the value reaches the pipeline. Give exactly one of the two keys."""

    argument: Text = None  #: A command-line flag, such as `--max-distance`.
    environment: Text = None  #: An environment variable, such as `MAX_DISTANCE`.


class Parameter(ClosedManifestModel):
    """A value that can be passed to the pipeline, such as a distance."""

    id: Annotated[Text, Required] = None  #: The name to use in `run.parameter(id)`.
    type: Annotated[Literal["integer", "number", "string"] | None, Required] = None
    canonical: Annotated[Any, KeyRequired] = None  #: Its value in the official result.
    binding: Annotated[Binding, Required] = Field(default_factory=Binding)
    step: Text = None  #: The id of the step that states the same value.
    field: Text = None  #: The setting of that step that states it.
    #: Marks a parameter that selects a sample of the data.
    role: Literal["sample_area", "sample_rows", "sample_fraction"] | None = None
    sample: Any = None  #: The value that `oms run --sample` uses.
    description: Text = None  #: A note for readers.


class Implementation(ManifestModel):
    """How to start the pipeline. It needs either `pipeline` or `command`."""

    pipeline: Text = None  #: The script.
    command: str | list[Word] | None = None  #: The command that runs the analysis.
    interpreter_path: Text = None  #: The Python to run it with, inside the project.
    requirements: Text = None  #: The file that lists the packages that it needs.
    recorded_by: Any = None  #: With `oms`, `oms run` keeps the run's records for the script.
    dependencies: list[Word] = Field(default_factory=list)  #: Other files that it needs.
    parameters: list[Parameter] = Field(default_factory=list)


class Runtime(ManifestModel):
    """The code, and what it runs on."""

    implementation: Annotated[Implementation, Required] = Field(default_factory=Implementation)
    environment: dict[str, Any] = Field(default_factory=dict)  #: Software versions.
