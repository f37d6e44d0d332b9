"""The provenance that a delivered view carries in itself, and how a receipt fits the manifest."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from oms_checks.core.findings import Json
from oms_checks.core.jsonable import jsonable
from oms_checks.core.text import parse_time
from oms_checks.manifest.presentation import DeliveryTarget
from oms_checks.project.folder import Project
from oms_checks.project.meaning import shared_meaning
from oms_checks.views.pages import embedded_texts
from oms_checks.views.qgis import read_qgis

OUTPUTS = "analytical_outputs"
_MOST_BRACES = 5000  # between the start of the metadata and that key
# A run changes these after it builds a view.
_REWRITTEN = ("schema", "status", "updated_at", "runs")


def receipt_keys(project: Project) -> list[object]:
    """The outputs that are the receipts of `delivery` and of `integrations`."""
    targets = project.document.delivery.targets if project.document.delivery else []
    return [*(target.evidence for target in targets), _integrations(project).get("evidence")]


def tool_log_key(project: Project) -> object:
    """The output in which an integrated tool records its own run."""
    return _integrations(project).get("run_evidence")


def _integrations(project: Project) -> Json:
    section = project.manifest.raw.get("integrations")
    return section if isinstance(section, dict) else {}


def embedded_metadata(project: Project, view: str) -> Iterator[Json]:
    """Each JSON object in a page or a QGIS project that lists analytical outputs."""
    if view.lower().endswith(".qgz"):
        elements = read_qgis(project, view).root.iter()
        texts = [text for item in elements for text in (item.text or "", *item.attrib.values())]
    else:
        texts = embedded_texts(project, view)
    for text in texts:
        for key in re.finditer(f'"{OUTPUTS}"', text):
            yield from islice(_objects_around(text, key.start()), 1)


def _objects_around(text: str, position: int) -> Iterator[Json]:
    start = position
    for _ in range(_MOST_BRACES):
        if (start := text.rfind("{", 0, start)) < 0:
            return
        with suppress(ValueError, RecursionError):
            found, end = json.JSONDecoder().raw_decode(text, start)
            if end > position and OUTPUTS in found:
                yield found


def contradictions(project: Project, target: DeliveryTarget, metadata: Json) -> list[str]:
    """The entries of `metadata` that the manifest also has under that name, with another value."""
    raw = jsonable(project.manifest.raw)
    parts = [raw.get(name) for name in ("interpretation", "processing", "project")]
    known = {name: x for part in parts if isinstance(part, dict) for name, x in part.items()}
    known |= raw | {"project_id": known.get("id"), "target_id": target.id, "kind": target.kind}
    known["semantics"] = shared_meaning(raw)
    known["target"] = target.model_dump() if isinstance(metadata.get("target"), dict) else target.id
    return list(_differences(metadata, {k: v for k, v in known.items() if k != "id"}, ""))


def _differences(said: Any, known: Any, at: str) -> Iterator[str]:
    """Entries of different shapes are summaries of each other, and are not compared."""
    if at and not said and known and isinstance(known, dict | list):
        yield at
    elif isinstance(said, dict) and isinstance(known, dict):
        if at in ("sources", "outputs") and said.keys() - known.keys():
            yield at
        for name in sorted(said.keys() & known.keys() - set(_REWRITTEN)):
            yield from _differences(said[name], known[name], f"{at}.{name}".lstrip("."))
    elif isinstance(said, list) and isinstance(known, list):
        if len(said) != len(known):
            yield at
        for index, pair in enumerate(zip(said, known, strict=False)):
            yield from _differences(*pair, f"{at}[{index}]")
    elif not any(isinstance(side, dict | list) for side in (said, known)):
        same_time = parse_time(said) and parse_time(said) == parse_time(known)
        if not (said == known or same_time or str(said).strip() == str(known).strip()):
            yield at
