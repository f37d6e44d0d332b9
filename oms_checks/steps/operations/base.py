"""What every operation of the step language has, and the types of its settings."""

import inspect
import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator, WithJsonSchema

from oms_checks.core.findings import Json
from oms_checks.steps.units import Unit, unit_in

if TYPE_CHECKING:
    from oms_checks.steps.replay.run import StepContext
    from oms_checks.steps.replay.table import Table

MANY = 1000  # inputs


class Group(Enum):
    ROWS = "Rows"
    COLUMNS = "Columns"
    TABLES = "Tables"
    GEOMETRY = "Geometry"
    MEASURES = "Measures"
    TWO_LAYERS = "Two layers"
    RASTERS = "Rasters"
    NETWORKS = "Networks"
    OTHER = "Other work"


def setting(
    default: Any, meaning: str, also: str = "", words: Mapping[Any, str] | None = None
) -> Any:
    """`also` has its other names. `words` has, for each value, the other words for that value."""
    spelt = {word: value for value, text in (words or {}).items() for word in text.split()}
    extra: Json = {"also": also.split(), "words": spelt}
    return Field(default, description=meaning, json_schema_extra=extra)


@dataclass(frozen=True)
class Distance:
    number: float
    unit: Unit | None = None  # None for that of the CRS

    def metres(self, crs_unit_m: float = 1) -> float:
        return self.number * (self.unit.metres if self.unit else crs_unit_m)

    def __str__(self) -> str:
        return f"{self.number:,.10g} {self.unit.name if self.unit else ''}".strip()


def _distance(value: object) -> Distance:
    if isinstance(value, Distance):
        return value
    if isinstance(value, dict) and value.keys() == {"value", "unit"}:
        value = f"{value['value']} {value['unit']}"
    found = re.fullmatch(r"\s*(-?\d[\d_]*\.?\d*(?:e[+-]?\d\d?)?)\s*([A-Za-z _]*)", str(value))
    unit = unit_in(found[2]) if found else None
    if not found or (found[2] and not (unit and unit.dimension == 1)):
        raise ValueError("should be a distance, such as 500 m")
    return Distance(float(found[1]), unit)


def _unit(value: object) -> Unit:
    if not (unit := value if isinstance(value, Unit) else unit_in(value)):
        raise ValueError("should be a unit, such as m, km, ft, m2, ha or km2")
    return unit


def names_in(value: object) -> Any:
    """One name, a list of them, or several with commas between."""
    if isinstance(value, str):
        return tuple(name.strip() for name in value.split(",") if name.strip())
    return value


Length = Annotated[
    Distance, PlainValidator(_distance), WithJsonSchema({"type": ["number", "string"]})
]
UnitName = Annotated[Unit, PlainValidator(_unit), WithJsonSchema({"type": "string"})]
Names = Annotated[tuple[str, ...], BeforeValidator(names_in)]
Value = bool | int | float | str | None
OUTPUT_FIELD = (
    "output_column out_field out_column new_field new_column result_field result_column as "
    "field_name column_name output_name into target_field target_column"
)
FIELD = "column attribute input_field input_column source_field source_column value_field variable"
FIELDS = "field column fields attributes attribute"
GROUP_BY = "groupby group groups per partition_by within within_group group_field group_fields"


class Operation(BaseModel):
    """A subclass's docstring is its manual page, and its fields are the settings of a step."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    name: ClassVar[str]
    group: ClassVar[Group]
    aliases: ClassVar[str] = ""
    presets: ClassVar[Mapping[str, Json]] = {}  # groups of aliases that also give settings
    # Patterns of settings that only say what it does anyway: of the name, and of the value.
    truisms: ClassVar[Mapping[str, str]] = {}
    inputs: ClassVar[tuple[int, int]] = (1, 1)  # the fewest and the most
    # What it does, as a sentence about its inputs (`first`, `second`, `third`, `others`) and its
    # settings. A part in square brackets is left out if it names one that is not given.
    says: ClassVar[str]
    example: ClassVar[str]  # its settings, as a step would have them
    chooses_rows: ClassVar[bool] = False  # it may drop or repeat rows of its input
    regroups: ClassVar[bool] = False  # its rows are not those of its input
    reshapes: ClassVar[bool] = False
    measures: ClassVar[bool] = False  # it needs a CRS that is fit to measure in
    reads_raster: ClassVar[bool | None] = False  # whether an input is a raster; None if it may be
    gives_raster: ClassVar[bool] = False

    crs: str | int | None = setting(
        None,
        "The CRS that it works in. The default is the layer's own, or `processing.analysis_crs`.",
        "epsg srid working_crs analysis_crs measure_crs measured_in in_crs projection metric_crs "
        "area_crs distance_crs",
    )

    @classmethod
    def prepare(cls, settings: Json) -> Json:
        """Restate settings that are written in a form of their own, before they are named."""
        return settings

    @classmethod
    def is_truism(cls, name: str, value: object) -> bool:
        known = (x for kind in cls.__mro__ for x in vars(kind).get("truisms", {}).items())
        word = snake(value)
        return any(re.fullmatch(key, name) and re.fullmatch(said, word) for key, said in known)

    @classmethod
    def doc(cls) -> str:
        return inspect.cleandoc(cls.__doc__ or "")

    @property
    def writes(self) -> tuple[str, ...]:
        """The columns that it is declared to write."""
        return tuple(as_list(getattr(self, "output_field", None) or ()))

    def check(self) -> None:
        """Raise `ExpressionRefused` if it has an expression that we cannot read."""

    def fits(self, inputs: int) -> bool:
        """Whether its settings make sense with so many inputs."""
        return True

    def replay(self, run: "StepContext", table: "Table") -> "Table":
        """Its result, given its first input. Further inputs are in `run.others`.

        One that needs much geospatial code has a function in `steps.replay` instead of this method.
        """
        raise run.cannot_follow(f"{self.name} is not replayed")

    def but(self, **changes: Any) -> Any:
        return self.model_copy(update=changes)


def snake(text: object) -> str:
    """`Join attributes`, `joinAttributes` and `join-attributes` as `join_attributes`."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", str(text))
    return "_".join(re.findall(r"[^\W_]+", spaced.lower()))


def take(settings: Json, names: str) -> Any:
    """Remove the first of these settings that is there, and return its value."""
    return next((settings.pop(name) for name in names.split() if name in settings), None)


def as_list(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def field_as_output(settings: Json, inputs: str) -> Json:
    """`field` is the column to write, where one of these settings names the column to read."""
    for name in ("field", "column", "name"):
        others = set(inputs.split()) - {name}
        if name in settings and "output_field" not in settings and others & settings.keys():
            settings["output_field"] = settings.pop(name)
    return settings
