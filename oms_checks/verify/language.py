"""The step language as plain records, read from each operation's one declaration.

`oms explain`, the manual's page of steps and the manifest's JSON Schema are all made from these.
"""

import re

from oms_checks.core.findings import Json
from oms_checks.core.records.catalogue import AnyStepHelp, OperationHelp, SettingHelp
from oms_checks.datasets.expressions.functions import FUNCTIONS, SPELLINGS
from oms_checks.steps import naming, reading
from oms_checks.steps.operations import OPERATIONS
from oms_checks.steps.operations.base import MANY, Group, Operation
from oms_checks.steps.operations.columns import Calculate
from oms_checks.steps.settings import choices

# A field that a step spells differently says so at the start of its description.
_WRITTEN_AS = re.compile(r"Write `(\w+)`")


def in_groups() -> list[type[Operation]]:
    kinds = sorted(OPERATIONS, key=lambda kind: not kind.name.startswith("read"))
    return [kind for group in Group for kind in kinds if kind.group is group]


def operation_outline(kind: type[Operation]) -> OperationHelp:
    summary = " ".join(kind.doc().partition("\n\n")[0].split())
    return {"name": kind.name, "group": kind.group.value, "text": summary}


def describe_operation(kind: type[Operation]) -> OperationHelp:
    fewest, most = kind.inputs
    inputs = f"{fewest} or more" if most == MANY else " or ".join(map(str, range(fewest, most + 1)))
    described: OperationHelp = operation_outline(kind) | {
        "text": kind.doc(),
        "inputs": inputs,
        "example": f"{{operation: {kind.name}, {kind.example}}}".replace(", }", "}"),
        "aliases": list(dict.fromkeys(naming.spellings(kind)))[1:],
        "settings": [_setting(kind, name) for name in _own_fields(kind)],
    }
    return described | {"functions": functions()} if kind is Calculate else described


def _own_fields(kind: type[Operation]) -> list[str]:
    """Without what every operation has, unless this one gives it a meaning of its own."""
    shared = {name: field.description for name, field in Operation.model_fields.items()}
    return [n for n, field in kind.model_fields.items() if field.description != shared.get(n)]


def _setting(kind: type[Operation], name: str) -> SettingHelp:
    field = kind.model_fields[name]
    extra: Json = field.json_schema_extra if isinstance(field.json_schema_extra, dict) else {}
    meaning = field.description or ""
    written = found[1] if (found := _WRITTEN_AS.match(meaning)) else name
    words: dict[str, list[str]] = {}
    for word, value in extra.get("words", {}).items():
        words.setdefault(yaml_text(value), []).append(word)
    has_default = isinstance(field.default, bool | int | float | str) and field.default != ""
    setting: SettingHelp = {
        "name": written,
        "meaning": meaning,
        "required": field.is_required(),
        "default": field.default,
        "values": list(map(str, choices(field.annotation))),
        "also": [alias for alias in dict.fromkeys(extra.get("also", ())) if alias != written],
        "words": words,
    }
    if not has_default:
        del setting["default"]
    return setting


def yaml_text(value: object) -> str:
    """A scalar as YAML writes it."""
    if value is None:
        return "null"
    if type(value) is bool:
        return str(value).lower()
    return str(value)


def shared_settings() -> list[SettingHelp]:
    return [_setting(Operation, name) for name in Operation.model_fields]


def any_step() -> AnyStepHelp:
    """The settings that add an operation after a step's own, by that operation; and the notes."""
    settings = {kind.name: names.split() for kind, names in reading.AFTERWARDS.items()}
    return {"settings": settings, "notes": sorted(reading.NOTES)}


def functions() -> dict[str, list[str]]:
    """Each function of a formula, and its other names."""
    return {
        name: [word for word, meant in SPELLINGS.items() if meant == name]
        for name in sorted(FUNCTIONS)
    }
