"""What changed between two reports, as the `oms-diff/v1` record."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from oms_checks.core.findings import Json
from oms_checks.core.records.reports import CheckRecord, ReportDiff, VerifyReport
from oms_checks.core.status import Status

_SUBJECTS = ("path", "paths", "output", "source", "layer", "id", "step", "check_id", "claim")
_RULES = {
    r"validation\.domain_checks": "validation.domain_checks",
    r"validation\.metamorphic": "validation.metamorphic",
    r"outputs\..*\.invariants": "outputs",
    r"processing\.steps": "processing",
}
Fact = tuple[str, object]  # a name and its value
_PIN = ("class", "state", "sha256", "identifier", "retention_until")


def subject(check: CheckRecord) -> str:
    """What tells a check from others of its name. An expected value does not: it may be edited."""
    args = check.get("args", {})
    named = [args[name] for name in _SUBJECTS if args.get(name) is not None]
    parts = (part for item in named for part in (item if isinstance(item, list) else [item]))
    is_own_name = check["check"].startswith(("expectation.", "metamorphic.", "suite."))
    return "" if is_own_name else " ".join(dict.fromkeys(map(str, parts)))


def diff(before: VerifyReport, after: VerifyReport) -> ReportDiff:
    """A finding is fixed only if its check passes now. If the check is gone, nothing is known."""
    old, new = _by_identity(before), _by_identity(after)
    found: dict[str, list[Json]] = {
        name: []
        for name in ("new", "changed", "fixed", "redefined", "no_longer_checked", "unchanged")
    }
    for identity in {**old, **new}:
        was, now = old.get(identity), new.get(identity)
        was_finding = was is not None and was["status"] != Status.PASSED
        if now and now["status"] != Status.PASSED:
            if was and was_finding:
                same = all(was.get(field) == now.get(field) for field in ("status", "code"))
                kind = "unchanged" if same else "changed"
            else:
                kind = "new"
        elif not was_finding:
            continue
        elif was and now:
            kind = "redefined" if _is_redefined(was, now, before, after) else "fixed"
        else:
            kind = "no_longer_checked"
        entry = {"check": identity[0], "subject": identity[1]}
        found[kind].append(entry | {"before": _result_summary(was), "after": _result_summary(now)})
    comparable = before.get("provenance") and after.get("provenance")
    return {
        "schema": "oms-diff/v1",
        "projects": {"before": _project(before), "after": _project(after)},
        "status": {"before": before["status"], "after": after["status"]},
        "findings": found,
        "changes": {
            name: _changes(facts(before), facts(after)) if comparable or name == "totals" else None
            for name, facts in _FACTS.items()
        },
    }


def _project(report: VerifyReport) -> str | None:
    name = report.get("project", {}).get("id")
    return name and str(name)


def _is_redefined(
    was: CheckRecord, now: CheckRecord, before: VerifyReport, after: VerifyReport
) -> bool:
    """Whether its arguments changed, or the part of the manifest that states the rule."""
    if was.get("args") != now.get("args"):
        return True
    old, new = ((report.get("provenance") or {}).get("manifest", {}) for report in (before, after))
    keys = (str(place.get("key")) for place in was.get("where", []))
    sections = {name for key in keys for rule, name in _RULES.items() if re.match(rule, key)}
    return any(old.get(name) != new.get(name) for name in sections)


def _by_identity(report: VerifyReport) -> dict[tuple[str, str, int], CheckRecord]:
    seen: Counter[tuple[str, str]] = Counter()
    found = {}
    for check in report["checks"]:
        seen[name := (check["check"], subject(check))] += 1
        found[*name, seen[name]] = check
    return found


def _result_summary(check: CheckRecord | None) -> Json | None:
    return check and {field: check.get(field) for field in ("status", "code", "message")}


def _changes(before: Iterable[Fact], after: Iterable[Fact]) -> list[Json]:
    old, new = dict(before), dict(after)
    both = [{"name": name, "before": old.get(name), "after": new.get(name)} for name in old | new]
    # Only one of the two may have had a rerun, or have come from the job.
    partial = ("rerun ", "verifier ")
    return [
        item
        for item in both
        if item["before"] != item["after"]
        and not (str(item["name"]).startswith(partial) and None in item.values())
    ]


def _pins(report: VerifyReport) -> Iterator[Fact]:
    for key, source in report["provenance"]["sources"].items():
        yield from ((f"{key} pin {field}", source.get(field)) for field in _PIN)
        yield from ((f"{key} file {name}", d) for name, d in source.get("files", {}).items())


def _libraries(report: VerifyReport) -> Iterator[Fact]:
    for label, versions in (
        ("pipeline", report["provenance"]["environment"]),
        ("rerun", report.get("clean_rerun", {}).get("environment")),
        ("verifier", report.get("verifier")),
    ):
        if isinstance(versions, dict):
            yield from ((f"{label} {name}", version) for name, version in versions.items())


def _totals(report: VerifyReport) -> Iterator[Fact]:
    layers = Counter(item["output"] for item in report.get("rows_and_totals", []))
    for item in report.get("rows_and_totals", []):
        name = item["output"] + (f"/{item['layer']}" if layers[item["output"]] > 1 else "")
        yield f"{name} rows", item.get("rows")
        yield from ((f"{name} sum of {column}", n) for column, n in item.get("sums", {}).items())


_FACTS: dict[str, Callable[[VerifyReport], Iterable[Fact]]] = {
    "pins": _pins,
    "code": lambda report: report["provenance"]["code"].items(),
    "manifest": lambda report: report["provenance"].get("manifest", {}).items(),
    "libraries": _libraries,
    "totals": _totals,
}
