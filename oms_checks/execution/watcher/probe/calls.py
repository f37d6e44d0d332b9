"""An event for each call that reads, changes or writes data, and one for each file that it uses."""

from __future__ import annotations

import os
import re
from typing import Any

from . import journal, source
from .describing import facts, is_a, is_table, plain
from .targets import PREDICATES, ROUTES, SET_OPERATIONS
from .wrapping import Call, on

READERS = "read_file read_csv read_table read_excel read_parquet read_feather read_json"
WRITERS = "to_file to_csv to_parquet to_excel to_json to_feather"
SAVING = ("write", "dump", "write_text", "to_netcdf", *WRITERS.split())
_LISTED = (
    f"{READERS} {WRITERS} {PREDICATES} {SET_OPERATIONS} {ROUTES} from_pandas_edgelist "
    "merge join concat cut groupby pivot_table dropna drop_duplicates sort_values head nlargest "
    "nsmallest filter assign map value_counts groupby.sum groupby.mean groupby.median groupby.std "
    "groupby.min groupby.max groupby.size groupby.count groupby.agg groupby.transform "
    "points_from_xy sjoin sjoin_nearest overlay clip to_crs set_crs explode dissolve area length "
    "buffer distance dwithin centroid simplify interpolate union_all "
    "read write sample mask reproject rasterize geometry_mask zonal_stats point_query "
    "execute sql query"
)
_NODES = ("source", "sources", "target", "n", "u")
_EVENTS_PER_LINE = 3
_FILTER_ROWS, _FILTER_COLUMNS, _FEW_VALUES = 200_000, 40, 20
_QUOTED_FILE = re.compile(r"(\bTO\s+)?'([^'\n]+\.\w{2,8})'", re.IGNORECASE)

_events: dict[journal.Site, int] = {}


@on(*_LISTED.split(), before=True)
def describe_inputs(call: Call) -> None:
    _events[call.site] = _events.get(call.site, 0) + 1
    if _events[call.site] > _EVENTS_PER_LINE:
        return
    inputs = list(call.given.values())
    if call.name == "concat" and isinstance(call.subject, (list, tuple)):
        inputs = list(call.subject[:10])
    elif call.name in ("filter", "assign"):
        inputs = [_filtered(call)]
    elif call.name == "write":
        inputs = [call.get("arr")]
    call.notes["before"] = [found for found in map(facts, inputs) if found]


@on(*_LISTED.split())
def list_call(call: Call) -> None:
    if "before" not in call.notes or (call.name == "filter" and call.get("axis")):
        return
    result = call.result[0] if call.name in ("mask", "reproject") else call.result
    if result is None and call.name not in WRITERS.split():  # it worked in place
        result = call.subject
    journal.write(
        "call",
        call.site,
        library=call.library,
        code=plain(source.text(call.site)),
        arguments=_arguments(call),
        before=call.notes["before"],
        after=None if call.name == "groupby" else facts(result),
        kept=_kept(call) if call.name == "filter" and _events[call.site] == 1 else [],
    )


def _arguments(call: Call) -> dict[str, Any]:
    if call.name == "filter":
        return {}
    if call.name == "assign":
        return {"column": plain(call.other), "value": plain(call.get("value"), depth=2)}
    found = {
        name: plain(value)
        for name, value in call.given.items()
        if name != "self" and not is_a(value, "DataFrame", "Graph", "DatasetBase")
    }
    if call.name.startswith("groupby."):
        found["by"] = plain(call.subject.keys)
        found["columns"] = plain(getattr(call.subject, "_selection", None))
    if call.name in ROUTES.split():
        found = {name: value for name, value in found.items() if name not in _NODES}
        found["directed"] = call.subject.is_directed()
    if call.name in ("to_crs", "set_crs") and is_table(call.result):
        found["crs"] = plain(call.result.crs)
    return found


def _filtered(call: Call) -> Any:
    return call.subject if is_table(call.subject) else call.subject.obj


def _kept(call: Call) -> list[dict[str, Any]]:
    """Simple rules that the kept rows meet. Those that are `exact` exclude every dropped row."""
    import numpy as np

    table, mask = _filtered(call), call.other
    if table.ndim != 2 or len(table) > _FILTER_ROWS or len(call.result) in (0, len(table)):
        return []
    if is_table(mask):
        mask = (mask if mask.index.equals(table.index) else mask.reindex(table.index)).fillna(False)
    keep = np.asarray(mask, dtype=bool)
    columns = list(table.items())[:_FILTER_COLUMNS]
    written = source.text(call.site)
    rules = [
        {"column": name, **rule, "exact": bool(left_out[~keep].all()), "named": name in written}
        for name, column in columns
        if isinstance(name, str) and str(column.dtype) != "geometry"
        for rule, left_out in _rules(column, keep)
    ]
    rules.sort(key=lambda rule: (not rule["named"], not rule["exact"]))
    return [rule for rule in rules if rule["exact"] or rule["named"]][:8]


def _rules(column: Any, keep: Any) -> list[tuple[dict[str, Any], Any]]:
    """Each rule, with the rows that it would leave out."""
    import numpy as np

    if column.dtype.kind in "iuf":
        values = column.to_numpy(dtype=float, na_value=np.nan)
        low, high = values[keep].min(), values[keep].max()
        below, above = values[values < low], values[values > high]
        rules: list[tuple[dict[str, Any], Any]] = []
        if len(below):
            rules.append(({"at_least": plain(low), "next": plain(below.max())}, ~(values >= low)))
        if len(above):
            rules.append(({"at_most": plain(high), "next": plain(above.min())}, ~(values <= high)))
        if column.dtype.kind == "f":
            return rules
    else:
        rules = []
    try:
        kept = column[keep].unique()
        if len(kept) > _FEW_VALUES or column[:1000].nunique() > 5 * _FEW_VALUES:
            return rules
    except TypeError:  # its cells hold lists
        return rules
    left_out = ~np.asarray(column.isin(kept), dtype=bool)
    names = sorted(map(plain, column[keep].dropna().unique()), key=str)
    return [*rules, ({"values": names}, left_out)] if left_out.any() else rules


@on(*READERS.split())
def note_read(call: Call) -> None:
    layer = call.get("layer", call.get("sheet_name"))
    path = next((x for x in call.given.values() if isinstance(x, (str, os.PathLike))), None)
    journal.note_file(call.site, "read", path, layer)


@on(*WRITERS.split())
def note_written(call: Call) -> None:
    if call.result is None:  # or it returned its text
        journal.note_file(call.site, "write", call.other, call.get("layer"))


@on("open")
def note_raster(call: Call) -> None:
    journal.note_file(call.site, "read" if call.get("mode", "r") == "r" else "write", call.subject)


@on("open_dataset", "open_dataarray")
def note_grid_read(call: Call) -> None:
    journal.note_file(call.site, "read", call.subject)


@on("to_netcdf")
def note_grid_written(call: Call) -> None:
    journal.note_file(call.site, "write", call.get("path"))


@on("zonal_stats", "point_query")
def note_zones_and_raster(call: Call) -> None:
    for name in ("vectors", "raster"):
        journal.note_file(call.site, "read", call.get(name))


@on("connect", before=True)
def note_database(call: Call) -> None:
    journal.note_file(call.site, "read", call.subject)


@on("execute", "sql", "query")
def note_files_in_sql(call: Call) -> None:
    query = next((value for value in call.given.values() if isinstance(value, str)), "")
    for target, path in _QUOTED_FILE.findall(query)[:50]:
        if os.path.exists(path):
            journal.note_file(call.site, "write" if target else "read", path)
