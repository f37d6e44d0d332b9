"""Parse YAML 1.1 into plain values, and remember the line of each.

Size, depth and alias expansion are bounded before anything is built. Errors give a line and a
cause, but never quote the text, which may hold a secret.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from oms_checks.core import limits
from oms_checks.core.encodings import encoding_in
from oms_checks.core.errors import ManifestUnreadable
from oms_checks.core.findings import Place
from oms_checks.core.secrets import Key

_Base: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


@dataclass(frozen=True)
class Parsed:
    """A YAML mapping. Its keys are text at every depth: `2020:` and `no:` stay as written."""

    data: dict[str, Any]
    root: yaml.MappingNode
    repeated: list[tuple[str, int, int]]  # a key written twice in one mapping, and its two lines

    def node(self, key: Key) -> yaml.Node | None:
        """The node of the value at `key`."""
        trail = self._trail(key)
        return trail[-1][1] if len(trail) == len(key) > 0 else None

    def line(self, key: Key) -> int:
        """The line of `key`, or of the nearest entry above it that exists."""
        trail = self._trail(key)
        return int((trail[-1][0] if trail else self.root).start_mark.line) + 1

    def _trail(self, key: Key) -> list[tuple[yaml.Node, yaml.Node]]:
        trail: list[tuple[yaml.Node, yaml.Node]] = []
        node: yaml.Node = self.root
        for part in key:
            pairs = []
            if isinstance(node, yaml.MappingNode):
                pairs = [pair for pair in node.value if pair[0].value == part]
            elif isinstance(node, yaml.SequenceNode) and isinstance(part, int):
                pairs = [(item, item) for item in node.value[part : part + 1]]
            if not pairs:
                break
            trail.append(pairs[-1])
            node = pairs[-1][1]
        return trail


class _Loader(_Base):  # type: ignore[misc]
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        self.flatten_mapping(node)
        for name, _ in node.value:
            if not isinstance(name, yaml.ScalarNode):
                raise yaml.MarkedYAMLError(
                    problem="a key is not text", problem_mark=name.start_mark
                )
        return {name.value: self.construct_object(value, deep) for name, value in node.value}

    def time_or_text(self, node: yaml.ScalarNode) -> Any:
        try:
            return self.construct_yaml_timestamp(node)
        except ValueError:  # shaped like a date, such as 2025-13-45, but not one
            return node.value


_Loader.add_constructor("tag:yaml.org,2002:timestamp", _Loader.time_or_text)
_Loader.add_constructor("tag:yaml.org,2002:value", _Loader.construct_yaml_str)  # a bare `=`


def decode(content: bytes) -> tuple[str, str]:
    """The text of a manifest, and the encoding to write it back in."""
    encoding = encoding_in(content).name
    return content.decode(encoding), encoding


def parse(text: str, name: str) -> Parsed:
    try:
        _check_limits(text, name)
        loader = _Loader(text)
        root = loader.get_single_node()
        repeated = list(_repeated_keys(root, set()))  # before merges are flattened into it
        data = loader.construct_document(root) if root else None
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        cause = ", ".join(filter(None, [error.context, error.problem]))
        raise _unreadable(name, mark.line + 1 if mark else None, cause) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise _unreadable(name, line, str(error.reason)) from None
    except (ValueError, KeyError, AttributeError, TypeError):
        raise _unreadable(name, None, "a value does not fit its YAML type") from None
    if not isinstance(data, dict):
        cause = "the file is empty" if data is None else "the top level is not a mapping"
        raise _unreadable(name, 1, cause, "start it with `schema: openmapstack-project/v1`")
    parts = (item for part in data.values() if isinstance(part, dict) for item in part.items())
    for key, part in (*data.items(), *parts):
        if isinstance(part, dict | list) and len(part) > limits.MANIFEST_ENTRIES:
            raise _unreadable(name, None, f"{key} has over {limits.MANIFEST_ENTRIES:,} entries")
    return Parsed(data, root, sorted(repeated, key=lambda item: item[2]))


def _repeated_keys(node: Any, seen: set[int]) -> Iterator[tuple[str, int, int]]:
    if not isinstance(node, yaml.CollectionNode) or id(node) in seen:
        return
    seen.add(id(node))
    lines: dict[str, int] = {}
    for item in node.value:
        if isinstance(node, yaml.MappingNode):
            name, item = item
            text, line = str(name.value), name.start_mark.line + 1
            if text in lines and text != "<<":
                yield text, lines[text], line
            lines.setdefault(text, line)
        yield from _repeated_keys(item, seen)


def _check_limits(text: str, name: str) -> None:
    """Walk the event stream, which neither recurses nor expands aliases."""
    sizes: dict[str, tuple[int, int]] = {}  # anchor -> nodes, depth
    open_nodes: list[list[Any]] = []  # anchor, nodes before it, deepest level inside it
    nodes = 0
    for event in yaml.parse(text, _Base):
        line, depth = event.start_mark.line + 1 if event.start_mark else None, len(open_nodes)
        if isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append([event.anchor, nodes, depth + 1])
            nodes, depth = nodes + 1, depth + 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before, depth = open_nodes.pop()
            sizes[anchor] = (nodes - before, depth - len(open_nodes))
        elif isinstance(event, yaml.AliasEvent):
            if any(event.anchor == entry[0] for entry in open_nodes):
                raise _unreadable(name, line, "an alias refers to the entry that holds it")
            size, height = sizes.get(event.anchor or "", (1, 0))
            nodes, depth = nodes + size, depth + height
        elif isinstance(event, yaml.ScalarEvent):
            nodes += 1 + len(event.value) // 100
            if event.anchor:
                sizes[event.anchor] = (1 + len(event.value) // 100, 0)
        if open_nodes:
            open_nodes[-1][2] = max(open_nodes[-1][2], depth)
        if depth > limits.MANIFEST_DEPTH:
            raise _unreadable(name, line, f"it nests deeper than {limits.MANIFEST_DEPTH} levels")
        if nodes > limits.MANIFEST_NODES:
            cause = f"with its aliases expanded it has over {limits.MANIFEST_NODES:,} values"
            raise _unreadable(name, line, cause)


def _unreadable(
    name: str, line: int | None, cause: str, fix: str | None = None
) -> ManifestUnreadable:
    place = Place(name, line)
    return ManifestUnreadable(f"{place}: {cause}", fix=fix, place=place)
