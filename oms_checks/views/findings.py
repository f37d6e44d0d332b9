"""Read a findings document: YAML front matter for programs, then Markdown for people."""

import posixpath
import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal
from urllib.parse import quote

from pydantic import Field, ValidationError

from oms_checks.core.encodings import decode_text
from oms_checks.core.errors import ManifestUnreadable, OmsError
from oms_checks.core.files import read_limited
from oms_checks.core.findings import Place
from oms_checks.core.jsonable import jsonable
from oms_checks.core.paths import normalise
from oms_checks.core.status import Status
from oms_checks.core.text import listing, shorten
from oms_checks.manifest.fields import Word
from oms_checks.manifest.loading import dotted
from oms_checks.manifest.parsing import parse
from oms_checks.manifest.sections import ClosedSection, Filled, Sha256, faults_of
from oms_checks.project.folder import Project

_FRONT_MATTER = re.compile(r"---\n(.*?)\n---\n(.*)", re.DOTALL)
# All that the Markdown may have of its own: marks, and the words of its headings and labels.
_LABEL = (
    r"(?:[ #*`:.,·()\[\]-]|\b(?i:findings|scope|run|validation|evidence|limitations?"
    r"|assumptions|and|project|sources|definitions|report)\b)"
)


class FindingsUnreadable(OmsError):
    fix = "have the pipeline write the findings again"


class CheckVerdict(ClosedSection):
    id: Word
    status: Status


class ValidationSummary(ClosedSection):
    status: Status
    checks: list[CheckVerdict]


class Claim(ClosedSection):
    id: Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$")]
    statement: Filled
    evidence: list[Word] = Field(min_length=1)
    limitations: list[Word] = Field(default_factory=list)


class CitedFile(ClosedSection):
    path: Word
    sha256: Sha256


class CitedOutput(ClosedSection):
    definition: dict[str, Any]
    files: list[CitedFile] = Field(min_length=1)


class FrontMatter(ClosedSection):
    version: Literal["openmapstack-findings/v1"] = Field(alias="schema")
    project_id: Word
    question: Word
    run_id: Word
    scope: Filled
    validation: ValidationSummary
    validation_report: Word
    context_sha256: Sha256
    assumptions: list[dict[str, Any]]
    warnings: list[dict[str, Any]]
    findings: list[Claim] = Field(min_length=1)
    evidence: dict[str, CitedOutput]


def read_findings(project: Project, name: str) -> tuple[FrontMatter, str]:
    """The front matter, and the Markdown below it."""
    place = Place(name)
    try:
        text = decode_text(read_limited(project.file(name)))
        if not (parts := _FRONT_MATTER.fullmatch(text)):
            raise FindingsUnreadable(f"{name} does not start with YAML between `---`", place=place)
        parsed = parse(f"\n{parts[1]}\n", name)  # so that its lines have the file's numbers
        return FrontMatter.model_validate(jsonable(parsed.data)), parts[2]
    except ManifestUnreadable as error:
        raise FindingsUnreadable(str(error), place=error.place) from None
    except ValidationError as error:
        faults = (f"{dotted(key)} {fault}" for key, fault in faults_of(error).items())
        message = f"in {name}, {listing(faults, separator='; ')}"
        raise FindingsUnreadable(message, place=place) from None


def markdown_fault(project: Project, name: str, front: FrontMatter, markdown: str) -> str | None:
    """The first place where the Markdown lacks what the front matter says, or says more."""
    text, position = " ".join(markdown.split()), 0
    for wanted in (" ".join(part.split()) for part in _in_reading_order(project, name, front)):
        if not (found := re.compile(f"{_LABEL}*?{re.escape(wanted)}").match(text, position)):
            written = shorten(_after_labels(text[position:])) or "nothing"
            return f"its Markdown has {written!r} where its front matter has {shorten(wanted)!r}"
        position = found.end()
    rest = _after_labels(text[position:])
    return f"its Markdown adds {shorten(rest)!r}" if rest else None


def _after_labels(text: str) -> str:
    return re.sub(f"^{_LABEL}*", "", text)


def _in_reading_order(project: Project, name: str, front: FrontMatter) -> Iterator[str]:
    def link(path: object) -> str:
        folder = posixpath.dirname(normalise(f"/{name}"))
        return f"]({quote(posixpath.relpath(normalise(f'/{path}'), folder))})"

    yield from (front.question, front.scope, front.run_id, front.validation.status)
    for claim in front.findings:
        yield from (claim.id, claim.statement)
        yield from (f"[{k}{link(front.evidence[k].definition.get('path'))}" for k in claim.evidence)
        yield from claim.limitations
    for assumption in front.assumptions:
        yield from (str(assumption.get("statement")), str(assumption.get("rationale")))
    yield from (str(warning.get("statement")) for warning in front.warnings)
    yield from (link(project.manifest.name), link(front.validation_report))
