"""Keys that the format does not know, beside a missing one that is spelt much like them."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from oms_checks.core.secrets import Key
from oms_checks.manifest.fields import ManifestModel, Requirement
from oms_checks.manifest.processing import Step
from oms_checks.manifest.sources import Source

_LIKELY, _ALMOST_SURE = 0.75, 0.87
_SETTINGS = {"predicate"}  # of a step, beside its fields
_DESCRIBED = {"x_field", "y_field", "columns"}  # in a source's `schema`


@dataclass(frozen=True)
class Misspelling:
    key: Key
    meant: str
    is_silent: bool  # no other rule is broken by it, so the entry is merely ignored


def misspellings(value: object, raw: Any, key: Key = ()) -> Iterator[Misspelling]:
    if isinstance(value, ManifestModel) and isinstance(raw, dict):
        fields = {field.alias or name: name for name, field in type(value).model_fields.items()}
        for written, item in raw.items():
            if written in fields:
                yield from misspellings(getattr(value, fields[written]), item, (*key, written))
            else:
                yield from _unknown_key_misspellings(value, (*key, written), raw)
        if isinstance(value, Source) and isinstance(value.layout, dict):
            for written in value.layout:
                yield from _typos((*key, "schema", written), _DESCRIBED - value.layout.keys())
    elif isinstance(value, dict) and isinstance(raw, dict):
        for name, item in value.items():
            yield from misspellings(item, raw.get(name), (*key, name))
    elif isinstance(value, list) and isinstance(raw, list):
        for index, (item, original) in enumerate(zip(value, raw, strict=False)):
            yield from misspellings(item, original, (*key, index))


def _unknown_key_misspellings(
    entry: ManifestModel, key: Key, raw: dict[Any, Any]
) -> Iterator[Misspelling]:
    fields = {field.alias or name: field for name, field in type(entry).model_fields.items()}
    written, absent = str(key[-1]).lower(), fields.keys() - raw.keys()
    meant = next(iter(difflib.get_close_matches(written, sorted(absent), 1, _LIKELY)), None)
    is_closed = entry.model_config.get("extra") == "forbid"
    if meant and (
        is_closed or any(isinstance(mark, Requirement) for mark in fields[meant].metadata)
    ):
        yield Misspelling(key, meant, False)
    elif isinstance(entry, Step):
        yield from _typos(key, absent | (_SETTINGS - raw.keys()))
    elif meant and difflib.SequenceMatcher(None, written, meant).ratio() >= _ALMOST_SURE:
        yield Misspelling(key, meant, True)


def _typos(key: Key, absent: set[str]) -> Iterator[Misspelling]:
    """Where any key is allowed, only two swapped letters, or a lost or doubled one, is a typo."""
    written = str(key[-1]).lower()
    for meant in sorted(name for name in absent if len(name) > 3 and name != written):
        for n in range(len(meant) - 1):
            head, one, two, tail = meant[:n], meant[n], meant[n + 1], meant[n + 2 :]
            if written in (head + middle + tail for middle in (two + one, two, one * 2 + two)):
                yield Misspelling(key, meant, True)
                return
