"""Write the schemas' files, from the types of the records and the models of the manifest."""

import pkgutil
from collections import defaultdict
from importlib import import_module
from typing import Any, Literal, get_args, get_origin, get_type_hints, is_typeddict

import msgspec

from oms_checks.core import records
from oms_checks.core.compatibility import PROJECT_SCHEMA
from oms_checks.core.files import json_bytes
from oms_checks.core.findings import Json
from oms_checks.schemas import FOLDER, file_name
from oms_checks.schemas.manifest import manifest_schema


def record_types() -> dict[str, Any]:
    names = [module.name for module in pkgutil.iter_modules(records.__path__)]
    modules = [import_module(f"{records.__name__}.{name}") for name in names]
    return {name: x for module in modules for name, x in vars(module).items() if is_typeddict(x)}


def record_schemas() -> dict[str, Json]:
    """A schema for each id. Records that share one, such as a result and an error, are options."""
    types = record_types()
    _, parts = msgspec.json.schema_components(types.values(), ref_template="{name}")
    for name, part in parts.items():
        del part["title"]
        if getattr(types[name], "__final__", False):
            part["additionalProperties"] = False

    def inlined(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(inlined, value))
        if not isinstance(value, dict):
            return value
        value = parts[value["$ref"]] if "$ref" in value else value
        if "enum" in value:  # its type follows from its values
            return {"enum": value["enum"]} if value["enum"][1:] else {"const": value["enum"][0]}
        return {key: inlined(item) for key, item in value.items()}

    forms: dict[str, list[Json]] = defaultdict(list)
    for name, kind in sorted(types.items(), key=lambda item: len(item[1].__required_keys__)):
        field = get_type_hints(kind).get("schema")
        if get_origin(field) is not Literal:
            continue
        for schema_id in get_args(field):
            # A record that only adds fields to another, as a ledger's trial does, fits that one.
            is_covered = any({*x["required"]} <= kind.__required_keys__ for x in forms[schema_id])
            if not is_covered:
                forms[schema_id].append(inlined(parts[name]))
                forms[schema_id][-1]["properties"]["schema"] = {"const": schema_id}
    return {name: {"anyOf": found} if found[1:] else found[0] for name, found in forms.items()}


def files() -> dict[str, bytes]:
    made = record_schemas() | {PROJECT_SCHEMA: manifest_schema()}
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {file_name(name): json_bytes({**dialect, "title": name, **made[name]}) for name in made}


if __name__ == "__main__":
    for old in FOLDER.glob("*.json"):
        old.unlink()
    for name, content in files().items():
        (FOLDER / name).write_bytes(content)
