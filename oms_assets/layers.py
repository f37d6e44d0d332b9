"""What a layer asset shows: a map with its findings, its rows, extent and CRS, and its totals."""

from collections.abc import Iterator
from math import isfinite

import dagster as dg

from oms_checks.core.findings import Json
from oms_checks.core.text import listing, plural
from oms_checks.project.folder import Project
from oms_checks.render.layers import Shown
from oms_checks.render.markdown import literal, picture

_MOST_MAPS, _MOST_TOTALS = 4, 12


def layer_metadata(project: Project, layers: list[Shown]) -> Json:
    """`layers` are those of one output. Dagster plots each number over time."""
    described, hide = [item.facts for item in layers], project.redactor
    columns = [dg.TableColumn(item["name"], item["type"]) for item in described[0]["columns"]]
    maps = [text for item in layers[:_MOST_MAPS] for text in _map(project, item)]
    return {
        **({"map": dg.MetadataValue.md("\n\n".join(maps))} if maps else {}),
        **(
            {"size": layers[0].size}
            if layers[0].address.is_raster
            else {"dagster/row_count": sum(item["rows"] for item in described)}
        ),
        "dagster/column_schema": dg.TableSchema(columns),
        "crs": listing(dict.fromkeys(item["crs"] for item in described if item["crs"])) or "none",
        "extent": listing((item.extent for item in layers if item.extent), separator="; ")
        or "none",
        **{hide.text(name): total for name, total in _totals(layers)},
        "layers": dg.MetadataValue.json(described),
    }


def _totals(layers: list[Shown]) -> Iterator[tuple[str, float]]:
    for item in layers:
        prefix = f"{item.address.layer.name}: " if len(layers) > 1 else ""
        for column, total in list(item.totals.get("sums", {}).items())[:_MOST_TOTALS]:
            if isinstance(total, float) and isfinite(total):
                yield f"{prefix}total of {column}", total


def _map(project: Project, item: Shown) -> Iterator[str]:
    from oms_checks.render.maps.frame import subject_of
    from oms_checks.render.maps.picture import preview

    if subject := subject_of(project, item.address):
        yield picture("Map", preview(subject, item.offences))
        marked = len({offence.row for offence in item.offences})
        size = item.size if item.address.is_raster else plural(subject.rows, "feature")
        notes = [f"{item.address}: {size}."]
        notes += [f"Darker is more {subject.shading.column}."] if subject.shading.column else []
        notes += [f"Red rings mark {plural(marked, 'feature')} with a finding."] if marked else []
        yield literal(project.redactor.text(" ".join(notes)))
