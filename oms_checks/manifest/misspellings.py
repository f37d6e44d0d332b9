"""Keys that the format does not know, beside a missing one that is spelt much like them."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from oms_checks.core.secrets import Key
from oms_checks.manifest.fields import Entry, Need
from oms_checks.manifest.processing import Step

_LIKELY, _ALMOST_SURE = 0.75, 0.87


@dataclass(frozen=True)
class Misspelling:
    key: Key
    meant: str
    is_silent: bool  # no other rule is broken by it, so the entry is merely ignored


def misspellings(value: object, raw: Any, key: Key = ()) -> Iterator[Misspelling]:
    if isinstance(value, Entry) and isinstance(raw, dict):
        fields = {
            field.alias or name: (name, field) for name, field in type(value).model_fields.items()
        }
        is_closed, absent = (
            value.model_config.get("extra") == "forbid",
            sorted(fields.keys() - raw.keys()),
        )
        for written, item in raw.items():
            if written in fields:
                yield from misspellings(getattr(value, fields[written][0]), item, (*key, written))
            elif close := difflib.get_close_matches(str(written).lower(), absent, 1, _LIKELY):
                is_silent = not (
                    is_closed or any(isinstance(m, Need) for m in fields[close[0]][1].metadata)
                )
                # Open mappings take any key, and a step's own settings are free.
                is_sure = (
                    difflib.SequenceMatcher(None, str(written).lower(), close[0]).ratio()
                    >= _ALMOST_SURE
                )
                if not is_silent or (is_sure and not isinstance(value, Step)):
                    yield Misspelling((*key, written), close[0], is_silent)
    elif isinstance(value, dict) and isinstance(raw, dict):
        for name, item in value.items():
            yield from misspellings(item, raw.get(name), (*key, name))
    elif isinstance(value, list) and isinstance(raw, list):
        for index, (item, original) in enumerate(zip(value, raw, strict=False)):
            yield from misspellings(item, original, (*key, index))
