"""What a view's credits must show, and where a page or a QGIS project falls short of that."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import unquote

from oms_checks.core.text import is_present
from oms_checks.manifest.sections import Author, Credited, SectionInvalid, Toolkit, read_section
from oms_checks.project import inventory
from oms_checks.project.folder import Project
from oms_checks.project.open_items import MAKER
from oms_checks.views.declared import WEB_KINDS, declared_pages, delivered_paths
from oms_checks.views.markup import Element, Markup
from oms_checks.views.pages import DASHBOARD
from oms_checks.views.qgis import read_qgis

BLOCK, FIELD = "data-openmapstack-credits", "data-oms-credit"
QGIS_SUFFIXES = (".qgz", ".qgs")
_AFTER_A_RUN, _BEFORE_ANY_RUN = "runs.latest.completed_at", "project.updated_at"
TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)")


@dataclass(frozen=True)
class Credits:
    author: Author
    toolkit: Toolkit
    time: datetime
    clock: str  # the manifest's key that the time comes from

    def has_time(self, text: str) -> bool:
        """Whether the text has this instant, at any offset, and no other."""
        return {_instant(found) for found in TIME.findall(text)} == {self.time}

    def has_clock(self, stated: str | None, text: str) -> bool:
        """A view that does not state its clock must say in words if there is no run."""
        in_words = _BEFORE_ANY_RUN if "no canonical run yet" in text else _AFTER_A_RUN
        return (stated or in_words) == self.clock

    def names_author(self, text: str) -> bool:
        """Whether the text is the name, with or without the email address, and nothing else."""
        return _words(text.replace(self.author.email, "")) == _words(self.author.name)

    @property
    def links(self) -> dict[str, str]:
        """The address of each field that is a link."""
        links = {"toolkit": self.toolkit.url, "author": f"mailto:{self.author.email}"}
        return links | ({"author-url": self.author.url} if self.author.url else {})


@dataclass(frozen=True)
class ShownField:
    tag: str
    attributes: dict[str, str]
    text: str  # only what a reader can see


def are_declared(project: Project) -> bool:
    """The mark that `oms init` leaves, a `generated_with` with no address, declares no credits."""
    written = project.document.project.model_extra or {}
    is_only_marked = written.get("generated_with") == {"tool": MAKER}
    return not is_only_marked and ("author" in written or "generated_with" in written)


def declared_credits(project: Project) -> Credits:
    credited = read_section(project.manifest, "project", Credited)
    latest = project.document.runs.latest
    has_run = is_present(latest.id) or is_present(latest.completed_at)
    clock = _AFTER_A_RUN if has_run else _BEFORE_ANY_RUN
    time = _instant(latest.completed_at if has_run else project.document.project.updated_at)
    if not time:
        message = f"{clock} should be a time with its offset, such as 2026-01-05T08:15:00+02:00"
        raise SectionInvalid(message, place=project.manifest.place(*clock.split(".")))
    return Credits(credited.author, credited.generated_with, time, clock)


def credited_views(project: Project) -> list[str]:
    """The delivered and declared views or, without `delivery`, each page and QGIS project."""
    if project.document.delivery:
        names = delivered_paths(project, *WEB_KINDS, "qgis")
    else:
        outputs = inventory.declared_outputs(project)
        names = [name for name in outputs if name.lower().endswith((".html", *QGIS_SUFFIXES))]
        names += [DASHBOARD] if project.document.presentation.extra("dashboard") else []
        names += ["project.qgz"] if project.is_file("project.qgz") else []
    return list(dict.fromkeys([*names, *(page.path for page in declared_pages(project))]))


def block_faults(credits: Credits, text: str, fields: list[ShownField]) -> Iterator[str]:
    """`text` and `fields` are those of a page's credits block."""
    if credits.author.email not in text:
        yield "the author's email address is not shown"
    for role in (*credits.links, "analysis"):
        found = [x for x in fields if x.attributes.get(FIELD) == role and x.text.strip()]
        if len(found) != 1:
            yield f"they should show one element with {FIELD}={role}"
        elif role == "analysis":
            yield from _time_faults(credits, found[0], text)
        else:
            yield from _link_faults(credits, role, found[0])


def _time_faults(credits: Credits, field: ShownField, block_text: str) -> Iterator[str]:
    stated = field.attributes.get("datetime", "")
    if field.tag != "time" or not (credits.has_time(stated) and credits.has_time(field.text)):
        yield f"a <time> should have {credits.time.isoformat()} as its datetime and its text"
    if not credits.has_clock(field.attributes.get("data-oms-clock-source"), block_text):
        yield f"the time's data-oms-clock-source should be {credits.clock}"


def _link_faults(credits: Credits, role: str, field: ShownField) -> Iterator[str]:
    address = credits.links[role]
    if field.tag != "a" or unquote(field.attributes.get("href", "")) != unquote(address):
        yield f"the {role} should be a link to {address}"
    if role == "toolkit" and not _names_toolkit(credits, field.text):
        yield f"the toolkit should be {credits.toolkit.tool}"
    if role == "author" and not credits.names_author(field.text):
        yield f"the author should be {credits.author.name}"


def page_faults(project: Project, name: str, credits: Credits) -> Iterator[str]:
    markup = Markup(project, name)
    blocks = [element for element in markup.elements if BLOCK in element.attributes]
    if len(blocks) != 1 or not (shown := markup.shown_within(blocks[0])):
        yield f"it should have one element with {BLOCK}, which a reader can get to"
        return
    fields = [
        ShownField(item.tag, item.attributes, markup.shown_text(item))
        for item in shown
        if isinstance(item, Element) and FIELD in item.attributes
    ]
    yield from block_faults(credits, markup.shown_text(blocks[0]), fields)


def qgis_faults(project: Project, name: str, credits: Credits) -> Iterator[str]:
    """The abstract starts with a line each for the toolkit, the time and the author."""
    blocks = read_qgis(project, name, may_be_unzipped=True).root.findall("projectMetadata")
    if len(blocks) != 1:
        yield "it should have one block of project metadata"
        return
    lines = [*blocks[0].findtext("abstract", "").strip().splitlines(), "", "", ""][:3]
    author, header = credits.author, "\n".join(lines)
    if not _names_toolkit(credits, lines[0]):
        yield f"line 1 of its abstract should name {credits.toolkit.tool}"
    if not credits.has_time(lines[1]):
        yield f"line 2 of its abstract should have the time {credits.time.isoformat()}"
    clock = re.search(r"\[clock:(.*?)\]", header)
    if not credits.has_clock(clock[1] if clock else None, header):
        yield f"line 2 of its abstract should say [clock:{credits.clock}]"
    for where, text in (
        ("line 3 of its abstract", re.sub(r"^[^:\uff1a]*[:\uff1a]", "", lines[2])),
        ("its author", blocks[0].findtext("author", "")),
    ):
        if author.email not in text or not credits.names_author(text):
            yield f"{where} should be {author.name} ({author.email})"
    linked = {unquote(link.get("url", "")) for link in blocks[0].iterfind("links/link")}
    yield from (f"its links lack {x}" for x in credits.links.values() if unquote(x) not in linked)


def _names_toolkit(credits: Credits, text: str) -> bool:
    return bool(re.search(rf"(?<![A-Za-z]){credits.toolkit.tool}(?![A-Za-z])", text))


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text)


def _instant(text: str | None) -> datetime | None:
    """None unless it is a time that states its offset."""
    with suppress(ValueError):
        time = datetime.fromisoformat(str(text).strip())
        return time if time.tzinfo else None
    return None
