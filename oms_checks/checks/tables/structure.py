"""Tables can be read, and those declared with `kind: table` have the columns and key they claim."""

from collections import Counter
from collections.abc import Callable, Iterator, Sized
from functools import partial
from typing import TYPE_CHECKING, Any

from oms_checks.checks.registry import Applies, Target, check
from oms_checks.checks.shared import EMPTY, FIND_THE_JOIN, MISSING_ARGUMENT, NOT_READ, PathArgs
from oms_checks.core.errors import (
    ColumnMissing,
    DatasetUnreadable,
    FileMissing,
    OmsError,
    UnsupportedFormat,
)
from oms_checks.core.findings import Code, Json, Outcome, Place, Problem, passed
from oms_checks.core.paths import normalise
from oms_checks.core.text import listing, plural
from oms_checks.datasets.scanning import Measure
from oms_checks.manifest.processing import Output, TableDeclaration
from oms_checks.project.addresses import output_layers
from oms_checks.project.damage import is_loose_text, opening_fault
from oms_checks.project.folder import Project
from oms_checks.project.outputs import OutputKind, kind_of, output_at, outputs_of_kind

if TYPE_CHECKING:
    from oms_checks.datasets.model import Layer

ERRORS: dict[type[OmsError], Code] = {
    FileMissing: Code.failure("table_missing", "The table does not exist."),
    DatasetUnreadable: Code.failure("table_unreadable", "The table is corrupt."),
    UnsupportedFormat: Code.untested("table_reader_unavailable", "We do not read it."),
    ColumnMissing: Code.failure("table_column_missing", "A declared column is not there."),
}
table_check = partial(check, manifest=False, errors=ERRORS)


def each_table(more: Callable[[TableDeclaration], Json | None] = lambda _: {}) -> Applies:
    """Once for each table for which `more` gives further arguments."""

    def applies(project: Project) -> Iterator[Target]:
        for key, output in project.document.outputs.items():
            args = more(output.table or _table_of_its_csv(project, str(output.path)))
            if output.kind == "table" and output.path and args is not None:
                yield Target({"path": output.path, **args}, ("outputs", key))

    return applies


def _table_of_its_csv(project: Project, path: str) -> TableDeclaration:
    """A workbook with no `table` block is a copy of the CSV of its name."""
    stem, _, suffix = path.rpartition(".")
    key = output_at(project, f"{stem}.csv") if suffix.lower() == "xlsx" else None
    return (key and project.document.outputs[key].table) or TableDeclaration()


def _table(project: Project, path: str, *columns: str) -> "Layer":
    return project.dataset(path).layer_with(*columns)


NO_COLUMNS = Code.failure("table_no_columns", "The table has no columns.")
SUMMARY_ROW = Code.warning("table_summary_row", "A row is a total of the others.")
SAME_COLUMNS = Code.failure("table_duplicate_columns", "Two columns have one name.")


@table_check(
    "tables.readable",
    applies=each_table(),
    planned="each table",
    codes=[NO_COLUMNS, SAME_COLUMNS, SUMMARY_ROW],
)
async def readable(project: Project, args: PathArgs) -> Outcome:
    """The whole table can be read, and its columns have distinct names."""
    from oms_checks.datasets.cell_types import summary_rows
    from oms_checks.datasets.measures import ROWS

    layer, where = _table(project, args.path), args.where
    if not layer.columns:
        return NO_COLUMNS.found(
            "the table has no columns", fix="write it with a header", where=where
        )
    if twice := [name for name, times in Counter(layer.columns).items() if times > 1]:
        message = f"more than one column is called {listing(map(repr, twice))}"
        return SAME_COLUMNS.found(message, fix="rename them", where=where)
    labelled = project.scanner.measure(layer, summary_rows(layer.columns[0]))
    rows, totals = await project.scanner.measure(layer, ROWS), await labelled
    if rows > 2 and [sample["row"] for sample in totals.samples] == [rows - 1]:
        message = "its last row is a total, which any sum or count over the table takes for data"
        return SUMMARY_ROW.found(
            message, fix="leave it to the view", where=where, samples=totals.samples
        )
    return passed(f"{plural(rows, 'row')} of {plural(len(layer.columns), 'column')} read")


def _other_layers(project: Project, path: str) -> "list[Layer]":
    """A view that needs an extension of SQLite has no header, and is left alone."""
    return [x for x in project.dataset(path).layers if not x.geometries and x.header]


def _rows(batch: Sized) -> int:
    return len(batch)  # not `len` itself, or the scanner would take it for a count of one column


def each_other_table(project: Project) -> Iterator[Target]:
    mixed = {item.key for item in output_layers(project) if item.columns and not item.is_vector}
    for key, output in outputs_of_kind(project, OutputKind.VECTOR, OutputKind.TABLE).items():
        is_table = kind_of(project, output) is OutputKind.TABLE
        if output.kind != "table" and (
            key in mixed or (is_table and opening_fault(project, str(output.path)))
        ):
            yield Target({"path": output.path}, ("outputs", key))


@check(
    "tables.other_rows_readable",
    applies=each_other_table,
    planned="each output that has rows without geometry, and is not declared as a table",
    manifest=False,
    codes=[NOT_READ],
)
async def other_rows_readable(project: Project, args: PathArgs) -> Outcome:
    """Rows that no other check reads, such as a GeoPackage's tables, can be read to their end.

    Limits: a CSV file may be meant for people, with notes, so one that we cannot read is untested.
    Declare it with `kind: table` to make that a failure.
    """
    try:
        asked = [
            project.scanner.measure(layer, Measure(_rows, 0, columns=tuple(layer.header)))
            for layer in _other_layers(project, args.path)
        ]
        rows = sum([await pending for pending in asked])
    except DatasetUnreadable as error:
        if not is_loose_text(project, args.path):
            raise
        return NOT_READ.found(str(error), fix=error.fix, where=args.where)
    return passed(f"{plural(rows, 'row')} of {plural(len(asked), 'table')} read")


NO_ROWS = Code.failure("table_empty", "The table has no rows.")


@table_check("tables.not_empty", applies=each_table(), planned="each table", codes=[NO_ROWS])
async def not_empty(project: Project, args: PathArgs) -> Outcome:
    """The table has at least one row."""
    from oms_checks.datasets.measures import ROWS

    if rows := await project.scanner.measure(_table(project, args.path), ROWS):
        return passed(f"the table has {plural(rows, 'row')}")
    fix = "find the step that drops every row"
    return NO_ROWS.found("the table has no rows", fix=fix, where=args.where)


class ColumnsArgs(PathArgs):
    columns: list[Any]


UNDECLARED = Code.failure("table_columns_undeclared", "No column is declared.")
UNKNOWN_TYPE = Code.failure("table_type_unknown", "We do not know a declared type.")
WRONG_TYPE = Code.failure("table_type_mismatch", "A value is not of its column's type.")


@table_check(
    "tables.columns_declared",
    applies=each_table(lambda table: {"columns": table.columns} if table.columns else None),
    planned="each table that declares columns",
    codes=[UNDECLARED, UNKNOWN_TYPE, WRONG_TYPE],
)
async def columns_declared(project: Project, args: ColumnsArgs) -> Outcome:
    """The declared columns exist, and their non-blank values are of the declared types."""
    from oms_checks.datasets.cell_types import TYPES, mistyped

    entries = [item if isinstance(item, dict) else {"name": item} for item in args.columns]
    types = {str(item.get("name")): item.get("type") or "string" for item in entries}
    if not types:
        return UNDECLARED.found("no column is declared", fix="list them under table.columns")
    layer = _table(project, args.path, *types)
    if unknown := [f"{name} ({kind})" for name, kind in types.items() if kind not in list(TYPES)]:
        return UNKNOWN_TYPE.found(
            f"unknown type for {listing(unknown)}", fix=f"use {listing(TYPES)}"
        )
    asked = {
        name: project.scanner.measure(layer, mistyped(name, kind)) for name, kind in types.items()
    }
    for name, pending in asked.items():
        if wrong := await pending:
            message = f"{plural(wrong.count, 'value')} of {name} not of type {types[name]}"
            fix = "write plain values, without units or separators, or correct the type"
            return WRONG_TYPE.found(message, fix=fix, where=args.where, samples=wrong.samples)
    return passed(f"{plural(len(types), 'declared column')} found, with values of their types")


class KeyArgs(PathArgs):
    key: str | list[str]


NO_KEY = Code.failure("table_key_undeclared", "No key is declared.")
KEY_BLANK = Code.failure("table_key_null", "A row's key is blank.")
KEY_REPEATS = Code.failure("table_key_duplicate", "Two rows have one key.")


@table_check(
    "tables.key_unique",
    applies=each_table(lambda table: {"key": table.key} if table.key else None),
    planned="each table that declares a key",
    codes=[NO_KEY, KEY_BLANK, KEY_REPEATS, EMPTY],
)
async def key_unique(project: Project, args: KeyArgs) -> Outcome:
    """The table's key is never blank and never repeats."""
    from oms_checks.datasets.keyed import keys

    if not (names := [args.key] if isinstance(args.key, str) else args.key):
        return NO_KEY.found("no key is declared", fix="name it under table.key")
    layer = _table(project, args.path, *names)
    found, where = await project.scanner.measure(layer, keys(*names)), args.where
    if not found.chunks:
        return EMPTY.found("the table has no rows", fix=None, where=where)
    for code, rows, state in (
        (KEY_BLANK, found.blank, "blank"),
        (KEY_REPEATS, found.repeats(layer.name), "repeated"),
    ):
        if rows:
            message = f"the key ({listing(names)}) is {state} in {plural(rows.count, 'row')}"
            return code.found(message, fix=FIND_THE_JOIN, where=where, samples=rows.samples)
    return passed(f"the key ({listing(names)}) is unique and never blank")


class DownloadsArgs(PathArgs):
    formats: list[str]


def each_download_set(project: Project) -> Iterator[Target]:
    for key, output in project.document.outputs.items():
        if output.downloads and output.path:
            yield Target({"path": output.path, "formats": output.downloads}, ("outputs", key))


_DOWNLOADS = ("csv", "xlsx", "json", "parquet")
UNKNOWN_FORMAT = Code.failure("download_format_unknown", "We do not know a format.")
NO_DOWNLOAD = Code.failure("download_missing", "A download does not exist.")
OTHER_DOWNLOAD = Code.failure("download_mismatch", "A download differs from the table.")


@table_check(
    "tables.downloads_consistent",
    applies=each_download_set,
    planned="each output with downloads",
    codes=[UNKNOWN_FORMAT, NO_DOWNLOAD, OTHER_DOWNLOAD, MISSING_ARGUMENT],
)
def downloads_consistent(project: Project, args: DownloadsArgs) -> Outcome:
    """Each download has the table's columns and its rows, in order. Numbers agree within 1e-9."""
    from oms_checks.datasets.compare.copies import copy_difference

    if not args.formats:
        return MISSING_ARGUMENT.found("no format was named", fix="give at least one in `formats`")
    table, fix = _table(project, args.path), "write every download from the same rows"
    if unknown := [name for name in args.formats if name not in _DOWNLOADS]:
        return UNKNOWN_FORMAT.found(
            f"unknown format {listing(unknown)}", fix=f"use {listing(_DOWNLOADS)}"
        )
    copies = Output(path=args.path, downloads=args.formats).download_paths
    if absent := [name for name in copies if not project.is_file(name)]:
        return NO_DOWNLOAD.about_files("missing:", absent, fix=fix)
    problems = [
        Problem(f"{name} differs from {args.path}: {difference}", Place(name))
        for name in copies
        if name != normalise(args.path)
        and (difference := copy_difference(table, _table(project, name)))
    ]
    if problems:
        return OTHER_DOWNLOAD.listing(problems, fix=fix)
    return passed(f"{plural(len(copies), 'download')} with the table's columns and rows")
