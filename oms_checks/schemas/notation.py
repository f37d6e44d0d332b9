"""A short way to write JSON Schemas."""

from typing import Any

from oms_checks.core.compatibility import STATUSES
from oms_checks.core.findings import Json

_TYPES = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    dict: "object",
    list: "array",
}


def shape(written: Any) -> Json:
    """A Python type, a one-item list, a mapping of fields, or a schema that is already made.

    A field whose name ends in `?` is optional. Unlisted fields are allowed.
    """
    if isinstance(written, Made):
        return dict(written)
    if isinstance(written, list):
        return {"type": "array", "items": shape(written[0])}
    if isinstance(written, dict):
        return {
            "type": "object",
            "required": [name for name in written if not name.endswith("?")],
            "properties": {name.removesuffix("?"): shape(item) for name, item in written.items()},
        }
    return {} if written is object else {"type": _TYPES[written]}


class Made(dict[str, Any]):
    pass


def one_of(*values: object) -> Made:
    return Made(enum=list(values)) if values[1:] else Made(const=values[0])


def either(*written: Any) -> Made:
    return Made(anyOf=list(map(shape, written)))


def nullable(written: Any) -> Made:
    return either(written, Made(type="null"))


def closed(fields: Json) -> Made:
    return Made(shape(fields), additionalProperties=False)


def mapping(values: Any) -> Made:
    return Made(type="object", additionalProperties=shape(values))


def text(pattern: str) -> Made:
    return Made(type="string", pattern=pattern)


def fields(written: Any, names: str) -> Json:
    return dict.fromkeys(names.split(), written)


def record(schema_id: str, content: Json) -> Json:
    return {"schema": one_of(schema_id), **content}


STATUS, COUNT, TEXT = one_of(*STATUSES), Made(type="integer", minimum=0), nullable(str)
DIGEST = text("^sha256:[0-9a-f]{64}$")
COUNTS = closed(dict.fromkeys(STATUSES, COUNT))
FILE = {"path": str, "sha256": DIGEST, "bytes": COUNT}


RECORDS: dict[str, Any] = {}


def add(name: str, *forms: dict[str, Any], is_closed: bool = False) -> Any:
    """Several forms are alternatives, such as a result and an error."""
    made = [closed(record(name, form)) if is_closed else record(name, form) for form in forms]
    RECORDS[name] = either(*made) if made[1:] else made[0]
    return RECORDS[name]
