"""Set one value in YAML text by its position. The caller checks that the result means the same."""

import json
import re
from typing import Any

import yaml

from oms_checks.core.secrets import Key
from oms_checks.manifest.loading import value_at
from oms_checks.manifest.parsing import parse

_ALIAS = re.compile(r"\s*:\s*(\*[^\s,\]}]+)")
_WIDTH = 100
_QUOTED = re.compile(r""""(?:[^"\\\n]|\\.)*"(?=\s*[,}:])|'[^'\n]*'(?=\s*[,}:])""")


def can_be_plain(value: str) -> bool:
    dumped = yaml.safe_dump([value], default_flow_style=False, allow_unicode=True, width=10**6)
    return bool(dumped == f"- {value}\n")


def splice_value(text: str, key: Key, value: Any) -> str | None:
    """The text with the value at `key` set, or None if its place cannot be found."""
    parsed = parse(text, "the manifest")
    parent: Any = parsed.node(key[:-1]) if key[1:] else parsed.root
    if not isinstance(parent, yaml.MappingNode) or not parent.value:
        is_new = key[1:] and isinstance(key[-1], str) and isinstance(key[-2], str)
        return splice_value(text, key[:-1], {key[-1]: value}) if is_new else None
    pair = next((pair for pair in reversed(parent.value) if pair[0].value == key[-1]), None)
    if pair is None:
        return _add_entry(text, parent, str(key[-1]), value)
    name, node = pair
    is_block = isinstance(node, yaml.MappingNode) and not node.flow_style
    if isinstance(value, dict) and is_block and not _is_alias(text, name):
        return _merge_mapping(text, key, value)
    if isinstance(value, list) and isinstance(node, yaml.SequenceNode) and not node.flow_style:
        return _replace_list(text, node, value_at(parsed.data, key), value)
    start, end = _span(text, name, node)
    column = name.start_mark.column
    old = text[start:end]
    inner = re.findall(r"\s(#.*)", _QUOTED.sub("", old)) if old.startswith("{") else []
    comments = "".join(f"\n{' ' * (column + 2)}{comment}" for comment in inner)
    if isinstance(value, dict) and not parent.flow_style:
        rest = _line_end(text, end)  # a comment behind the old value stays on the key's line
        block = comments + _block_lines(value, column + 2)
        return text[:start].rstrip() + text[end:rest] + block + text[rest:]
    quoted = bool(name.style or (isinstance(node, yaml.ScalarNode) and node.style))
    written = inline(value, quoted=quoted, in_flow=bool(parent.flow_style))
    written = f"{{{comments}\n{' ' * (column + 2)}{written[1:]}" if comments else written
    return text[:start] + (written if start < end else f" {written}") + text[end:]


def inline(value: Any, *, quoted: bool = False, in_flow: bool = False) -> str:
    """A value as YAML on one line."""
    if isinstance(value, list):
        return "[" + ", ".join(inline(item, quoted=quoted, in_flow=True) for item in value) + "]"
    if isinstance(value, dict):
        pairs = (
            ": ".join(inline(part, quoted=quoted, in_flow=True) for part in pair)
            for pair in value.items()
        )
        return "{" + ", ".join(pairs) + "}"
    if not isinstance(value, str):
        return str(yaml.safe_dump([value]))[2:-1]
    plain = can_be_plain(value) and not quoted and not (in_flow and re.search(r"[][{},?]", value))
    return value if plain else json.dumps(value, ensure_ascii=not value.isprintable())


def _block_lines(mapping: dict[str, Any], column: int) -> str:
    text = ""
    for name, item in mapping.items():
        is_block = item and isinstance(item, dict)
        text += f"\n{' ' * column}{inline(name)}:"
        text += _block_lines(item, column + 2) if is_block else f" {inline(item)}"
    return text


def _is_alias(text: str, name: Any) -> re.Match[str] | None:
    return _ALIAS.match(text, name.end_mark.index)


def _span(text: str, name: Any, node: Any) -> tuple[int, int]:
    """Where a value is written. A block's own end mark lies past the comments that follow it."""
    if alias := _is_alias(text, name):
        return alias.span(1)
    start, last = node.start_mark.index, node
    while isinstance(last, yaml.CollectionNode) and not last.flow_style:
        last = last.value[-1]
        if isinstance(last, tuple):
            return start, _span(text, *last)[1]
    return start, max(start, len(text[: last.end_mark.index].rstrip()))


def _line_end(text: str, position: int) -> int:
    return found if (found := text.find("\n", position)) >= 0 else len(text)


def _add_entry(text: str, parent: Any, name: str, value: Any) -> str:
    if parent.flow_style:
        entry = inline({name: value}, quoted=text.lstrip().startswith("{"))[1:-1]  # JSON stays so
        end = _span(text, *parent.value[-1])[1]
        return f"{text[:end]}, {entry}{text[end:]}"
    last = parent.value[-1]
    end = _line_end(text, _span(text, *last)[1])
    return text[:end] + _block_lines({name: value}, last[0].start_mark.column) + text[end:]


def _end_of(text: str, node: Any) -> int:
    if isinstance(node, yaml.MappingNode) and not node.flow_style:
        return _span(text, *node.value[-1])[1]
    return int(node.end_mark.index)


def _replace_list(text: str, node: Any, old: list[Any], value: list[Any]) -> str:
    """A block list, in which the items that stay keep their lines and comments."""
    start = position = text.rfind("\n", 0, node.start_mark.index)
    lines = {}
    for item, own in zip(node.value, old, strict=True):
        lines[str(own)] = text[position : (position := _line_end(text, _end_of(text, item)))]
    column = node.start_mark.column
    written = (lines.get(str(item)) or list_item(item, column) for item in value)
    return text[:start] + "".join(written) + text[position:]


def list_item(value: Any, column: int) -> str:
    """An item of a block list, starting with a line break. A long mapping gets a line per key."""
    dash = f"\n{' ' * column}- "
    if not isinstance(value, dict) or len(dash + inline(value)) <= _WIDTH:
        return dash + inline(value)
    return dash + _block_lines(value, column + 2).lstrip()


def _merge_mapping(text: str, key: Key, value: dict[str, Any]) -> str | None:
    """Make a block mapping equal `value` entry by entry, so that its comments stay."""
    result: str | None = text
    old = value_at(parse(text, "the manifest").data, key)
    for name, item in value.items():
        if name not in old or repr(old[name]) != repr(item):
            result = result and splice_value(result, (*key, name), item)
    node = result and parse(result, "the manifest").node(key)
    if not result or not isinstance(node, yaml.MappingNode):
        return None
    for name, item in reversed(node.value):
        if name.value not in value:
            start, end = name.start_mark.index, _span(result, name, item)[1]
            rest = _line_end(result, end)
            comment = result[end:rest].strip()
            before = result[:start] if comment else result[: result.rfind("\n", 0, start)]
            result = before + comment + result[rest:]
    return result
