"""What the watcher saw, for the text and the page: the rows that went in and out of each call."""

from collections.abc import Iterator

from oms_checks.checks.rerun.hazards import NAME
from oms_checks.core.findings import Json, Place
from oms_checks.core.records.reports import VerifyReport
from oms_checks.core.records.runs import AcceptedHazardRecord, Watched
from oms_checks.core.text import plural
from oms_checks.render.tables import aligned

_MOST_LINES = 12
_SIZES = {"rows": "", "cells": " cells", "edges": " edges"}


def watching_details(report: VerifyReport) -> Json:
    """The check's `scope` and its `accepted` hazards. Empty if the pipeline was not watched."""
    found = (check.get("data", {}) for check in report["checks"] if check["check"] == NAME)
    return next((data for data in found if "scope" in data), {})


def calls(report: VerifyReport) -> list[Json]:
    return call_rows(report["clean_rerun"].get("watched", {})) if "clean_rerun" in report else []


def call_rows(watched: Watched) -> list[Json]:
    """A row of the table for each call that had rows, cells or edges on either side."""
    rows = []
    for call in watched.get("calls", []):
        before, after = call.get("before", []), call.get("after", {})
        if (before or after) and call["call"] != "groupby":  # its total follows, with both sizes
            first = before[0] if before else {}
            rows.append(
                {
                    "where": str(Place(call["file"], call["line"])),
                    "call": call["call"],
                    "code": call.get("code", ""),
                    "times": call.get("times", 1),
                    "in": " and ".join(map(_size, before)),
                    "out": _size(after),
                    "crs": _change(first.get("crs"), after.get("crs")),
                    "nulls": _change(first.get("nulls"), after.get("nulls")),
                    "changes": bool(first and after) and _size(first) != _size(after),
                }
            )
    return list({repr(row): row for row in rows}.values())  # a loop's like calls are one row


def _size(data: Json) -> str:
    return next((f"{data[name]:,}{unit}" for name, unit in _SIZES.items() if name in data), "")


def _change(before: object, after: object) -> str:
    sides = (f"{x:,}" if isinstance(x, int) else str(x) for x in (before, after) if x is not None)
    return " → ".join(dict.fromkeys(sides))


def accepted_text(hazard: AcceptedHazardRecord) -> str:
    place = Place(hazard["file"], hazard["line"])
    return f"{place} [{hazard['code']}] {hazard['effect']}. Reason: {hazard['reason']}"


def lines(report: VerifyReport, *, verbose: bool) -> Iterator[str]:
    """Without `verbose`, only the first calls that changed the number of rows."""
    if not (scope := watching_details(report).get("scope")):
        return
    yield scope
    every = calls(report)
    shown = every if verbose else [row for row in every if row["changes"]][:_MOST_LINES]
    if shown:
        table = [[row[name] for name in ("where", "call", "in", "out")] for row in shown]
        yield from aligned([["line", "call", "rows in", "rows out"], *table])
    if len(shown) < len(every):
        yield f"--verbose lists {plural(len(every) - len(shown), 'more call')}"
