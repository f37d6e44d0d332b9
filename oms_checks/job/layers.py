"""What a layer asset shows: its map, first rows and totals, its coverage and its column lineage."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from math import isfinite

from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Json
from oms_checks.core.records.reports import PartRecord, VerifyReport
from oms_checks.core.text import listing, plural, shorten
from oms_checks.job import metadata, values
from oms_checks.job.messages import AssetResult
from oms_checks.job.outline import Asset, Outline
from oms_checks.job.results import parts_checked
from oms_checks.project.folder import Project
from oms_checks.render.columns import readable_columns
from oms_checks.render.disputes import faults_in
from oms_checks.render.layers import LayerSummary, output_layers
from oms_checks.render.maps.frame import subject_of
from oms_checks.render.maps.legend import faults_in_words, legend_in_words
from oms_checks.render.maps.picture import preview
from oms_checks.render.markdown import literal, picture
from oms_checks.render.offences import offences

_MOST_MAPS, _MOST_TOTALS = 4, 12
_FIRST_ROWS, _MOST_COLUMNS = 4, 30  # Dagster hides a table of five rows or more behind a link


def layer_results(
    project: Project, outline: Outline, selected: Collection[Asset], report: VerifyReport
) -> Iterator[AssetResult]:
    """An output that is not there is not materialised; its checks say why."""
    chosen = [key for key, asset in outline.layers.items() if asset in selected]
    shown = output_layers(project, report, offences(project, report["checks"])) if chosen else []
    for key in chosen:
        if not (found := metadata.layer(project, key, outline.upstream[key])):
            continue
        mine = [item for item in shown if item.address.key == key]
        facts = _facts(project, mine) if mine else {}
        path = project.redactor.text(project.document.outputs[key].path or "")
        checked = [x for x in report.get("outputs_checked", []) if x["path"] == path]
        yield AssetResult(
            asset=outline.layers[key],
            version=found[0],
            metadata=facts | (parts_checked(checked) if checked else {}) | found[1],
            column_lineage=_column_lineage(outline, checked[0]["parts"]) if checked else {},
        )


def _column_lineage(
    outline: Outline, parts: list[PartRecord]
) -> dict[str, list[tuple[Asset, str]]]:
    """A source's key may itself hold a dot, so the longest key that fits is taken."""
    keys = sorted(outline.snapshots, key=len, reverse=True)

    def origins(part: PartRecord) -> Iterator[tuple[Asset, str]]:
        for origin in part["from"]:
            if key := next((key for key in keys if origin.startswith(f"{key}.")), None):
                yield outline.snapshots[key], origin.removeprefix(f"{key}.")

    return {part["name"]: list(origins(part)) for part in parts if part.get("from")}


def _facts(project: Project, layers: list[LayerSummary]) -> Json:
    """`layers` are those of one output. Dagster plots each number over time."""
    described, hide = [item.facts for item in layers], project.redactor
    facts: Json = {}
    if maps := [text for item in layers[:_MOST_MAPS] for text in _map(project, item)]:
        facts["map"] = values.markdown("\n\n".join(maps))
    if layers[0].address.is_raster:
        facts["size"] = layers[0].size
    else:
        facts["dagster/row_count"] = sum(item["rows"] for item in described)
        facts |= _first_rows(project, layers[0])
    extents = listing((item.extent for item in layers if item.extent), separator="; ")
    return facts | {
        "dagster/column_schema": values.columns(
            (item["name"], item["type"]) for item in described[0]["columns"]
        ),
        "crs": listing(dict.fromkeys(item["crs"] for item in described if item["crs"])) or "none",
        "extent": extents or "none",
        **{hide.text(name): total for name, total in _totals(layers)},
        "layers": values.structured(described),
    }


def _first_rows(project: Project, item: LayerSummary) -> Json:
    layer, hide = item.address.layer, project.redactor

    def cell(value: object) -> object:
        is_plain = value is None or isinstance(value, int)
        return value if is_plain else shorten(hide.text(str(value)), 80)

    names = readable_columns(item.address)[:_MOST_COLUMNS]
    with suppress(OmsError, ValueError, OverflowError):  # a value that Python cannot hold
        if names and (batch := next(layer.batches(names), None)):
            columns = {hide.text(n): batch.column(n)[:_FIRST_ROWS].to_pylist() for n in names}
            rows = zip(*columns.values(), strict=True)
            records = [dict(zip(columns, map(cell, row), strict=True)) for row in rows]
            cut = f" (of {len(layer.columns)} columns)" if len(names) < len(layer.columns) else ""
            return {f"first_rows{cut}": values.table(list(columns), records)}
    return {}


def _totals(layers: list[LayerSummary]) -> Iterator[tuple[str, float]]:
    for item in layers:
        prefix = f"{item.address.layer.name}: " if len(layers) > 1 else ""
        for column, total in list(item.totals.get("sums", {}).items())[:_MOST_TOTALS]:
            if isinstance(total, float) and isfinite(total):
                yield f"{prefix}total of {column}", total


def _map(project: Project, item: LayerSummary) -> Iterator[str]:
    if subject := subject_of(project, item.address):
        faults = faults_in(project, item.address, item.offences, (x.check for x in item.offences))
        yield picture("Map", preview(subject, faults.rows))
        size = item.size if item.address.is_raster else plural(subject.rows, "feature")
        notes = [
            f"{item.address}: {size}.",
            legend_in_words(subject),
            faults_in_words(subject, faults),
        ]
        yield literal(project.redactor.text(" ".join(filter(None, notes))))
