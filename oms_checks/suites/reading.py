"""Read a suite's JSON, and refuse whatever in it would run code, SQL or a download.

Great Expectations hands a textual row condition to `DataFrame.query`, which can call any function,
and evaluates `$PARAMETER` as an expression. So a suite is vetted before that library sees it.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from oms_checks.core.errors import OmsError
from oms_checks.core.files import read_limited
from oms_checks.core.findings import Json, Place
from oms_checks.core.limits import MANIFEST_BYTES
from oms_checks.project.folder import Project, remembered

_QUERIES = re.compile("query|unexpected_rows|other_table|data_source")
_COLUMN_ARGUMENTS = ("column", "column_A", "column_B", "column_list")
_OURS_TO_SET = ("result_format", "catch_exceptions", "batch_id")
_CONDITIONS = ("and", "or", "comparison", "nullity", "column_comparison")


class SuiteInvalid(OmsError):
    fix = "save it from Great Expectations: json.dump(suite.to_json_dict(), file)"


@dataclass(frozen=True)
class SuiteExpectation:
    """One expectation of a suite."""

    kind: str
    arguments: Json
    severity: str

    @property
    def is_about_columns(self) -> bool:
        """Whether it asks which columns there are, so that a missing one is its answer."""
        return self.kind == "expect_column_to_exist" or self.kind.startswith("expect_table_column")

    @property
    def columns(self) -> list[str]:
        named = [self.arguments.get(name) for name in _COLUMN_ARGUMENTS]
        flat = [n for item in named for n in (item if isinstance(item, list) else [item])]
        return [name for name in dict.fromkeys(map(_text, flat)) if name]

    @property
    def refusal(self) -> str | None:
        """Why it may not be run."""
        if any(_QUERIES.search(name) for name in (self.kind, *self.arguments)):
            return "it runs SQL or reads another table"
        for item in _mappings(self.arguments):
            if "$PARAMETER" in item:
                return "it has a $PARAMETER, which is evaluated as an expression"
            links = (item.get(name, "#") for name in ("$ref", "$dynamicRef", "$recursiveRef"))
            if not all(str(link).startswith("#") for link in links):
                return "its JSON schema refers to another document, which would be downloaded"
        condition = self.arguments.get("row_condition")
        if condition and not _is_plain(condition):
            return "its row_condition is code; write it with GX's Column objects"
        return None


@remembered
def rules(project: Project, path: str) -> list[SuiteExpectation]:
    try:
        document = json.loads(read_limited(project.file(path), MANIFEST_BYTES))
    except (ValueError, RecursionError) as error:
        raise SuiteInvalid(f"{path} is not valid JSON: {error}", place=Place(path)) from None
    listed = document.get("expectations") if isinstance(document, dict) else None
    if not isinstance(listed, list):
        raise SuiteInvalid(f"{path} has no list of `expectations`", place=Place(path))
    found = []
    for number, item in enumerate(listed, 1):
        item = item if isinstance(item, dict) else {}
        kind, given = item.get("type") or item.get("expectation_type"), item.get("kwargs") or {}
        if not (isinstance(kind, str) and isinstance(given, dict)):
            message = f"expectation {number} of {path} lacks a `type` or a mapping of `kwargs`"
            raise SuiteInvalid(message, place=Place(path))
        severity = str(item.get("severity") or given.get("severity") or "critical").lower()
        arguments = {name: value for name, value in given.items() if name not in _OURS_TO_SET}
        found.append(SuiteExpectation(kind, arguments, severity))
    return found


def condition_columns(condition: Any) -> Iterator[Json]:
    """Each `{"name": ...}` in a row condition."""
    for item in _mappings(condition):
        yield from (item[side] for side in ("column", "other_column") if side in item)


def _is_plain(condition: Any) -> bool:
    """Whether it only compares columns with each other and with constants."""
    if not isinstance(condition, dict) or condition.get("type") not in _CONDITIONS:
        return False
    if condition["type"] in ("and", "or"):
        parts = condition.get("conditions")
        return isinstance(parts, list) and all(map(_is_plain, parts))
    value = condition.get("parameter")
    constants = value if isinstance(value, list) else [value]
    named = (isinstance(c, dict) and _text(c.get("name")) for c in condition_columns(condition))
    return all(named) and not any(isinstance(item, dict | list) for item in constants)


def _mappings(value: Any) -> Iterator[Json]:
    waiting = [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, dict):
            yield item
            waiting += item.values()
        elif isinstance(item, list):
            waiting += item


def _text(value: object) -> str | None:
    return value if isinstance(value, str) else None
