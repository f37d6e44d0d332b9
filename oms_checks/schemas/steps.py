"""The settings of each operation, as hints in the manifest's JSON Schema."""

from oms_checks.core.findings import Json
from oms_checks.core.records.catalogue import SettingHelp
from oms_checks.steps.operations import OPERATIONS
from oms_checks.steps.operations.base import Operation
from oms_checks.steps.settings import takes_distance
from oms_checks.verify.language import (
    any_step,
    describe_operation,
    operation_outline,
    shared_settings,
)


def hints() -> Json:
    """What an editor offers in a step. They refuse nothing, since a step may be free text."""
    names = [kind.name for kind in OPERATIONS]
    common = {item["name"]: _hint(item) for item in shared_settings()} | {
        words[0]: {"description": f"Afterwards, as in `{name}`."}
        for name, words in any_step()["settings"].items()
    }
    operation = {"description": "`oms explain steps` lists them.", "examples": names}
    return {"allOf": [{"properties": common | {"operation": operation}}, *map(_hints, OPERATIONS)]}


def _hints(kind: type[Operation]) -> Json:
    record = describe_operation(kind)
    settings = {item["name"]: _hint(item) for item in record["settings"]}
    for name in list(settings):
        if name in kind.model_fields and takes_distance(kind, name):
            settings[f"{name}_m"] = {"description": f"`{name}`, in metres."}
    named = {"pattern": f"^({'|'.join([kind.name, *record['aliases']])})$"}
    return {
        "if": {"properties": {"operation": named}, "required": ["operation"]},
        "then": {"description": operation_outline(kind)["text"], "properties": settings},
    }


def _hint(setting: SettingHelp) -> Json:
    values = [True, False] if type(setting.get("default")) is bool else setting["values"]
    hint: Json = {"description": setting["meaning"]}
    if "default" in setting:
        hint["default"] = setting["default"]
    if values:
        hint["anyOf"] = [{"enum": values}, {}]
    return hint
