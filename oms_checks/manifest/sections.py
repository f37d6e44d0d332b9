"""Models of the credits, findings, integrations and views, which only their own checks read.

Unlike the rest of the manifest, such a section is read whole or not at all.
"""

import re
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from oms_checks.core.digests import parse_digest
from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Place
from oms_checks.core.secrets import Key
from oms_checks.core.text import is_present, listing
from oms_checks.manifest.fields import Word
from oms_checks.manifest.loading import Manifest, dotted, reason_for

T = TypeVar("T", bound=BaseModel)
DESIGN_LANGUAGE = "openmapstack-views/0.1"
FINDINGS = "openmapstack-findings/v1"
INTEGRATIONS = "openmapstack-integrations/v1"


class SectionInvalid(OmsError):
    fix = "correct these entries"


class OtherVersion(OmsError):
    fix = "review it by other means, or use the version that we know"


def _check_filled(value: str) -> str:
    if not is_present(value):
        raise ValueError("is empty or a placeholder")
    return value


def _check_digest(value: str) -> str:
    if not (digest := parse_digest(value)):
        raise ValueError("should be a SHA-256 digest")
    return digest


def _check_email(value: str) -> str:
    name, _, domain = value.partition("@")
    if not (name and "." in domain.strip(".")) or re.search(r"[\s@<>?&#]", name + domain):
        raise ValueError("should be an email address")
    return value


def _check_web_address(value: str) -> str:
    parts = urlsplit(value)
    is_whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    if not is_whole or "@" in parts.netloc or re.search(r"\s", value):
        raise ValueError("should be an http or https address, with no user name or password")
    return value


Filled = Annotated[Word, AfterValidator(_check_filled)]
Sha256 = Annotated[str, AfterValidator(_check_digest)]
WebAddress = Annotated[str, AfterValidator(_check_web_address)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class ClosedSection(Section, extra="forbid"):
    """An unknown key is a fault."""


class Author(Section):
    """The author of the analysis. It is given together with `generated_with`."""

    name: Filled
    email: Annotated[str, AfterValidator(_check_email)]
    url: WebAddress | None = None  #: The author's web page.


class Toolkit(Section):
    """The software with which the project was made."""

    tool: Literal["OpenMapStack", "oms-verify"]
    url: WebAddress  #: Its web page.


class Credited(Section):
    """The part of `project` that a view's credits show."""

    author: Author
    generated_with: Toolkit


class Findings(ClosedSection):
    """A Markdown document that states the conclusions."""

    version: Literal["openmapstack-findings/v1"] = Field(alias="schema")
    output: Word  #: The key of that output.


class ToolBinding(ClosedSection):
    """A part of the analysis that another tool carries out."""

    id: Filled  #: The name that its steps give in `integration`.
    role: Literal["ingestion", "transformation", "orchestration", "presentation"]
    owner: Word  #: The tool, such as `dlt`, `dbt` or `dagster`. It must suit the role.
    definition: Filled  #: The file or folder that defines the tool's work.
    sha256: Sha256  #: The digest of that file or folder.
    steps: list[Word]  #: The ids of the steps that the tool carries out.
    steps_sha256: Sha256  #: The digest of those steps.


class Bundle(ClosedSection):
    target: Word  #: The id of the delivery target.
    path: Filled  #: The folder that holds its files.


class Integrations(ClosedSection):
    """Which steps are carried out by other tools."""

    version: Literal["openmapstack-integrations/v1"] = Field(alias="schema")
    bindings: list[ToolBinding] = Field(min_length=1)
    evidence: Word  #: The key of the output that is the receipt.
    run_evidence: Word | None = None  #: The key of an output that records the tool's run.
    bundles: list[Bundle] = Field(default_factory=list)  #: The files of Observable views.


class View(Section):
    """One of several HTML pages."""

    id: Filled  #: A name that is unique in this list.
    output: Word  #: The key of the output that is the page.
    archetype: Word | None = None  #: With a design language, `workspace` or `report`.
    scope: Word | None = None  #: What the page covers.
    entry: bool = False  #: Whether readers start here. At most one page may say so.
    presentation: dict[str, Any] | None = None  #: Keys that replace the shared ones.


def faults_of(error: ValidationError, key: Key = ()) -> dict[Key, str]:
    """Where each fault is, and the rest of a sentence that starts with that place."""
    faults = error.errors(include_input=False, include_url=False)
    return {(*key, *fault["loc"]): reason_for(fault) for fault in faults}


def read_section(manifest: Manifest, name: str, model: type[T]) -> T:
    try:
        return model.model_validate(manifest.raw.get(name))
    except ValidationError as error:
        faults = faults_of(error, (name,))
    message = listing((f"{dotted(key)} {text}" for key, text in faults.items()), separator="; ")
    raise SectionInvalid(message, place=manifest.place(*next(iter(faults))))


def refuse_other_version(written: object, known: str, place: Place) -> None:
    """Another version of a format may have other rules, so ours can neither pass nor fail it."""
    family = re.escape(known.partition("/")[0])
    if written != known and re.fullmatch(rf"{family}/v?\d[\d.]*", str(written)):
        raise OtherVersion(f"this version knows {known}, and not {written}", place=place)


def read_versioned(manifest: Manifest, name: str, model: type[T], known: str) -> T:
    if isinstance(section := manifest.raw.get(name), dict):
        refuse_other_version(section.get("schema"), known, manifest.place(name, "schema"))
    return read_section(manifest, name, model)
