"""Load a manifest, keeping all that is sound and locating all that is not.

A value of the wrong type is noted as a fault and set aside, so one bad entry hides no other.
Only a file that is not a YAML mapping at all raises.
"""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from oms_checks.core import limits
from oms_checks.core.errors import LimitExceeded, ManifestMissing, ManifestUnreadable
from oms_checks.core.files import read_limited
from oms_checks.core.findings import Place, Problem
from oms_checks.core.secrets import Key
from oms_checks.manifest.document import Document
from oms_checks.manifest.fields import Gap, gaps
from oms_checks.manifest.misspellings import Misspelling, misspellings
from oms_checks.manifest.parsing import Parsed, decode, parse

_EXPECTED = {
    "model_type": "should be a mapping",
    "dict_type": "should be a mapping",
    "list_type": "should be a list",
    "string_type": "should be text",
    "missing": "is missing",
    "extra_forbidden": "is not a key that is allowed here",
}


@dataclass(frozen=True)
class Manifest:
    name: str
    parsed: Parsed
    document: Document
    set_aside: dict[Key, str]  # each value that the models refused, with the reason

    @property
    def raw(self) -> dict[str, Any]:
        """The values as YAML gave them, faulty ones included."""
        return self.parsed.data

    @cached_property
    def gaps(self) -> list[Gap]:
        return list(gaps(self.document, self.raw))

    @cached_property
    def misspellings(self) -> list[Misspelling]:
        return list(misspellings(self.document, self.raw))

    def with_presentation(self, own: dict[str, Any]) -> "Manifest":
        """The manifest for one page, whose `own` keys replace those of `presentation`."""
        shared = self.raw.get("presentation")
        merged = (shared if isinstance(shared, dict) else {}) | own
        return Manifest(self.name, self.parsed, *_validate(self.raw | {"presentation": merged}))

    def spelling_hint(self, key: Key) -> str:
        """For a key that is unknown, or one that is missing because it was misspelt."""
        for item in self.misspellings:
            if key == item.key:
                return f" (did you mean {item.meant!r}?)"
            if key[: len(item.key)] == (*item.key[:-1], item.meant):
                return f" (there is {item.key[-1]!r}: did you mean {item.meant!r}?)"
        return ""

    def place(self, *key: str | int) -> Place:
        return Place(self.name, self.parsed.line(key), dotted(key))

    def problem(self, key: Key, text: str) -> Problem:
        """A fault at `key`. The text continues a sentence that starts with the key."""
        return Problem(f"{dotted(key)} {text}{self.spelling_hint(key)}", self.place(*key))

    def unknown(self, key: Key, value: object, what: str, known: Any) -> Problem:
        """A reference to something that does not exist, with the likeliest intended name."""
        close = difflib.get_close_matches(str(value), [name for name in known if name], n=1)
        hint = f" (did you mean {close[0]!r}?)" if close else ""
        return self.problem(key, f"names {value!r}, which is not {what}{hint}")

    def repeats(self, key: Key, values: list[Any], field: str = "id") -> Iterator[Problem]:
        """The entries of the list at `key` whose `field` an earlier entry already has."""
        seen = set()
        for index, value in enumerate(values):
            if value is not None and value in seen:
                yield self.problem((*key, index, field), f"repeats {value!r}")
            seen.add(value)


def dotted(key: Key) -> str:
    """`("steps", 2, "id")` is `steps[2].id`."""
    return "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in key).removeprefix(".")


def value_at(data: Any, key: Key) -> Any:
    for part in key:
        data = data[part]
    return data


def load_manifest(path: Path) -> Manifest:
    if not path.is_file():
        cause = "is not a regular file" if path.exists() else "does not exist"
        raise ManifestMissing(f"{path} {cause}", place=Place(path.name))
    try:
        content = read_limited(path, limits.MANIFEST_BYTES)
    except LimitExceeded as error:
        raise ManifestUnreadable(f"{path}: {error}", fix=error.fix) from error
    except OSError as error:
        message = f"{path} cannot be read: {error.strerror}"
        raise ManifestUnreadable(message, fix="check its permissions") from error
    return manifest_from(content, path)


def manifest_from(content: bytes, path: Path) -> Manifest:
    parsed = parse(decode(content)[0], str(path))
    return Manifest(path.name, parsed, *_validate(parsed.data))


def empty_manifest(name: str) -> Manifest:
    return Manifest(name, parse("sources: {}", name), Document(), {})


def _validate(raw: dict[str, Any]) -> tuple[Document, dict[Key, str]]:
    set_aside: dict[Key, str] = {}
    data = raw
    while True:
        try:
            return Document.model_validate(data), set_aside
        except ValidationError as error:
            faults = error.errors(include_input=False, include_url=False)
        located = {_locate(data, fault): fault for fault in faults}
        for key, fault in located.items():
            set_aside.setdefault(key, reason_for(fault))
        data = _without_faulty_values(data, {key: fault["type"] for key, fault in located.items()})


def _locate(data: Any, fault: ErrorDetails) -> Key:
    """The part of pydantic's location that is in the data. The rest names a union's member."""
    key: list[str | int] = []
    for part in fault["loc"]:
        in_mapping = isinstance(data, dict) and part in data
        if not in_mapping and not (isinstance(data, list) and isinstance(part, int)):
            break
        key.append(part)
        data = data[part]
    return tuple(key)


def reason_for(fault: ErrorDetails) -> str:
    text = fault["msg"].removeprefix("Input ").removeprefix("Value error, ")
    return _EXPECTED.get(fault["type"], text)


def _without_faulty_values(data: Any, faults: dict[Key, str]) -> Any:
    """A copy without the values at those keys. A list item is blanked: others keep their index."""
    below: dict[str | int, dict[Key, str]] = {}
    for key, fault in faults.items():
        below.setdefault(key[0], {})[key[1:]] = fault
    copy = data.copy()
    for head, inner in below.items():
        if () not in inner:
            copy[head] = _without_faulty_values(data[head], inner)
        elif inner[()] == "model_type":
            copy[head] = {}
        elif isinstance(data, list):
            copy[head] = ""
        else:
            del copy[head]
    return copy
