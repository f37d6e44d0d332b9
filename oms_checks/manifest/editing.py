"""Change values in a manifest's text, and leave the rest as its author wrote it.

A value is replaced, added or removed in place, so nothing else changes by a byte. Where that cannot
be done, as behind an alias, the text goes through ruamel.yaml, which keeps comments, order and
anchors but may rewrap long lines. Either way the new text is parsed again and refused unless it
holds exactly the intended data.
"""

import io
from collections.abc import Mapping
from contextlib import suppress
from itertools import takewhile
from typing import Any

from oms_checks.core.errors import ManifestUnreadable, OmsError
from oms_checks.core.jsonable import map_values
from oms_checks.core.secrets import Key
from oms_checks.manifest.loading import dotted
from oms_checks.manifest.parsing import decode, parse
from oms_checks.manifest.splicing import can_be_plain, splice_value

Changes = Mapping[Any, Any]  # by key; a value is text, a number, or a list or mapping of those


def edit_manifest(content: bytes, changes: Changes, name: str) -> bytes:
    """The manifest with each key set to its value, in the same encoding and line ends."""
    original, encoding = decode(content)
    text = original.replace("\r\n", "\n")
    wanted = parse(text, name).data
    for key, value in changes.items():
        wanted = _with_value(wanted, key, value)
    for attempt in (_edit_in_place, _edit_by_round_trip):
        with suppress(ManifestUnreadable, UnicodeEncodeError):
            result = attempt(text, changes)
            if result is not None and _is_same(parse(result, name).data, wanted):
                return result.replace("\n", "\r\n" if "\r\n" in original else "\n").encode(encoding)
    raise OmsError(
        f"{name} cannot be updated without changing other entries",
        fix=f"save it as UTF-8, and write {dotted(_common_prefix(list(changes)))} and the "
        "entries around it without anchors, aliases or repeated keys",
    )


def _common_prefix(keys: list[Key]) -> Key:
    same = takewhile(lambda parts: len(set(parts)) == 1, zip(*keys, strict=False))
    return tuple(parts[0] for parts in same) or keys[0]


def _with_value(data: Any, key: Key, value: Any) -> Any:
    if not key:
        return value
    if isinstance(key[0], int):
        return [*data[: key[0]], _with_value(data[key[0]], key[1:], value), *data[key[0] + 1 :]]
    mapping = data if isinstance(data, dict) else {}
    return {**mapping, key[0]: _with_value(mapping.get(key[0]), key[1:], value)}


def _is_same(one: Any, other: Any) -> bool:
    """Here 1, 1.0 and true differ, NaN equals itself, and the order of keys does not count."""
    return bool(map_values(one, repr) == map_values(other, repr))


def _edit_in_place(text: str, changes: Changes) -> str | None:
    result: str | None = text
    for key, value in changes.items():
        result = result and splice_value(result, key, value)
    return result


def _edit_by_round_trip(text: str, changes: Changes) -> str | None:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError
    from ruamel.yaml.scalarstring import DoubleQuotedScalarString
    from ruamel.yaml.util import load_yaml_guess_indent

    def written(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: written(item) for name, item in value.items()}
        needs_quotes = isinstance(value, str) and not can_be_plain(value)
        return DoubleQuotedScalarString(value) if needs_quotes else value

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
            if isinstance(node, dict) and not isinstance(node.get(part), dict | list):
                node[part] = {}
            node = node[part]
        node[key[-1]] = written(value)
    stream = io.StringIO()
    editor.dump(document, stream)
    return stream.getvalue()
