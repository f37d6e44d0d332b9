"""The JSON Schema of `project.yaml`, for editors, made from the models that read it.

It covers keys, types and vocabularies. Rules that span several keys are left to `oms validate`.
"""

from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BeforeValidator

from oms_checks.core.findings import Json
from oms_checks.manifest.document import Document
from oms_checks.manifest.fields import KeyRequired, ManifestModel, Required, Word, Words
from oms_checks.manifest.processing import LANGUAGE
from oms_checks.schemas import steps

_WORD = {
    "type": ["string", "number", "boolean"]
}  # YAML types an unquoted number, and we read it as text
_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean"}
_AS_LIST = next(item for item in get_args(Words) if isinstance(item, BeforeValidator))


def manifest_schema() -> Json:
    schema = _entry(Document)
    processing = schema["properties"]["processing"]["properties"]
    processing["language"] = processing["language"] | {"examples": [LANGUAGE]}
    processing["steps"]["items"] |= steps.hints()
    return schema


def _entry(model: type[ManifestModel]) -> Json:
    properties, required = {}, []
    for name, field in model.model_fields.items():
        found = _value(field.annotation, field.metadata)
        if (
            Required not in field.metadata and found
        ):  # a key with nothing after it is as good as absent
            found = {"anyOf": [found, {"type": "null"}]}
        properties[field.alias or name] = found
        required += [field.alias or name] * (
            Required in field.metadata or KeyRequired in field.metadata
        )
    schema = {
        "type": "object",
        "properties": properties,
        **({"required": required} if required else {}),
    }
    return schema | (
        {"additionalProperties": False} if model.model_config.get("extra") == "forbid" else {}
    )


def _value(kind: Any, marks: Any = ()) -> Json:
    origin, parts = get_origin(kind), get_args(kind)
    if kind == Word or (kind is str and marks):
        return _WORD
    if origin is Annotated:
        return _value(parts[0], parts[1:])
    if origin in (Union, UnionType):
        options = [_value(part) for part in parts if part is not NoneType]
        return {"anyOf": options} if options[1:] else options[0]
    if origin is Literal:
        return {"enum": list(parts)}
    if origin is list:
        listed = {"type": "array", "items": _value(parts[0])}
        return {"anyOf": [listed, listed["items"]]} if _AS_LIST in marks else listed
    if origin is dict:
        return {"type": "object", "additionalProperties": _value(parts[1])}
    if kind is Any:
        return {}
    return _entry(kind) if issubclass(kind, ManifestModel) else {"type": _TYPES[kind]}
