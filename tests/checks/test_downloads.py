"""Tables in four formats."""

from datetime import date, datetime

import openpyxl
import pandas as pd
import pytest

from tests.support import PASSED, UNCHECKED

ROWS = {
    "code": ["007", "010", "x"],
    "share": [0.1 + 0.2, 2.0, None],
    "big": [10**14, 10**14 + 1, 3],
    "open": [True, False, True],
    "day": [date(2026, 1, n) for n in (1, 2, 3)],
    "at": [datetime(2026, 1, 1, n) for n in (0, 6, 12)],
}
FORMATS = ["csv", "xlsx", "json", "parquet"]
TYPES = {
    "code": "string",
    "share": "number",
    "big": "integer",
    "open": "boolean",
    "day": "date",
    "at": "datetime",
}


def write(project, suffix, change=lambda frame: frame):
    frame, path = change(pd.DataFrame(ROWS)), project.root / f"table.{suffix}"
    if suffix == "json":
        frame.to_json(path, orient="records", date_format="iso")
    else:
        getattr(frame, f"to_{suffix.replace('xlsx', 'excel')}")(path, index=False)


@pytest.fixture
def tables(project):
    for suffix in FORMATS:
        write(project, suffix)
    columns = [{"name": name, "type": kind} for name, kind in TYPES.items()]
    project.declare_output(
        "table.csv", kind="table", downloads=FORMATS, table={"columns": columns, "key": "code"}
    )
    return project.declare_output("table.xlsx", kind="table", role="download_format").seal()


def test_a_workbook_is_a_table_with_the_columns_of_its_csv(tables):
    report = tables.verify()
    assert report.findings == {UNCHECKED}
    assert len(report.named("tables.columns_declared")) == 2
    write(tables, "xlsx", lambda frame: frame.assign(share="12 m"))
    assert tables.verdict("tables.columns_declared", "xlsx") == (
        "failed",
        "table_type_mismatch",
    )
    tables.write("table.xlsx", (tables.root / "table.xlsx").read_bytes()[:900])
    assert tables.check("tables.readable", path="table.xlsx") == ("failed", "table_unreadable")


@pytest.mark.parametrize("suffix", FORMATS[1:])
@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame[::-1],
        lambda frame: frame[:2],
        lambda frame: frame.drop(columns="open"),
        lambda frame: frame.assign(share=frame.share + 1e-6),
        lambda frame: frame.assign(big=frame.big + (frame.index == 0)),
        lambda frame: frame.assign(code=["7", "10", "x"]),
    ],
    ids=["order", "rows", "columns", "number", "id", "zeros"],
)
def test_a_download_that_differs_fails(tables, suffix, change):
    args = {"path": "table.csv", "formats": FORMATS}
    assert tables.check("tables.downloads_consistent", **args) == PASSED
    write(tables, suffix, change)
    assert tables.check("tables.downloads_consistent", **args) == ("failed", "download_mismatch")


def test_a_download_must_exist_in_a_known_format(tables):
    (tables.root / "table.json").unlink()
    assert tables.verdict("tables.downloads_consistent") == ("failed", "download_missing")
    assert tables.check("tables.downloads_consistent", path="table.csv", formats=["ods"]) == (
        "failed",
        "download_format_unknown",
    )


def test_workbooks_are_compared_by_value_and_by_uncalculated_formula(tables, tmp_path):
    twin, args = tables.copy(tmp_path / "twin"), {"paths": ["table.xlsx"]}
    write(twin, "xlsx", lambda frame: frame[::-1])
    assert (
        tables.check("rerun.tables_semantically_equal", rerun_workspace=twin.root, **args) == PASSED
    )
    for side, formula in ((tables, "=1+1"), (twin, "=1+2")):
        book = openpyxl.Workbook()
        book.active["A1"], book.active["A2"] = "sum", formula
        book.save(side.root / "table.xlsx")
    assert (
        tables.check("rerun.tables_semantically_equal", rerun_workspace=twin.root, **args)[0]
        == "failed"
    )
