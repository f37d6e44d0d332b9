"""A report as one HTML file that needs nothing else: no network, no tiles and no other file.

The template escapes every value, and the page's policy lets no other script run and nothing load.
"""

import base64
import hashlib
import re
from datetime import UTC, datetime
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from oms_checks.core.findings import Json, Place
from oms_checks.core.limits import PAGE_ROWS
from oms_checks.core.sampling import trimmed
from oms_checks.core.secrets import Redactor
from oms_checks.core.status import Status
from oms_checks.core.text import plural, printable, shorten
from oms_checks.project.folder import Project
from oms_checks.render import coverage, layers, summary, text, watched
from oms_checks.render.maps.drawing import drawing
from oms_checks.render.maps.frame import SIDE, subject_of
from oms_checks.render.offences import offences

_ALL_SAMPLES = 1000
_MAP_BYTES = 3_200_000
_TABLE_ROWS, _TABLE_COLUMNS = 12, 8
_LONGEST_TEXT = 2000

KINDS = {
    "deterministic": "Rules of the format and of geodata, tested on the files",
    "attested": "Figures that a reviewer took from an independent source",
    "metamorphic": "How the outputs follow known changes of the inputs",
    "differential": "Our own recomputation of the declared steps",
    "judged": "A judge's opinion of quality",
}


def render_page(project: Project | None, report: Json) -> bytes:
    """`project` is None if its manifest could not be read."""
    sampled = sum(bool(check.get("data", {}).get("samples")) for check in report["checks"])
    report = trimmed(report, max(1, min(PAGE_ROWS, _ALL_SAMPLES // max(sampled, 1))))
    groups = summary.findings(report["checks"])
    style, script = (
        (files(__name__) / name).read_text("utf-8") for name in ("page.css", "page.js")
    )
    hide = project.redactor if project else Redactor()

    def plain(value: Any) -> Any:
        if value is None or isinstance(value, Markup):
            return value or ""
        return shorten(printable(hide.text(re.sub(r"\s+", " ", str(value)))), _LONGEST_TEXT)

    environment = Environment(
        loader=PackageLoader(__name__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=plain,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"label": text.label, "plural": plural, "figure": text.figure}
    environment.filters["place"] = lambda place: Place(**place)
    environment.filters |= {"reason": text.reason_text, "how": coverage.how}
    environment.filters |= {"result": coverage.result, "unchecked": coverage.unchecked}
    page = environment.get_template("page.html").render(
        report=report,
        identity=report.get("project", {}),
        origin=report.get("provenance", {}),
        narrowing=summary.narrowing(report),
        verdict=summary.verdict(report),
        checked=coverage.named_outputs(report),
        coverage_left_out=coverage.LEFT_OUT if coverage.is_left_out(report) else None,
        watched=watched.about(report),
        calls=watched.calls(report),
        independence=summary.independence(report),
        findings=[group for group in groups if group[0]["status"] != Status.NOT_TESTABLE],
        untested=[group for group in groups if group[0]["status"] == Status.NOT_TESTABLE],
        document=project and project.document,
        made=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        kinds=KINDS,
        side=SIDE,
        style=Markup(style),
        script=Markup(script),
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        **_layers(project, report, [group[0] for group in groups]),
    )
    return page.encode("utf-8", "replace")


def _layers(project: Project | None, report: Json, checks: list[Json]) -> Json:
    """Each layer with its map, and for each sample that is on a map, the id of its mark."""
    if not project:
        return {"layers": [], "mark_of": lambda _: None}
    found = offences(project, checks)
    outputs = layers.output_layers(project, report, found)
    shown = [*outputs, *layers.faulty_sources(project, found)]
    subjects = [subject_of(project, item.address) for item in shown]
    sections: list[Json] = []
    marks: dict[int, str] = {}
    budget = _MAP_BYTES // max(1, sum(map(bool, subjects)))
    for item, subject in zip(shown, subjects, strict=True):
        drawn = drawing(subject, item.offences, budget) if subject else None
        for mark in drawn.marks if drawn else ():
            marks[id(mark.offence.sample)] = f"mark-{len(marks)}"
        is_output = any(item is output for output in outputs)
        table = None if item.address.is_vector else _first_rows(item)
        sections.append({"shown": item, "drawn": drawn, "is_output": is_output, "table": table})
    return {"layers": sections, "mark_of": lambda sample: marks.get(id(sample))}


def _first_rows(item: layers.Shown) -> Json | None:
    layer = item.address.layer
    names = [name for name in layer.columns if layer.columns.count(name) == 1][:_TABLE_COLUMNS]
    if not (batch := next(layer.batches(names), None)):
        return None
    columns = (batch.column(name)[:_TABLE_ROWS].to_pylist() for name in names)
    cells = [["" if cell is None else shorten(str(cell), 60) for cell in c] for c in columns]
    return {"names": names, "rows": list(zip(*cells, strict=True))}
