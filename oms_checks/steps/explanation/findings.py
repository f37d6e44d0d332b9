"""What the search has to say of one output."""

from dataclasses import dataclass, field

from oms_checks.core.findings import Json
from oms_checks.steps.assessment.coverage import Cover


@dataclass(frozen=True)
class Suspicion:
    """A likely fault. No step says what was meant, so it is never more than a warning."""

    code: str
    part: str  # a column, `rows` or `geometry`
    message: str
    fix: str
    rows: int = 0  # how many are affected
    samples: list[Json] = field(default_factory=list)


@dataclass(frozen=True)
class Explanation:
    covers: list[Cover]  # of the parts for which a source or a rule was found
    suspicions: list[Suspicion]
    unexplained: list[str]  # the other parts
    ran_out: bool  # some rule was not tried, for want of budget
