"""A report in two sentences: the verdict, and whether anything independent bears on the answer."""

from collections.abc import Iterable
from typing import cast

from oms_checks.checks.differential.replay import FOLLOWS
from oms_checks.core.records.reports import CheckRecord, VerifyReport
from oms_checks.core.status import MOST_URGENT_FIRST, Status
from oms_checks.core.text import listing, plural
from oms_checks.render.claims import claim_in_words, is_contradicted
from oms_checks.render.coverage import not_checked

# These compare the project with its own records, so nearly any fault in an output trips one.
_BOOKKEEPING = (
    "validation.run_record_matches",
    "validation.report_evidence_recomputes",
    "validation.warning_or_failed_propagates_to_status",
    "project.status_agrees_with_validation_report",
    "provenance.output_up_to_date",
    "rerun.outputs_hash_stable",
    "rerun.validation_report_reproducible",
)


def findings(checks: Iterable[CheckRecord]) -> list[list[CheckRecord]]:
    """The checks that did not pass, most urgent first. Those that say the same thing are one.

    A failure that only follows from another is in that one's group, and has `follows`. Among those
    of one status, bookkeeping comes last.
    """
    groups: dict[str, list[CheckRecord]] = {}
    troubled = (check for check in checks if check["status"] != Status.PASSED)
    for check in sorted(troubled, key=_rank):
        key = repr([check.get(field) for field in ("status", "code", "message", "where")])
        if check.get("code") == FOLLOWS.name:  # one fault may hide many steps of its output
            key = check["message"]
        groups.setdefault(key, []).append(check)
    return _group_under_failed_report(_group_under_missing_files(list(groups.values())))


def _rank(check: CheckRecord) -> tuple[int, bool, bool]:
    """A pipeline that crashes also fails each relation, so the rerun's finding comes first."""
    is_relation = check.get("kind") == "metamorphic"
    return MOST_URGENT_FIRST.index(check["status"]), check["check"] in _BOOKKEEPING, is_relation


def _group_under_missing_files(groups: list[list[CheckRecord]]) -> list[list[CheckRecord]]:
    """A declared file that is not there fails every check that would have read it."""
    cause = next((x for x in groups if x[0].get("code") == "declared_files_missing"), None)
    if not cause:
        return groups
    missing = cause[0].get("data", {}).get("missing", [])
    followers = [
        group
        for group in groups
        if group[0].get("code") == "file_missing"
        and any(place["file"] in missing for place in group[0].get("where", [])[:1])
    ]
    cause += _as_consequences(followers)
    return [group for group in groups if group not in followers]


def _group_under_failed_report(groups: list[list[CheckRecord]]) -> list[list[CheckRecord]]:
    """A broken rule fails the run's report, and so the project's status and the rerun."""

    def with_code(code: str) -> list[list[CheckRecord]]:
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
    cause += _as_consequences(followers)
    others = [group for group in groups if group is not cause and group not in followers]
    return [cause, *others]


def _as_consequences(groups: list[list[CheckRecord]]) -> list[CheckRecord]:
    return [cast(CheckRecord, {**check, "follows": True}) for group in groups for check in group]


def _only_repeats_the_report(rerun: CheckRecord) -> bool:
    faults = set(rerun.get("data", {}).get("faults", []))
    return faults - {"project.status_consistency"} == {"validation.report"}


def signatures(report: VerifyReport, status: Status | None = None) -> tuple[int, int]:
    """How many attested claims are signed, and how many self-declared."""
    evidence = [c.get("evidence", {}) for c in report["checks"] if status in (None, c["status"])]
    states = [e.get("signature", {}).get("state") for e in evidence if e.get("class") == "attested"]
    return states.count("signed"), len(states) - states.count("signed")


def verdict(report: VerifyReport) -> str:
    """Its first sentence names what was not checked, so it may hold a project's own words."""
    gap = not_checked(report)
    counts, total = report["counts"], plural(len(report["checks"]), "check")
    doubts = []
    if counts["warning"]:
        doubts.append(f"{counts['warning']:,} gave a warning")
    if counts["not_testable"]:
        doubts.append(f"{counts['not_testable']:,} could not be run")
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


def narrowing_notice(report: VerifyReport) -> str | None:
    if not (cut := report.get("narrowed")):
        return None
    names = {"only": cut.get("only"), "without": cut.get("skip")}
    parts = [f"{word} {listing(found)}" for word, found in names.items() if found]
    return f"{'; '.join(parts)}; {plural(cut['left_out'], 'other check')} not run"


def independence(report: VerifyReport) -> str:
    """Only an attested claim comes from outside the project. This quotes the project's claims."""
    claims = [c for c in report["checks"] if c.get("evidence", {}).get("class") == "attested"]
    if against := [check for check in claims if is_contradicted(check)]:
        return (
            f"Independent evidence contradicts the outputs. It says that {_claims_text(against)}."
        )
    held = [check for check in claims if check["status"] == Status.PASSED]
    untried = plural(len(claims) - len(held), "attested figure")
    untried += " could not be compared with the outputs"
    if held:
        counts = zip(signatures(report, Status.PASSED), ("signed", "self-declared"), strict=True)
        how = " and ".join(f"{number} {word}" for number, word in counts if number)
        parts = [f"Independent evidence confirms only that {_claims_text(held)} ({how})."]
        if len(held) < len(claims):
            parts.append(f"Another {untried}.")
        if report["counts"]["failed"]:
            parts.append("That does not outweigh the faults.")
        return " ".join(parts)
    if claims:
        why = untried
    elif declared := sum(check.get("kind") == "attested" for check in report["checks"]):
        why = f"of {plural(declared, 'expectation')} checked, none counts"
    elif "narrowed" in report:
        why = "only part of the plan ran, and no expectation was in it"
    elif "project" not in report:
        return "No independent evidence was examined, since the project could not be read."
    else:
        why = "no figure is attested"
    return (
        f"No independent evidence bears on the answer: {why}. "
        "The checks show only whether the project is consistent with itself."
    )


def _claims_text(claims: list[CheckRecord]) -> str:
    return listing((claim_in_words(x.get("args", {})) for x in claims), most=3, separator="; ")
