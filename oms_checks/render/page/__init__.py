"""A report as one HTML file that needs nothing else: no network, no tiles and no other file.

The template escapes every value, and the page's policy lets no other script run and nothing load.
"""

import base64
import hashlib
import re
from datetime import UTC, datetime
from importlib.resources import files
from typing import Any

from jinja2 import Environment
from markupsafe import Markup

from oms_checks.core.findings import Place
from oms_checks.core.limits import MARKED_ROWS
from oms_checks.core.records.reports import VerifyReport
from oms_checks.core.sampling import limit_samples
from oms_checks.core.secrets import Redactor
from oms_checks.core.status import Status
from oms_checks.core.text import parse_time, plural, printable, shorten
from oms_checks.project.folder import Project
from oms_checks.render import coverage, summary, text, watched
from oms_checks.render.claims import claim_in_words
from oms_checks.render.disputes import lists_every_row
from oms_checks.render.maps.frame import SIDE
from oms_checks.render.maps.shading import NO_VALUE
from oms_checks.render.page import declared
from oms_checks.render.page.sections import Sections, sections_of
from oms_checks.render.templates import html_environment
from oms_checks.steps.drafting.sentences import sentence_of
from oms_checks.steps.graph import graph_of

_LISTED, _ALL_LISTED = 20, 400  # rows of one finding, and of all
_LONGEST_TEXT = 2000
_PLAIN_NUMBER = re.compile(r"[-\d,.]{0,12}")

KINDS = {
    "deterministic": "Rules of the format and of geodata, tested on the files",
    "attested": "Figures that a reviewer took from an independent source",
    "metamorphic": "How the outputs follow known changes of the inputs",
    "differential": "Our own recomputation of the declared steps",
    "judged": "A judge's opinion of quality",
}


def render_page(project: Project | None, report: VerifyReport) -> bytes:
    """`project` is None if its manifest could not be read."""
    report = limit_samples(report, MARKED_ROWS)
    groups = summary.findings(report["checks"])
    checks = [group[0] for group in groups]
    samples = [found for check in checks if (found := check.get("data", {}).get("samples"))]
    most = max(1, min(_LISTED, _ALL_LISTED // max(len(samples), 1)))
    listed = [sample for found in samples for sample in found[:most]]
    script = "\n".join(map(_resource, ("tables.js", "maps.js", "page.js")))
    environment = _environment(project.redactor if project else Redactor())
    page = environment.get_template("page.html").render(
        report=report,
        identity=report.get("project", {}),
        origin=report.get("provenance", {}),
        narrowing=summary.narrowing_notice(report),
        verdict=summary.verdict(report),
        checked=coverage.named_outputs(report),
        coverage_left_out=coverage.LEFT_OUT if coverage.is_left_out(report) else None,
        watched=watched.watching_details(report),
        calls=watched.calls(report),
        independence=summary.independence(report),
        earlier=sorted({check["as_of"] for check in report["checks"] if "as_of" in check}),
        findings=[group for group in groups if group[0]["status"] != Status.NOT_TESTABLE],
        untested=[group for group in groups if group[0]["status"] == Status.NOT_TESTABLE],
        most_listed=most,
        document=project and project.document,
        sections=sections_of(project, report, checks, listed) if project else Sections(),
        method=graph_of(project).nodes if project else [],
        overrides=declared.overrides(project) if project else [],
        unrun=declared.unrun_expectations(project, report) if project else [],
        made=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        kinds=KINDS,
        side=SIDE,
        no_value=NO_VALUE,
        style=Markup(_resource("page.css") + _resource("layers.css")),
        script=Markup(script),
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return page.encode("utf-8", "replace")


def _resource(name: str) -> str:
    return (files(__name__) / name).read_text("utf-8")


def _environment(hide: Redactor) -> Environment:
    def plain(value: Any) -> Any:
        if value is None or isinstance(value, Markup):
            return value or ""
        if _PLAIN_NUMBER.fullmatch(written := str(value)):  # most cells are, so this is quick
            return hide.known_hidden(written)
        return shorten(printable(hide.text(re.sub(r"\s+", " ", written))), _LONGEST_TEXT)

    environment = html_environment(__name__, plain)
    environment.filters |= {
        "label": text.label,
        "plural": plural,
        "figure": text.figure,
        "place": lambda place: Place(**place),
        "reason": text.reason_text,
        "how": coverage.how,
        "result": coverage.part_result,
        "unchecked": coverage.unchecked_parts,
        "claim": claim_in_words,
        "sentence": sentence_of,
        "words": lambda value: declared.in_words(hide.document(value)),
        "moment": _moment,
        "lists_every_row": lists_every_row,
    }
    return environment


def _moment(written: str) -> str:
    moment = parse_time(written)
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC" if moment else written
