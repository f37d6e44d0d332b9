"""How many offending rows a finding keeps. A report has a few; a map or a layer of them needs more.

The limit is global to the process, because all the threads of a scan must see it.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from oms_checks.core.limits import SAMPLE_SIZE
from oms_checks.core.records.reports import CheckRecord, VerifyReport

_limit = SAMPLE_SIZE


def sample_size() -> int:
    return _limit


@contextmanager
def keeping(rows: int) -> Iterator[None]:
    global _limit
    before, _limit = _limit, rows
    try:
        yield
    finally:
        _limit = before


def limit_samples(report: VerifyReport, rows: int = SAMPLE_SIZE) -> VerifyReport:
    """The report with no more than so many samples in each check."""

    def cut(check: CheckRecord) -> CheckRecord:
        data = check.get("data", {})
        if "samples" not in data:
            return check
        return check | {"data": data | {"samples": data["samples"][:rows]}}

    return report | {"checks": list(map(cut, report["checks"]))}
