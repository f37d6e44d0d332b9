"""Derive from a manifest the checks that apply to it.

The plan depends on the manifest, on which files exist and on their headers, never on rows. So
Dagster can build its asset checks from it at load.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase

from oms_checks.checks.registry import FAMILIES, DeclaredCheck, Request, Target, all_checks
from oms_checks.core.findings import Json
from oms_checks.core.secrets import Key
from oms_checks.project.folder import Project


@dataclass(frozen=True)
class PlannedCheck:
    """One planned check."""

    check: DeclaredCheck
    target: Target
    error: Exception | None = None  # met while planning it, and reported when it is run

    @property
    def name(self) -> str:
        return self.target.name or self.check.name

    @property
    def needs_rerun(self) -> bool:
        return self.check.needs in (Request.RERUN, Request.VARY)

    @property
    def subject(self) -> Key:
        """("sources", key) or ("outputs", key) if it is about one of them; otherwise empty."""
        key = self.target.about or self.target.key
        return key[:2] if key[:1] in (("sources",), ("outputs",)) else ()

    @property
    def shown_args(self) -> Json:
        if self.target.shown is not None:
            return self.target.shown
        return {name: value for name, value in self.target.args.items() if value is not None}

    def is_named(self, patterns: Collection[str]) -> bool:
        """A check of a delivery target also answers to its plain name, such as `qgis`."""
        if self.name.startswith("delivery.") and _matches(self.check.name, patterns):
            return True
        return _matches(self.name, patterns)


def _matches(name: str, patterns: Collection[str]) -> bool:
    """Whether a pattern is this name or its family, or a glob that matches it."""
    return any(fnmatchcase(name, p) or name.startswith(f"{p}.") for p in patterns)


def is_known(pattern: str, requested: Collection[Request] | None = None) -> bool:
    """With `requested`, only a check that some project's plan could then hold counts."""
    return any(
        _matches(name, [pattern])
        for name, check in all_checks().items()
        if requested is None or (check.applies and check.needs in (None, *requested))
    )


def plan(project: Project, requested: Collection[Request] = ()) -> list[PlannedCheck]:
    entries = [
        entry
        for check in all_checks().values()
        if check.needs is None or check.needs in requested
        for entry in entries_of(project, check)
    ]
    return sorted(entries, key=_position)


def entries_of(project: Project, check: DeclaredCheck) -> Iterator[PlannedCheck]:
    try:
        if check.applies:
            for target in check.applies(project):
                yield PlannedCheck(check, target)
    except Exception as error:
        yield PlannedCheck(check, Target(), error)


def _position(entry: PlannedCheck) -> tuple[bool, int]:
    family = entry.check.name.partition(".")[0]
    return entry.needs_rerun, list(FAMILIES).index("rerun" if entry.needs_rerun else family)
