"""The JSON Schema of `project.yaml`, for editors and the manual, made from the models that read it.

It covers keys, types and vocabularies. Rules that span several keys are left to `oms validate`.
"""

import inspect
import re
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, BeforeValidator

from oms_checks.core.findings import Json
from oms_checks.manifest import sections
from oms_checks.manifest.document import Document
from oms_checks.manifest.fields import KeyRequired, NoPlaceholder, Required, Word, Words
from oms_checks.manifest.processing import LANGUAGE
from oms_checks.schemas import steps

_WORD = {"type": ["string", "number", "boolean"]}  # we read an unquoted number as text
_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean"}
_AS_LIST = next(item for item in get_args(Words) if isinstance(item, BeforeValidator))
_COMMENTED_FIELD = re.compile(r"^(?:    #: (.*)\n)?    (\w+): .*?(?:  #: (.*))?$", re.MULTILINE)


def manifest_schema() -> Json:
    schema = _model_schema(Document)
    keys = schema["properties"]
    processing = keys["processing"]["properties"]
    processing["language"] = processing["language"] | {"examples": [LANGUAGE]}
    processing["steps"]["items"] |= steps.hints()
    keys["project"]["properties"] |= _hints(author=sections.Author, generated_with=sections.Toolkit)
    keys |= _hints(
        findings=sections.Findings, integrations=sections.Integrations, views=list[sections.View]
    )
    return schema


def _hints(**kinds: Any) -> Json:
    """Keys that the schema describes but never refuses, since only their own checks judge them."""
    return {key: {"anyOf": [_type_schema(kind), {}]} for key, kind in kinds.items()}


def _model_schema(model: type[BaseModel]) -> Json:
    comments = _COMMENTED_FIELD.findall(inspect.getsource(model))
    meanings = {name: above or beside for above, name, beside in comments}
    properties, required = {}, []
    for name, field in model.model_fields.items():
        key, found = field.alias or name, dict(_type_schema(field.annotation, field.metadata))
        needs_value = Required in field.metadata or field.is_required()
        if found and not needs_value:  # a key with nothing after it is as good as absent
            found = {"anyOf": [found, {"type": "null"}]}
        if meanings[name]:
            found["description"] = meanings[name]
        if isinstance(field.default, str | int | float):
            found["default"] = field.default
        if NoPlaceholder in field.metadata:
            found["x-no-placeholder"] = True
        if needs_value or KeyRequired in field.metadata:
            required.append(key)
        properties[key] = found
    schema: Json = {"type": "object", "properties": properties}
    if required:
        schema["required"] = required
    if model.__doc__:
        schema["description"] = model.__doc__
    if model.model_config.get("extra") == "forbid":
        schema["additionalProperties"] = False
    return schema


def _type_schema(kind: Any, marks: Any = ()) -> Json:
    origin, parts = get_origin(kind), get_args(kind)
    if kind == Word or (kind is str and marks):
        return _WORD
    if origin is Annotated:
        return _type_schema(parts[0], parts[1:])
    if origin in (Union, UnionType):
        options = [_type_schema(part) for part in parts if part is not NoneType]
        return {"anyOf": options} if options[1:] else options[0]
    if origin is Literal:
        return {"enum": list(parts)}
    if origin is list:
        listed = {"type": "array", "items": _type_schema(parts[0])}
        return {"anyOf": [listed, listed["items"]]} if _AS_LIST in marks else listed
    if origin is dict:
        return {"type": "object", "additionalProperties": _type_schema(parts[1])}
    if kind is Any:
        return {}
    return _model_schema(kind) if issubclass(kind, BaseModel) else {"type": _TYPES[kind]}
