"""Compare a dataset with an answer that is known from elsewhere.

These are planned only through an attested expectation. In a file of several layers they read the
first one that has the columns they name, and say which. A raster is read as a row for each cell
with data, with the columns `x`, `y` and one for each band.
"""

import math
from dataclasses import replace
from datetime import date
from functools import partial
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator, Field, StrictBool, StrictFloat, StrictInt, StrictStr

from oms_checks.checks.registry import KNOWN_ANSWER, check
from oms_checks.checks.shared import EMPTY, MISSING_ARGUMENT, PathArgs
from oms_checks.core.errors import FileMissing
from oms_checks.core.findings import Code, Outcome, passed
from oms_checks.core.text import plural
from oms_checks.project.folder import Project

if TYPE_CHECKING:
    from oms_checks.datasets.model import Layer

FIX = "find the step where the result departs from the known answer, and correct it"
known_answer = partial(check, applies=None, planned=KNOWN_ANSWER, manifest=False)

Count = Annotated[StrictInt, Field(ge=0)] | None
Bound = Annotated[StrictFloat, Field(allow_inf_nan=False)] | None
Scalar = StrictBool | StrictInt | StrictFloat | StrictStr | date | None


def _layer(project: Project, path: str, *columns: str) -> tuple["Layer", str]:
    """The layer to read, and what to call it."""
    if project.is_raster(path):
        from oms_checks.datasets.rasters.layers import cells

        dataset = project.rasters(path)
        dataset = replace(dataset, layers=tuple(map(cells, dataset.layers)))
    else:
        dataset = project.dataset(path)
    layer = dataset.layer_with(*columns)
    return layer, f"layer {layer.name} of {path}" if len(dataset.layers) > 1 else path


class RowCountArgs(PathArgs):
    equals: Count = None
    at_least: Count = None
    at_most: Count = None


NOT_EQUAL = Code.failure("row_count_equals", "The count is not the known one.")
TOO_FEW = Code.failure("row_count_at_least", "There are too few rows.")
TOO_MANY = Code.failure("row_count_at_most", "There are too many rows.")


@known_answer("geodata.row_count", codes=[NOT_EQUAL, TOO_FEW, TOO_MANY, MISSING_ARGUMENT])
async def row_count(project: Project, args: RowCountArgs) -> Outcome:
    """The number of rows is within inclusive bounds."""
    from oms_checks.datasets.measures import ROWS

    if args.equals is args.at_least is args.at_most is None:
        return MISSING_ARGUMENT.found("no bound is given", fix="give equals, at_least or at_most")
    layer, name = _layer(project, args.path)
    rows = await project.scanner.measure(layer, ROWS)
    has, where = f"{name} has {plural(rows, 'row')}", args.where
    if args.equals is not None and rows != args.equals:
        return NOT_EQUAL.found(f"{has}, not {args.equals:,}", fix=FIX, where=where, rows=rows)
    if args.at_least is not None and rows < args.at_least:
        return TOO_FEW.found(
            f"{has}, fewer than {args.at_least:,}", fix=FIX, where=where, rows=rows
        )
    if args.at_most is not None and rows > args.at_most:
        return TOO_MANY.found(f"{has}, more than {args.at_most:,}", fix=FIX, where=where, rows=rows)
    return passed(f"{has}, as expected", rows=rows)


class FeatureArgs(PathArgs):
    id_field: str
    id: Scalar

    @property
    def feature(self) -> str:
        return f"{self.id_field} {self.id!r}"


ABSENT = Code.failure("feature_missing", "No row has that id.")


@known_answer("geodata.feature_present", codes=[ABSENT])
async def feature_present(project: Project, args: FeatureArgs) -> Outcome:
    """Some row has the given id."""
    from oms_checks.datasets.measures import lookup

    layer, name = _layer(project, args.path, args.id_field)
    if not (await project.scanner.measure(layer, lookup(args.id_field, args.id))).found:
        return ABSENT.found(f"{args.feature} is not in {name}", fix=FIX, where=args.where)
    return passed(f"{args.feature} is in {name}")


PRESENT = Code.failure("feature_present", "A row has that id.")
NO_FILE = Code.untested("file_missing", "A missing file does not show an absence.")


@known_answer("geodata.feature_absent", codes=[PRESENT], errors={FileMissing: NO_FILE})
async def feature_absent(project: Project, args: FeatureArgs) -> Outcome:
    """No row has the given id. A null id matches nulls."""
    from oms_checks.datasets.measures import lookup

    layer, name = _layer(project, args.path, args.id_field)
    if found := (await project.scanner.measure(layer, lookup(args.id_field, args.id))).found:
        message = f"{args.feature} is in {name}, but should not be"
        return PRESENT.found(message, fix=FIX, where=args.where, samples=found.samples)
    return passed(f"{args.feature} is not in {name}, as expected")


class FieldEqualsArgs(FeatureArgs):
    field: str
    equals: Scalar


NOT_FOUND = Code.failure("feature_not_found", "No row has that id.")
OTHER_VALUE = Code.failure("field_value_mismatch", "A row with that id has another value.")


@known_answer("geodata.feature_field_equals", codes=[NOT_FOUND, OTHER_VALUE])
async def feature_field_equals(project: Project, args: FieldEqualsArgs) -> Outcome:
    """Every row with the given id has the given value. Numbers are compared as numbers."""
    from oms_checks.datasets.measures import lookup

    layer, name = _layer(project, args.path, args.id_field, args.field)
    measure = lookup(args.id_field, args.id, args.field, args.equals)
    result, where = await project.scanner.measure(layer, measure), args.where
    if not result.found:
        return NOT_FOUND.found(f"{args.feature} is not in {name}", fix=FIX, where=where)
    if samples := result.differing.samples:
        message = f"for {args.feature} in {name}, {samples[0]['reason']}, not {args.equals!r}"
        return OTHER_VALUE.found(message, fix=FIX, where=where, samples=samples)
    return passed(f"for {args.feature} in {name}, {args.field} is {args.equals!r}")


class RangeArgs(PathArgs):
    field: str
    min: Bound = None
    max: Bound = None


OUT_OF_RANGE = Code.failure("field_out_of_range", "A value is outside the bounds.")
NULLS = Code.warning("null_values", "Some rows have no value to test.")


@known_answer("geodata.field_range", codes=[OUT_OF_RANGE, NULLS, EMPTY, MISSING_ARGUMENT])
async def field_range(project: Project, args: RangeArgs) -> Outcome:
    """Every value of a column is within inclusive bounds. NaN counts as null."""
    from oms_checks.datasets.measures import spread

    if args.min is args.max is None:
        return MISSING_ARGUMENT.found("no bound is given", fix="give min or max")
    low = -math.inf if args.min is None else args.min
    high = math.inf if args.max is None else args.max
    layer, name = _layer(project, args.path, args.field)
    result = await project.scanner.measure(layer, spread(args.field, low, high))
    subject = f"{result.rows:,} values of {args.field} in {name}"
    bounds = f"[{low:.15g}, {high:.15g}]"
    where, fill = args.where, "find the step that should fill this column"
    if outside := result.outside:
        message = f"{outside.count:,} of {subject} are outside {bounds}"
        return OUT_OF_RANGE.found(message, fix=FIX, where=where, samples=outside.samples)
    if result.null.count == result.rows:
        return EMPTY.found(f"{args.field} in {name} has no values", fix=fill, where=where)
    if null := result.null:
        message = f"{null.count:,} of {subject} are null; the rest are within {bounds}"
        return NULLS.found(message, fix=fill, where=where, samples=null.samples)
    return passed(f"all {subject} are within {bounds}")


def _condition(text: str) -> str:
    from oms_checks.datasets.expressions import syntax

    if not syntax.condition(text):
        raise ValueError("should be a condition on columns, such as state = 'GA' AND year >= 1990")
    return text


class SumArgs(PathArgs):
    field: str
    equals: Annotated[StrictFloat, Field(allow_inf_nan=False)]
    tolerance: Annotated[StrictFloat, Field(allow_inf_nan=False, ge=0)] = 0
    filter: Annotated[StrictStr, AfterValidator(_condition)] | None = None


OTHER_SUM = Code.failure("field_sum_mismatch", "The total is not the known one.")


@known_answer("geodata.field_sum", codes=[OTHER_SUM, NULLS, EMPTY])
async def field_sum(project: Project, args: SumArgs) -> Outcome:
    """A column adds up to a known total, within an absolute tolerance.

    With `filter`, only the rows for which that condition is true count. Nulls add nothing, and make
    a matching total a warning.
    """
    from oms_checks.datasets.expressions import syntax
    from oms_checks.datasets.expressions.measure import total

    condition = syntax.condition(args.filter)
    layer, name = _layer(project, args.path, args.field, *(condition.columns if condition else ()))
    found = await project.scanner.measure(layer, total(args.field, condition))
    rows = plural(found.rows, "row") + (f" where {args.filter}" if condition else "")
    has = f"{name} has {args.field} summing to {found.value:,.15g} in {rows}"
    where = args.where
    known = f"{args.equals:,.15g}" + (f" ± {args.tolerance:,.15g}" if args.tolerance else "")
    if not abs(found.value - args.equals) <= args.tolerance + found.noise:
        return OTHER_SUM.found(f"{has}, not {known}", fix=FIX, where=where, sum=found.value)
    if found.null.count == found.rows:
        fix = "check the column and the filter"
        return EMPTY.found(f"{name} has no value of {args.field} in {rows}", fix=fix, where=where)
    if null := found.null:
        message = f"{has}, as expected, but {null.count:,} of them have no value"
        return NULLS.found(
            message, fix="fill them, with 0 if so", where=where, samples=null.samples
        )
    return passed(f"{has}, as expected ({known})", sum=found.value)
