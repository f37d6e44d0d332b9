"""Compare JSON documents. The order of keys does not count; the order of a list does."""

from collections.abc import Iterator
from typing import Any

from oms_checks.core.limits import SAMPLE_SIZE
from oms_checks.core.text import listing, plural, shorten
from oms_checks.datasets.compare.terms import ComparisonRules, OutputDifference


def compare_documents(before: Any, after: Any, terms: ComparisonRules) -> OutputDifference | None:
    changes = list(_changes(before, after, "", terms))
    if not changes:
        return None
    summary = f"{plural(len(changes), 'value')} changed: {listing(changes, most=3, separator='; ')}"
    return OutputDifference(summary, {"changed": len(changes), "changes": changes[:SAMPLE_SIZE]})


def _changes(before: Any, after: Any, where: str, terms: ComparisonRules) -> Iterator[str]:
    if isinstance(before, dict) and isinstance(after, dict):
        for name in sorted((before.keys() | after.keys()) - terms.ignored_fields):
            inner = f"{where}.{name}" if where else name
            if name in before and name in after:
                yield from _changes(before[name], after[name], inner, terms)
            else:
                yield f"{inner} was {'removed' if name in before else 'added'}"
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for index, pair in enumerate(zip(before, after, strict=True)):
            yield from _changes(*pair, f"{where}[{index}]", terms)
    elif not _same(before, after, terms):
        shown = [shorten(repr(value), 40) for value in (before, after)]
        yield f"{where or 'the document'} was {shown[0]} and is now {shown[1]}"


def _same(before: Any, after: Any, terms: ComparisonRules) -> bool:
    kinds = {type(before), type(after)}
    if float in kinds and kinds <= {int, float}:
        return bool(terms.close(float(before), float(after)))
    return len(kinds) == 1 and bool(before == after)
