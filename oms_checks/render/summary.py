"""A report in two sentences: the verdict, and whether anything independent bears on the answer."""

from collections.abc import Iterable

from oms_checks.checks.differential import FOLLOWS
from oms_checks.core.findings import Json
from oms_checks.core.status import MOST_URGENT_FIRST, Status
from oms_checks.core.text import listing, plural
from oms_checks.render.coverage import not_checked


def findings(checks: Iterable[Json]) -> list[list[Json]]:
    """The checks that did not pass, most urgent first. Those that say the same thing are one.

    A failure that only follows from another is in that one's group, and has `follows`.
    """
    groups: dict[str, list[Json]] = {}
    troubled = (check for check in checks if check["status"] != Status.PASSED)
    for check in sorted(troubled, key=lambda check: MOST_URGENT_FIRST.index(check["status"])):
        said = repr([check.get(field) for field in ("status", "code", "message", "where")])
        if check.get("code") == FOLLOWS.name:  # one fault may hide many steps of its output
            said = check["message"]
        groups.setdefault(said, []).append(check)
    return _folded(list(groups.values()))


def _folded(groups: list[list[Json]]) -> list[list[Json]]:
    """A broken rule fails the run's report, and so the project's status and the rerun."""

    def with_code(code: str) -> list[list[Json]]:
        return [group for group in groups if group[0].get("code") == code]

    if not (reports := with_code("report_failed")):
        return groups
    failed = reports[0][0].get("data", {}).get("failed", [])
    rules = [x for x in with_code("claim_false") if x[0].get("args", {}).get("id") in failed]
    reruns = with_code("clean_rerun_failed")
    followers = with_code("project_failed")
    followers += [x for x in reruns if _only_repeats_the_report(x[0])]
    cause, *_ = rules if rules and len(rules) == len(failed) else reports
    followers = [*(x for x in reports if x is not cause), *followers]
    cause += [check | {"follows": True} for group in followers for check in group]
    others = [group for group in groups if group is not cause and group not in followers]
    return [cause, *others]


def _only_repeats_the_report(rerun: Json) -> bool:
    faults = set(rerun.get("data", {}).get("faults", []))
    return faults - {"project.status_consistency"} == {"validation.report"}


def causes(group: list[Json]) -> list[Json]:
    return [check for check in group if not check.get("follows")]


def consequences(group: list[Json]) -> list[Json]:
    return [check for check in group if check.get("follows")]


def signatures(report: Json, status: Status | None = None) -> tuple[int, int]:
    """How many attested claims are signed, and how many self-declared."""
    evidence = [c.get("evidence", {}) for c in report["checks"] if status in (None, c["status"])]
    states = [e.get("signature", {}).get("state") for e in evidence if e.get("class") == "attested"]
    return states.count("signed"), len(states) - states.count("signed")


def verdict(report: Json) -> str:
    """Its first sentence names what was not checked, so it may hold a project's own words."""
    gap = not_checked(report)
    counts, total = report["counts"], plural(len(report["checks"]), "check")
    doubts = [
        *([f"{counts['warning']:,} gave a warning"] if counts["warning"] else []),
        *([f"{counts['not_testable']:,} could not be run"] if counts["not_testable"] else []),
    ]
    if counts["failed"]:
        also = f", and {gap}" if gap else ""
        return f"This project has faults: {counts['failed']:,} of {total} failed{also}."
    if report["status"] == Status.NOT_TESTABLE:
        return "Nothing is established: no check could be run."
    if gap and doubts:
        return f"No fault is proven, but {gap}. Of {total}, {' and '.join(doubts)}."
    if doubts:
        return f"No fault is proven, but of {total}, {' and '.join(doubts)}."
    if "narrowed" in report:
        return f"No fault was found, but only {total} of the plan ran{f'; {gap}' if gap else ''}."
    return f"No fault was found in {total}."


def narrowing(report: Json) -> str | None:
    if not (cut := report.get("narrowed")):
        return None
    parts = [
        f"{word} {listing(cut[key])}"
        for word, key in (("only", "only"), ("without", "skip"))
        if cut.get(key)
    ]
    return f"{'; '.join(parts)}; {plural(cut['left_out'], 'other check')} not run"


def independence(report: Json) -> str:
    """Only an attested claim comes from outside the project."""
    attested, (signed, unsigned) = (
        report["counts_by_kind"]["attested"],
        signatures(report, Status.PASSED),
    )
    claims = [c for c in report["checks"] if c.get("evidence", {}).get("class") == "attested"]
    if against := sum(check["status"] == Status.FAILED for check in claims):
        return (
            "Independent evidence contradicts the answer: the outputs disagree with "
            f"{plural(against, 'attested figure')}."
        )
    if attested["passed"]:
        how = " and ".join(
            f"{n} {word}" for n, word in ((signed, "signed"), (unsigned, "self-declared")) if n
        )
        return (
            "Independent evidence bears on the answer: the outputs agree with "
            f"{plural(attested['passed'], 'attested figure')} ({how}). "
            "It covers only what those figures state."
        )
    declared = sum(attested.values())
    why = f"of {plural(declared, 'expectation')} declared, none counts" if declared else None
    return (
        f"No independent evidence bears on the answer: {why or 'no figure is attested'}. "
        "The checks show only whether the project is consistent with itself."
    )
