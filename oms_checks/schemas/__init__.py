"""The JSON Schema of each record and of the manifest. `make docs` writes them into `json/`."""

import json
from pathlib import Path

from oms_checks.core.compatibility import VERIFY_RESULT_SCHEMA
from oms_checks.core.findings import Json

FOLDER = Path(__file__).with_name("json")


def file_name(schema_id: str) -> str:
    return schema_id.replace("/", ".") + ".schema.json"


def ids() -> list[str]:
    names = (path.name.removesuffix(".schema.json") for path in FOLDER.glob("*.schema.json"))
    return sorted(name.replace(".", "/") for name in names)


def find(name: str) -> str | None:
    """The id that a name means. It may leave out the maker, and the version for the newest."""
    wanted = name.removesuffix(".yaml")
    for schema_id in reversed(ids()):
        for form in (schema_id, schema_id.partition("-")[2]):
            if wanted in (form, form.partition("/")[0]):
                return schema_id
    return None


def load(schema_id: str) -> Json:
    return dict(json.loads((FOLDER / file_name(schema_id)).read_bytes()))


def faults(payload: object, schema_id: str) -> list[str]:
    from jsonschema import Draft202012Validator

    found = Draft202012Validator(load(schema_id)).iter_errors(payload)
    return [f"{error.json_path}: {error.message}" for error in found]


def validate_verify_result(payload: object) -> list[str]:
    """How a value breaks the schema of a verify result. Empty if it is valid."""
    return faults(payload, VERIFY_RESULT_SCHEMA)
