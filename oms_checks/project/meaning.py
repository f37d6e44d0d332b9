"""The parts of a manifest to which findings and receipts are bound, and their digests.

The digests must match those of the tool that wrote them, bit for bit.
"""

import json
from collections.abc import Iterator
from contextlib import suppress

import yaml

from oms_checks.core.digests import bytes_digest
from oms_checks.core.findings import Json
from oms_checks.project.folder import Project

_LOOKS = ("layout", "provenance_ui", "editing")
_LOOKS_OF_THE_MAP = ("engine_preference", "interaction")


def analytical_outputs(project: Project) -> list[str]:
    """The keys of the outputs that are geodata or tables."""
    return [key for key, output in project.document.outputs.items() if output.kind != "document"]


def output_digest(project: Project, key: str) -> str:
    """That of its file or, for a folder, of its set of files."""
    path = str(project.document.outputs[key].path)
    is_folder = project.is_folder(path)
    return project.set_digest(project.files(path)) if is_folder else project.digest(path)


def shared_meaning(raw: Json) -> Json:
    """What all views of an analysis have in common. Its runs and its looks are left out."""
    shown = _without(raw.get("presentation"), _LOOKS)
    if isinstance(shown.get("map"), dict):
        shown["map"] = _without(shown["map"], _LOOKS_OF_THE_MAP)
    outputs = _without(raw.get("outputs"), ()).items()
    whole = ("interpretation", "sources", "overrides", "processing")
    return {
        **{name: raw.get(name) for name in whole},
        "project_id": _without(raw.get("project"), ()).get("id"),
        "presentation": shown,
        "warnings": raw.get("warnings") or [],
        "output_definitions": {
            key: output
            for key, output in outputs
            if isinstance(output, dict) and output.get("kind") != "document"
        },
    }


def context_digests(project: Project) -> Iterator[str]:
    """The digest of the shared meaning, for each reading of the manifest."""
    for raw in _readings(project):
        with suppress(TypeError):  # keys of several types have no order
            text = json.dumps(shared_meaning(raw), sort_keys=True, ensure_ascii=False, default=str)
            yield bytes_digest(text.encode())


def steps_digests(project: Project, ids: list[str]) -> Iterator[str]:
    """The digest of these steps in this order, for each reading of the manifest."""
    position = {step.id: index for index, step in enumerate(project.document.processing.steps)}
    for raw in _readings(project):
        steps = [raw["processing"]["steps"][position[name]] for name in ids]
        with suppress(TypeError):
            text = json.dumps(steps, sort_keys=True, separators=(",", ":"), default=str)
            yield bytes_digest(text.encode())


def _readings(project: Project) -> Iterator[Json]:
    """To us every key is text. Other tools read `5:` as a number, which sorts before `10:`."""
    yield project.manifest.raw
    with suppress(yaml.YAMLError, ValueError):
        yield yaml.constructor.SafeConstructor().construct_document(project.manifest.parsed.root)


def _without(mapping: object, names: tuple[str, ...]) -> Json:
    entries = mapping.items() if isinstance(mapping, dict) else ()
    return {name: value for name, value in entries if name not in names}
