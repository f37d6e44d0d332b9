"""What the manifest declares, in words: the overrides, and the claims not checked."""

from oms_checks.core.findings import Json
from oms_checks.core.records.reports import VerifyReport
from oms_checks.manifest.sources import Override
from oms_checks.project.folder import Project
from oms_checks.render.claims import claim_in_words


def in_words(value: object) -> str:
    """A free-form entry, which may be a list or a mapping."""
    if isinstance(value, dict):
        return ", ".join(f"{name}: {in_words(item)}" for name, item in value.items())
    if isinstance(value, list):
        return "; ".join(map(in_words, value))
    return "null" if value is None else str(value)


def overrides(project: Project) -> list[Json]:
    return [
        {"entry": item, "does": _what_it_does(project, item)} for item in project.document.overrides
    ]


def _what_it_does(project: Project, item: Override) -> str:
    def shown(value: object) -> str:
        """As it is written under the column's name, which may show that it is a secret."""
        [shown] = project.redactor.document({item.change.field or "value": value}).values()
        return in_words(shown)

    parts = [(item.action or "no action is given").replace("_", " ").capitalize()]
    if features := [name for name in item.features if name is not None]:
        parts.append(f"feature {in_words(features)}")
    if layer := item.target.source or item.layer:
        parts.append(f"in {layer}")
    if item.change.field:
        change = item.change
        parts.append(f"{change.field} goes from {shown(change.before)} to {shown(change.after)}")
    if item.geometry_file.path:
        parts.append(f"with the shapes of {item.geometry_file.path}")
    return f"{parts[0]}: {', '.join(parts[1:])}." if parts[1:] else f"{parts[0]}."


def unrun_expectations(project: Project, report: VerifyReport) -> list[str]:
    """The claims of the expectations that have no result in this report."""
    if "narrowed" not in report:
        return []
    ran = {check["check"] for check in report["checks"]}
    return [
        claim_in_words(project.redactor.document({**(item.args or {}), "check": item.check}))
        for item in project.document.validation.expectations
        if f"expectation.{item.id}" not in ran
    ]
