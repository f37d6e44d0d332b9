"""Features that a project can declare, but whose rules the format does not specify.

They are planned as `not_testable`, so that a report never passes over them in silence.
"""

from oms_checks.checks.delivery import each_target
from oms_checks.checks.registry import Applies, Args, check, when
from oms_checks.core.findings import Code, Outcome
from oms_checks.core.status import Dimension, Status
from oms_checks.project.folder import Project

UNAVAILABLE = Code(
    "check_unavailable", Status.NOT_TESTABLE, "This version cannot test the feature."
)


class AnyArgs(Args, extra="allow"):
    pass


def _unavailable(name: str, what: str, applies: Applies) -> None:
    def report(project: Project, args: AnyArgs) -> Outcome:
        return UNAVAILABLE.found(
            f"this version does not test {what}", fix="review it by other means"
        )

    report.__doc__ = f"Not tested by this version: {what}."
    check(name, Dimension.PRESENTATION, applies=applies, planned=what, codes=[UNAVAILABLE])(report)


def _declares(section: str) -> Applies:
    return when(lambda project: project.manifest.raw.get(section), section)


_unavailable(
    "delivery.web_view_loads",
    "a delivered web view in a browser",
    each_target("web_view_loads", "dashboard", "observable"),
)
for _section in ("credits", "findings", "tiling", "integration", "views"):
    _unavailable(f"{_section}.declaration_valid", f"the `{_section}` section", _declares(_section))
