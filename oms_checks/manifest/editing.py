"""Change values in a manifest's text, and leave the rest as its author wrote it.

A value that is already there is replaced in place, so nothing else changes by a byte. Adding a key
goes through ruamel.yaml, which keeps comments, order and anchors but may rewrap long lines. Either
way the new text is parsed again and refused unless it holds exactly the intended data.
"""

import io
import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import yaml

from oms_checks.core.errors import ManifestUnreadable, OmsError
from oms_checks.manifest.parsing import Parsed, decode, parse

Changes = Mapping[tuple[str, ...], str]


def edited(content: bytes, changes: Changes, name: str) -> bytes:
    """The manifest with each key set to its text, in the same encoding and line ends."""
    original, encoding = decode(content, name)
    text = original.replace("\r\n", "\n")
    parsed = parse(text, name)
    wanted = parsed.data
    for key, value in changes.items():
        wanted = _with(wanted, key, value)
    for attempt in (_in_place, _round_trip):
        result = attempt(text, parsed, changes)
        with suppress(ManifestUnreadable):
            if result is not None and repr(parse(result, name).data) == repr(wanted):
                return result.replace("\n", "\r\n" if "\r\n" in original else "\n").encode(encoding)
    raise OmsError(
        f"{name} cannot be updated without changing other entries",
        fix="write `project` and `runs` without anchors, aliases or repeated keys",
    )


def _with(data: Any, key: tuple[str, ...], value: str) -> dict[str, Any]:
    mapping = data if isinstance(data, dict) else {}
    return {**mapping, key[0]: _with(mapping.get(key[0]), key[1:], value) if key[1:] else value}


def _in_place(text: str, parsed: Parsed, changes: Changes) -> str | None:
    spans = []
    for key, value in changes.items():
        node = parsed.node(key)
        if not isinstance(node, yaml.ScalarNode) or not (node.start_mark and node.end_mark):
            return None
        start, end = node.start_mark.index, node.end_mark.index
        written = value if _can_be_plain(value) and not node.style else json.dumps(value)
        spans.append((start, end, written if start < end else f" {written}"))
    for start, end, written in sorted(spans, reverse=True):
        text = text[:start] + written + text[end:]
    return text


def _can_be_plain(value: str) -> bool:
    return bool(yaml.safe_dump([value], default_flow_style=False) == f"- {value}\n")


def _round_trip(text: str, _: Parsed, changes: Changes) -> str | None:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError
    from ruamel.yaml.scalarstring import DoubleQuotedScalarString
    from ruamel.yaml.util import load_yaml_guess_indent

    editor = YAML()
    editor.preserve_quotes = True
    editor.width = 4096
    try:
        _, indent, offset = load_yaml_guess_indent(text)
        editor.indent(mapping=2, sequence=indent or 2, offset=offset or 0)
        document = editor.load(text)
    except YAMLError:
        return None
    for key, value in changes.items():
        node = document
        for part in key[:-1]:
            if not isinstance(node.get(part), dict):
                node[part] = {}
            node = node[part]
        node[key[-1]] = value if _can_be_plain(value) else DoubleQuotedScalarString(value)
    stream = io.StringIO()
    editor.dump(document, stream)
    return stream.getvalue()
