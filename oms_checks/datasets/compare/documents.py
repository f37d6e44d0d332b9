"""Compare JSON documents. The order of keys does not count; the order of a list does."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from oms_checks.core.findings import Json
from oms_checks.core.limits import SAMPLE_SIZE
from oms_checks.core.text import brief, listing, plural
from oms_checks.datasets.compare.terms import ComparisonRules, OutputDifference

ABSENT = object()  # stands for the value of a member that one side lacks


def differing_values(
    first: Any,
    second: Any,
    same: Callable[[Any, Any], bool],
    members: Callable[[Json, Json], Iterable[str]],
    path: str = "",
) -> Iterator[tuple[str, Any, Any]]:
    """Each path, such as `.a[0]`, with its two values. `members` chooses what to look into."""
    if isinstance(first, dict) and isinstance(second, dict):
        for name in members(first, second):
            pair = first.get(name, ABSENT), second.get(name, ABSENT)
            yield from differing_values(*pair, same, members, f"{path}.{name}")
    elif isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        for index, pair in enumerate(zip(first, second, strict=True)):
            yield from differing_values(*pair, same, members, f"{path}[{index}]")
    elif not same(first, second):
        yield path, first, second


def compare_documents(before: Any, after: Any, terms: ComparisonRules) -> OutputDifference | None:
    def members(one: Json, other: Json) -> list[str]:
        return sorted((one.keys() | other.keys()) - terms.ignored_fields)

    found = differing_values(before, after, partial(_same, terms), members)
    changes = [_change(path.removeprefix("."), old, new) for path, old, new in found]
    if not changes:
        return None
    summary = f"{plural(len(changes), 'value')} changed: {listing(changes, most=3, separator='; ')}"
    return OutputDifference(summary, {"changed": len(changes), "changes": changes[:SAMPLE_SIZE]})


def _change(path: str, before: Any, after: Any) -> str:
    if before is ABSENT or after is ABSENT:
        return f"{path} was {'removed' if after is ABSENT else 'added'}"
    return f"{path or 'the document'} was {brief(before)} and is now {brief(after)}"


def _same(terms: ComparisonRules, before: Any, after: Any) -> bool:
    kinds = {type(before), type(after)}
    if float in kinds and kinds <= {int, float}:
        return bool(terms.close(float(before), float(after)))
    return len(kinds) == 1 and bool(before == after)
