"""Features that a project can declare, but that this version has no check for.

They are planned under the names that their checks have in the format's catalogue, and are
`not_testable`, so that a report never passes over them in silence.
"""

from collections.abc import Iterator

from oms_checks.checks.qgis import each_qgis_project
from oms_checks.checks.registry import Applies, Args, Target, check, when
from oms_checks.core.findings import Code, Outcome
from oms_checks.core.status import Dimension, Status
from oms_checks.project.folder import Project

UNAVAILABLE = Code(
    "check_unavailable", Status.NOT_TESTABLE, "This version cannot test the feature."
)


class AnyArgs(Args, extra="allow"):
    pass


def _unavailable(name: str, what: str, dimension: Dimension, applies: Applies) -> None:
    def report(project: Project, args: AnyArgs) -> Outcome:
        return UNAVAILABLE.found(
            f"this version does not test {what}", fix="review it by other means"
        )

    report.__doc__ = f"Not tested by this version: {what}."
    check(name, dimension, applies=applies, codes=[UNAVAILABLE])(report)


def _each_download_set(project: Project) -> Iterator[Target]:
    for key, output in project.document.outputs.items():
        if output.downloads:
            yield Target({"path": output.path, "formats": output.downloads}, ("outputs", key))


def _each_delivery_target(project: Project) -> Iterator[Target]:
    delivery = project.document.delivery
    for index, target in enumerate(delivery.targets if delivery else ()):
        name = f"delivery.{target.id}.evidence_matches"
        yield Target({"target_id": target.id}, ("delivery", "targets", index), name=name)


def _declares(section: str) -> Applies:
    return when(lambda project: project.manifest.raw.get(section), section)


_SHOWN = Dimension.PRESENTATION
_unavailable(
    "tables.downloads_consistent", "a table's downloads", Dimension.TABLES, _each_download_set
)
_unavailable(
    "delivery.declaration_valid", "the delivery declaration", _SHOWN, _declares("delivery")
)
_unavailable("delivery.evidence_matches", "a delivery receipt", _SHOWN, _each_delivery_target)
for _section in ("credits", "findings", "tiling", "integration", "views"):
    _unavailable(
        f"{_section}.declaration_valid", f"the `{_section}` section", _SHOWN, _declares(_section)
    )
for _name, _what in {
    "qgis.runtime_load": "that QGIS loads the project",
    "qgis.layers_match_manifest": "that QGIS shows the declared layers",
    "qgis.every_declared_layer_renders": "that QGIS draws each layer",
}.items():
    _unavailable(_name, _what, _SHOWN, each_qgis_project(_name))
_unavailable(
    "visual.dashboard_loads_in_browser",
    "the dashboard in a browser",
    Dimension.VISUAL,
    when(lambda p: p.document.presentation.design_language, "presentation", "design_language"),
)
