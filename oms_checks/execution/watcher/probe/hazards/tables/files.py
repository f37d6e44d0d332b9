"""What is lost when a table is read or written, and rows that a source holds twice."""

from __future__ import annotations

import csv
import itertools
import os
import re
from collections import deque
from typing import Any

from ... import journal, source
from ...calls import READERS, WRITERS
from ...describing import example, is_frame, is_table, plural
from ...journal import Site
from ...wrapping import Call, on
from .. import names
from . import summaries

_CSV_ROWS, _MOST_ROWS = 5000, 200_000
_SHAPEFILE_NAME, _SHAPEFILE_TEXT = 10, 254

_stripped: deque[tuple[Site, str, dict[int, str]]] = deque(maxlen=20)
_doubled: deque[tuple[Site, Any, Any]] = deque(maxlen=8)


def _text_columns(call: Call) -> dict[str, tuple[str, ...]]:
    """The first rows of a plain CSV file, as they are written."""
    path = call.subject
    if not isinstance(path, (str, os.PathLike)) or not os.path.isfile(path):
        return {}
    if {"header", "names", "skiprows"} & set(call.given) or not str(path).endswith(("sv", "txt")):
        return {}
    separator = call.get("sep") or call.get("delimiter") or ","
    with open(path, encoding=call.get("encoding") or "utf-8-sig", errors="replace") as stream:
        rows = list(itertools.islice(csv.reader(stream, delimiter=separator[0]), _CSV_ROWS))
    whole = [row for row in rows if len(row) == len(rows[0])]
    return {column[0]: column[1:] for column in zip(*whole)}


@on("read_csv")
def text_misread(call: Call) -> None:
    table = call.result
    if not is_table(table):
        return
    for name, texts in _text_columns(call).items():
        if name not in table.columns:
            continue
        if table[name].dtype.kind in "iuf":
            padded = {int(text): text for text in texts if text[:1] == "0" and text.isdigit()}
            if padded := {number: text for number, text in padded.items() if len(text) > 2}:
                _stripped.append((call.site, name, padded))
            _note_thousands(call, name, texts)
        elif "NA" in texts and table[name].isna().any() and "NA" not in set(table[name].dropna()):
            others = [text for text in texts if text and text != "NA"]
            is_place = re.search("iso|country|cntry|nation|continent|region|prov", name, re.I)
            if is_place and others and all(re.fullmatch("[A-Z]{2}", text) for text in others):
                effect = f"the code 'NA' in {example(name)} is read as null in "
                fix = 'pass `keep_default_na=False, na_values=[""]`'
                call.warn("values_made_null", effect + plural(texts.count("NA"), "row"), fix)


def _note_thousands(call: Call, name: str, texts: tuple[str, ...]) -> None:
    """People do not come in thousandths: in `12.345` the point separates the thousands."""
    pointed = [text for text in texts if "." in text]
    is_count = re.search("pop|people|residents|households|inhabitants", name, re.I)
    if is_count and names.is_amount(name) and len(pointed) > 2 and not call.get("thousands"):
        is_grouped = all(re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text) for text in pointed)
        if is_grouped and call.get("sep", call.get("delimiter")) == ";":
            effect = (
                f"{plural(len(pointed), 'value')} of {example(name)}, such as "
                f"{example(pointed[0])}, are read as fractions"
            )
            call.warn("numbers_as_text", effect, 'pass `thousands="."` and `decimal=","`')


@on(*WRITERS.split())
def codes_written_without_zeros(call: Call) -> None:
    table = call.subject
    for site, name, padded in list(_stripped):
        column = table[name] if table.ndim == 2 and name in table.columns else None
        if column is None and table.index.name == name and call.get("index") is not False:
            column = table.index.to_series()
        if column is not None and column.dtype.kind in "iuf":
            if len(lost := column[column.isin(list(padded))]):
                effect = (
                    f"{example(name)} is read as numbers, and is written without its leading "
                    f"zeros in {plural(len(lost), 'row')}, such as {padded[int(lost.iloc[0])]!r}"
                )
                journal.warn("leading_zeros_lost", site, effect, "read it with `dtype=str`")


@on("to_file")
def cut_short_by_a_shapefile(call: Call) -> None:
    table, path = call.subject, str(call.other).lower()
    if table.ndim != 2 or not (path.endswith(".shp") or call.get("driver") == "ESRI Shapefile"):
        return
    columns = [(str(name), x) for name, x in table.items() if str(x.dtype) != "geometry"]
    cut = [
        f"the name {example(name)} becomes {example(name[:_SHAPEFILE_NAME])}"
        for name, _ in columns
        if len(name) > _SHAPEFILE_NAME
    ]
    for name, column in columns:
        texts = column.iloc[:_MOST_ROWS].tolist() if column.dtype.kind == "O" else []
        if long := sum(isinstance(x, str) and len(x.encode()) > _SHAPEFILE_TEXT for x in texts):
            cut.append(f"{example(name)} is cut to 254 bytes in {plural(long, 'row')}")
    if cut:
        more = f"; and {len(cut) - 4} more" if len(cut) > 4 else ""
        fix = "write a GeoPackage, or shorten them yourself"
        call.warn("cut_short_on_writing", f"in a Shapefile {'; '.join(cut[:4])}{more}", fix)


@on(*READERS.split())
def remember_doubled_rows(call: Call) -> None:
    """Rows that are the same in every column, even in an identifier that is otherwise unique."""
    table = call.result
    if not is_frame(table) or not 3 < len(table) <= _MOST_ROWS:
        return
    for name in [x for x in table.columns if re.search("(^|_| )id$", str(x), re.I)][:1]:
        again = table[name].duplicated() & table[name].notna()
        if table.shape[1] > 1 and 0 < again.sum() <= 0.3 * len(table):
            rows = table[table[name].isin(table[name][again])]
            texts = rows.iloc[:2000].astype(object).apply(lambda column: column.map(repr))
            if texts.duplicated().sum() == texts[name].duplicated().sum():
                _doubled.append((call.site, name, table[name][again].unique()))


@on(*WRITERS.split(), "groupby", "dissolve", "pivot_table")
def doubled_rows_used(call: Call) -> None:
    table = call.subject
    for site, name, doubled in list(_doubled):
        has_it = table.ndim == 2 and name in table.columns
        is_grouped_by_it = has_it and name in summaries.as_list(call.get("by"))
        if has_it and not is_grouped_by_it and not source.mentions("duplicate|unique"):
            found = table[name][table[name].isin(doubled)]
            if again := int(found.duplicated().sum()):
                effect = (
                    f"the file holds {plural(len(doubled), 'row')} more than once, the same in "
                    f"every column and in {example(name)}; the `{call.name}` on line "
                    f"{call.site.line} takes in {plural(again, 'repeat')}"
                )
                journal.warn("duplicate_rows_kept", site, effect, "call `drop_duplicates()`")
