"""The four statuses, the two ways results are grouped, and how statuses add up."""

from collections.abc import Iterable
from enum import StrEnum


class Status(StrEnum):
    PASSED = "passed"
    WARNING = "warning"
    NOT_TESTABLE = "not_testable"
    FAILED = "failed"


class Dimension(StrEnum):
    """The aspect of a project that a check is about."""

    REPRODUCIBILITY = "reproducibility_compliance"
    PROVENANCE = "provenance"
    OVERRIDES = "override_handling"
    VALIDATION = "validation_integrity"
    GIS_CORRECTNESS = "gis_correctness"
    TABLES = "table_correctness"
    PRESENTATION = "presentation_contract"
    METAMORPHIC = "metamorphic_evidence"
    RERUN = "rerun_success"
    VISUAL = "visual_judgement"


class EvidenceKind(StrEnum):
    """How a result was established. Kinds are counted apart and never merged into a score."""

    DETERMINISTIC = "deterministic"
    ATTESTED = "attested"
    METAMORPHIC = "metamorphic"
    DIFFERENTIAL = "differential"
    JUDGED = "judged"


MOST_URGENT_FIRST = (Status.FAILED, Status.WARNING, Status.NOT_TESTABLE, Status.PASSED)


def aggregate(statuses: Iterable[Status]) -> Status:
    """The status of a whole report: `passed` only if something ran and everything passed."""
    seen = set(statuses)
    if Status.FAILED in seen:
        return Status.FAILED
    if seen <= {Status.NOT_TESTABLE}:
        return Status.NOT_TESTABLE
    return Status.PASSED if seen == {Status.PASSED} else Status.WARNING
