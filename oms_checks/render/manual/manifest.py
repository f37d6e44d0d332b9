"""The manual's reference for the manifest, made from the manifest's JSON Schema."""

import re
from collections.abc import Iterator

from oms_checks.core.findings import Json
from oms_checks.verify.language import yaml_text

_SCALARS = {"integer": "whole number", "number": "number", "boolean": "true or false"}


def manifest_tables(schema: Json, path: str = "") -> Iterator[str]:
    """The lines of one mapping's table of keys, and then those of each mapping inside it."""
    level = "###" if "." in path.removesuffix(".NAME") else "##"
    yield from (f"{level} `{path or 'project.yaml'}`", "")
    notes = [schema["description"]] if "description" in schema else []
    if schema.get("additionalProperties") is False:
        notes.append("No other keys are allowed here.")
    if notes:
        yield from (" ".join(notes), "")
    yield from ("| Key | Value | Required | Meaning |", "|---|---|---|---|")
    inner: dict[str, Json] = {}
    for key, entry in schema["properties"].items():
        below: dict[str, Json] = {}
        value = _kind(entry, f"{path}.{key}" if path else key, below)
        if "default" in entry:
            value += f", by default `{yaml_text(entry['default'])}`"
        required = "yes" if key in schema.get("required", ()) else ""
        if entry.get("x-no-placeholder"):
            required = "filled in"
        meaning = next(
            (x["description"] for x in (entry, *below.values()) if "description" in x), ""
        )
        yield f"| `{key}` | {value} | {required} | {meaning} |"
        inner |= below
    yield ""
    for inner_path, mapping in inner.items():
        yield from manifest_tables(mapping, inner_path)


def _kind(entry: Json, path: str, mappings: dict[str, Json]) -> str:
    """A value's type, in words. A mapping that needs a table of its own is added to `mappings`."""
    if "anyOf" in entry:
        options = [option for option in entry["anyOf"] if option not in ({}, {"type": "null"})]
        return " or ".join(_kind(option, path, mappings) for option in options)
    if "enum" in entry:
        return " or ".join(f"`{value}`" for value in entry["enum"])
    if "properties" in entry:
        mappings[path] = entry
        anchor = re.sub(r"\W", "", path).lower()
        return f"[mapping](#{anchor})"
    if "items" in entry:
        return f"list ({_kind(entry['items'], f'{path}[]', mappings)})"
    if "additionalProperties" in entry:
        return f"named entries ({_kind(entry['additionalProperties'], f'{path}.NAME', mappings)})"
    return _SCALARS.get(str(entry["type"]), "text") if "type" in entry else "anything"
