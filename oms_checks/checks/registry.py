"""Declare a check, and find the declared ones.

A check is a function of a project and its arguments that returns an `Outcome`. One that reads rows
is `async`: it asks the project's scanner for measures and awaits them, so that all checks share one
pass over each layer. Checks do not catch errors; `oms_checks.verify.failures` gives them a status.
"""

import inspect
import pkgutil
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict

from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Code, Json, Outcome
from oms_checks.core.secrets import Key
from oms_checks.core.status import Dimension, EvidenceKind
from oms_checks.project.folder import Project

# The order of a report, within each family. The checks of other modules come after these.
_REPORT_ORDER = (
    "project.manifest",
    "project.completeness",
    "provenance.sources",
    "provenance.source_descriptions",
    "provenance.pin_coverage",
    "provenance.text_encoding",
    "provenance.freshness",
    "provenance.secrets",
    "overrides.records",
    "overrides.effects",
    "validation.report",
    "validation.recomputed",
    "validation.run_records",
    "validation.report_evidence",
    "expectations",
    "geodata.crs",
    "geodata.geometry",
    "geodata.places",
    "geodata.measuring",
    "geodata.rasters",
    "geodata.networks",
    "geodata.invariants",
    "geodata.known_answers",
    "geodata.identifiers",
    "differential.replay",
    "differential.explanation",
    "differential.coverage",
    "tables.structure",
    "tables.suites",
    "views.presentation",
    "views.delivery",
    "views.credits",
    "views.findings",
    "project.tiling",
    "project.integrations",
    "views.pages",
    "views.qgis",
    "views.qgis_runtime",
    "views.visual",
    "views.web_views",
    "metamorphic",
    "rerun.execution",
    "rerun.outputs",
    "rerun.hazards",
    "project.expected_statements",
)


# A check's family is the first part of its name. A report has the families in this order.
FAMILIES = {
    "project": Dimension.REPRODUCIBILITY,
    "provenance": Dimension.PROVENANCE,
    "overrides": Dimension.OVERRIDES,
    "validation": Dimension.VALIDATION,
    **dict.fromkeys(["expectation", "geodata"], Dimension.GIS_CORRECTNESS),
    "tables": Dimension.TABLES,
    **dict.fromkeys(["suite", "differential"], Dimension.GIS_CORRECTNESS),
    **dict.fromkeys(["presentation", "delivery", "credits", "findings"], Dimension.PRESENTATION),
    "tiling": Dimension.PRESENTATION,
    "integration": Dimension.REPRODUCIBILITY,
    **dict.fromkeys(["views", "qgis"], Dimension.PRESENTATION),
    "visual": Dimension.VISUAL,
    "metamorphic": Dimension.METAMORPHIC,
    "rerun": Dimension.RERUN,
}
KNOWN_ANSWER = "through an attested expectation"


class Args(BaseModel):
    """A check's arguments. Unknown ones are errors."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, defer_build=True, coerce_numbers_to_str=True
    )


class Request(Enum):
    """What the user must ask for before a check is planned. All but SIGNED run project code."""

    RERUN = "--rerun"
    RELATIONS = "--metamorphic"
    VARY = "--vary"
    SIGNED = "--require-signed"


@dataclass(frozen=True)
class Target:
    """One use of a check in the plan."""

    args: Json = field(default_factory=dict)
    key: Key = ()  # the manifest entry that it comes from
    about: Key = ()  # ("sources", key) or ("outputs", key), if that is not the start of `key`
    name: str | None = None  # the name to report, if not the check's own
    shown: Json | None = None  # the arguments to report, if not `args`


Applies = Callable[[Project], Iterable[Target]]
Function = TypeVar("Function", bound=Callable[[Project, Any], Outcome | Awaitable[Outcome]])


@dataclass(frozen=True)
class DeclaredCheck:
    name: str
    function: Callable[[Project, Any], Outcome | Awaitable[Outcome]]
    dimension: Dimension
    applies: Applies | None  # None for a check that is only run by name
    codes: Sequence[Code]
    reads: Sequence[str]
    kind: EvidenceKind
    needs: Request | None
    planned: str
    tool: str | None
    manifest: bool
    errors: Mapping[type[OmsError], Code]

    @property
    def args_model(self) -> type[Args]:
        model: type[Args] = inspect.get_annotations(self.function)["args"]
        return model

    @property
    def oracle_free(self) -> bool:
        """False if someone has to know the right answer."""
        return self.planned != KNOWN_ANSWER

    @property
    def all_codes(self) -> list[Code]:
        return list(dict.fromkeys([*self.codes, *self.errors.values()]))

    @property
    def doc(self) -> str:
        return inspect.getdoc(self.function) or ""

    @property
    def summary(self) -> str:
        return " ".join(self.doc.partition("\n\n")[0].split())


_declared: dict[str, DeclaredCheck] = {}


def check(
    name: str,
    *,
    applies: Applies | None,
    dimension: Dimension | None = None,
    codes: Sequence[Code] = (),
    reads: Sequence[str] = (),
    kind: EvidenceKind | None = None,
    needs: Request | None = None,
    planned: str | None = None,
    tool: str | None = None,
    manifest: bool = True,
    errors: Mapping[type[OmsError], Code] | None = None,
) -> Callable[[Function], Function]:
    """Declare a check. Its docstring is its manual page.

    `reads` names the manifest sections that it judges: it cannot pass while a value in one of them
    is too malformed to read. `planned` says in words when `applies` plans it, and `tool` names the
    outside program that it needs. `manifest` is false if it can run by name on a folder that has
    none. `errors` replaces the usual code for an error. The dimension and the kind of evidence are
    those of its family, unless they are given.
    """

    family = name.partition(".")[0]
    usual = EvidenceKind.DIFFERENTIAL if family == "differential" else EvidenceKind.DETERMINISTIC

    def declare(function: Function) -> Function:
        assert name not in _declared, f"{name} is declared twice"
        assert planned or applies in (None, always), f"{name} does not say when it is planned"
        plan = planned or ("always" if applies else "by name")
        _declared[name] = DeclaredCheck(
            name,
            function,
            dimension or FAMILIES[family],
            applies,
            codes,
            reads,
            kind or usual,
            needs,
            plan,
            tool,
            manifest,
            errors or {},
        )
        return function

    return declare


@cache
def all_checks() -> Mapping[str, DeclaredCheck]:
    prefix = f"{__package__}."
    found = pkgutil.walk_packages([str(Path(__file__).parent)], prefix)
    names = [*(prefix + name for name in _REPORT_ORDER), *(module.name for module in found)]
    modules = [import_module(name).__name__ for name in names]
    ordered = sorted(_declared.values(), key=lambda item: modules.index(item.function.__module__))
    return {item.name: item for item in ordered}


def always(_: Project) -> Iterable[Target]:
    return [Target()]


def when(condition: Callable[[Project], object], *key: str) -> Applies:
    """Plan a check once, if the condition holds. `key` is the manifest entry that it is about."""
    return lambda project: [Target(key=key)] if condition(project) else []
