"""What `oms init` did not know, and left in the manifest as a question that starts with TODO."""

from collections.abc import Iterator

from oms_checks.core.secrets import Key
from oms_checks.project.folder import Project

MAKER = "oms-verify"


def open_items(project: Project) -> dict[Key, str]:
    return dict(_questions(project.manifest.raw, ()))


def was_made_by_init(project: Project) -> bool:
    made = project.document.project.extra("generated_with")
    return isinstance(made, dict) and made.get("tool") == MAKER


def _questions(value: object, key: Key) -> Iterator[tuple[Key, str]]:
    if isinstance(value, dict | list):
        for name, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _questions(item, (*key, name))
    elif isinstance(value, str) and value.startswith("TODO "):
        yield key, value.removeprefix("TODO ")
