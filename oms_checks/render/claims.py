"""What an expectation claims, as a clause that a reader can hold against its source."""

from oms_checks.checks.registry import all_checks
from oms_checks.core.findings import Json
from oms_checks.core.records.reports import CheckRecord
from oms_checks.core.status import Status

_BOUNDS = {
    "equals": "",
    "at_least": "at least ",
    "min": "at least ",
    "at_most": "at most ",
    "max": "at most ",
}


def claim_in_words(args: Json) -> str:
    """`args` are an expectation's, with its `check`. Any of them may be absent or malformed."""
    path, field = args.get("path", "an output"), args.get("field", "a column")
    row = f"{args.get('id_field', 'the key')} {args.get('id')}"
    bounds = " and ".join(
        f"{word}{_format_value(args[name])}" for name, word in _BOUNDS.items() if name in args
    )
    match args.get("check"):
        case "geodata.row_count":
            return f"the number of rows in {path} is {bounds or 'not stated'}"
        case "geodata.feature_present":
            return f"{path} has a row with {row}"
        case "geodata.feature_absent":
            return f"{path} has no row with {row}"
        case "geodata.feature_field_equals":
            return f"{field} is {bounds or 'not stated'} for {row} in {path}"
        case "geodata.field_range":
            return f"every {field} in {path} is {bounds or 'within no stated range'}"
        case "geodata.field_sum":
            where = f", where {_format_value(args['filter'])}," if args.get("filter") else ""
            tolerance = args.get("tolerance")
            slack = f", give or take {_format_value(tolerance)}" if tolerance else ""
            return f"the total of {field} in {path}{where} is {bounds or 'not stated'}{slack}"
    return f"{path} passes {args.get('check') or 'a check that is not named'}"


def _format_value(value: object) -> str:
    if isinstance(value, dict):
        return " and ".join(f"{name} is {_format_value(item)}" for name, item in value.items())
    if isinstance(value, int | float) and not isinstance(value, bool):
        return f"{value:,}"
    return "null" if value is None else str(value)


def is_contradicted(check: CheckRecord) -> bool:
    """Whether the claim was compared with an output and is false, which a missing file is not."""
    used = all_checks().get(str(check.get("args", {}).get("check")))
    own = {code.name for code in used.codes} - {"missing_argument"} if used else set()
    return check["status"] == Status.FAILED and check.get("code") in own
