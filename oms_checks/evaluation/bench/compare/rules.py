"""How an artifact is compared with its reference: OpenMapBench's `evaluation.strict`."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, NonNegativeFloat

from oms_checks.core.findings import Json
from oms_checks.manifest.typed import Model

Names = Annotated[
    tuple[str, ...], BeforeValidator(lambda x: [x] if isinstance(x, str) else x or ())
]
Predicate = Literal["within", "covered_by", "intersects", "contains", "covers", "disjoint"]
Own = Literal["field_equals_geometry", "field_equals_measure", "field_range", "unique"]


@dataclass(frozen=True)
class Item:
    """One condition of a comparison. `held` is None if it could not be tested."""

    id: str
    held: bool | None
    detail: str
    data: Json = field(default_factory=dict)


class NumberTolerance(Model):
    absolute: NonNegativeFloat = 0
    relative: NonNegativeFloat = 0


class JsonCheck(Model):
    path: str
    operator: Literal["<", "<=", "==", "!=", ">=", ">"] = "=="
    value: Any = None


class TableRules(Model):
    key: Names = ()
    ignore_order: bool = True
    columns: Names = ()
    required_columns: Names = ()
    ignore_columns: Names = ()
    numeric_tolerance: dict[str, NumberTolerance] = Field(default_factory=dict)

    def tolerance(self, column: str) -> NumberTolerance:
        given = self.numeric_tolerance
        return given.get(column) or given.get("default") or NumberTolerance()


class GeometryRules(Model):
    metric: Literal["auto", "ignore", "symmetric_difference_ratio", "hausdorff_distance", "iou"] = (
        "auto"
    )
    tolerance: NonNegativeFloat | None = None
    comparison_crs: str | None = None
    require_valid: bool = True
    match: Literal["union", "entity"] = "union"
    key: Names = ()


class VectorCheck(NumberTolerance):
    type: Predicate | Own | Literal["relation", "count_per_input"]
    predicate: Predicate | None = None
    input_role: str = ""
    key: str = ""
    input_key: str = ""
    count: int = 1
    field: str = ""
    x: str = "x"
    y: str = "y"
    crs: str | None = None
    tolerance: NonNegativeFloat = 0
    measure: Literal["area", "length"] = "area"
    min: float | None = None
    max: float | None = None
    allow_null: bool = False


class Strict(TableRules):
    absolute_tolerance: NonNegativeFloat = 0
    relative_tolerance: NonNegativeFloat = 0
    json_checks: tuple[JsonCheck, ...] = ()
    crs: Literal["exact", "ignore"] = "exact"
    feature_count: Literal["exact", "ignore"] = "ignore"
    geometry: GeometryRules = GeometryRules()
    attributes: TableRules | None = None
    vector_checks: tuple[VectorCheck, ...] = ()


class Wanted(Model):
    """What kind of artifact is wanted."""

    kind: Literal["scalar", "table", "vector", "raster", "file"] = "file"
    layer: str | None = None
    geometry_type: str | None = None
    crs: str | None = None
    required_fields: Names = ()
