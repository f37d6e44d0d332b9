"""`oms try`, on synthetic data."""

import os
import re
import shlex
import shutil
import sys
import textwrap

import pytest
from shapely import Point, box

from oms_checks.authoring.trying import copying
from oms_checks.execution import observation
from oms_checks.project.folder import Project
from tests.helpers.manual import blocks, follow
from tests.support import BOW_TIE, FACTS, REPOSITORY, Sample, layer, oms, tree, write_layer

PLOTS = [box(659000 + 100 * n, 6474000, 659010 + 105 * n, 6474020) for n in range(3)]
COPY = "import shutil\nshutil.copy({!r}, {!r})\n"
READ = "import geopandas\nplots = geopandas.read_file('plots.gpkg')\n"


@pytest.fixture
def work(tmp_path, monkeypatch):
    made = Sample(tmp_path / "work")
    write_layer(layer(PLOTS, n=[1, 2, 3]), made.root / "plots.gpkg")
    made.write("counts.csv", "n,m\n1,a\n2,b\n")
    monkeypatch.chdir(made.root)
    return made


def attempt(work, text, *flags, name="job.py", code=0):
    """The record of a script that leaves every file as it was."""
    work.write(name, textwrap.dedent(text))
    before = tree(work.root.parent)
    called = oms("try", name, "--json", *flags)
    assert called.code == code, called.stdout + called.stderr
    assert tree(work.root.parent) == before
    return called.json


def codes(record):
    return [(item["status"], item["code"]) for item in record["findings"]]


def adopt_and_rerun(record, folder, *flags):
    follow(f"{record['init']} {shlex.join([*FACTS, *flags])}", os.curdir)
    ran = oms("run", folder)
    assert ran.code == 0, ran.stdout + ran.stderr
    assert Sample(folder).verify("--rerun")["clean_rerun"]["status"] == "passed"


def test_the_readme_shows_what_it_prints(monkeypatch):
    monkeypatch.chdir(folder := REPOSITORY / "sources/scripts/parks")
    shown = next(body for _, body in blocks((REPOSITORY / "README.md").read_text(), "console"))
    before, called = tree(folder), oms("try", "job.py")
    assert (called.code, tree(folder)) == (0, before)
    start, end = shown.partition("$ oms try job.py\n")[2].split("[...]\n")
    assert (called.stderr + called.stdout).startswith(start)
    assert called.stdout.strip().endswith(end.strip())


def test_a_right_script_among_other_files_gets_no_finding(work):
    write_layer(layer([*PLOTS, BOW_TIE], n=[1, 2, 3, 4]), work.root / "in/plots.shp")
    write_layer(layer([BOW_TIE], n=[9]), work.root / "out/all.gpkg", layer="last_year")
    work.write("rules.py", "LEAST = 1")
    work.write("settings.json", '{"crs": 4326}')
    work.write(".venv/pyvenv.cfg", "")
    script = """
        import geopandas, json, pathlib, tempfile
        from rules import LEAST
        plots = geopandas.read_file("in/plots.shp")
        plots[plots.n > LEAST].to_parquet("step.parquet")
        big = geopandas.read_parquet("step.parquet").to_crs(json.load(open("settings.json"))["crs"])
        big.to_file("out/all.gpkg", layer="big")
        big.iloc[:0].drop(columns="geometry").to_csv("out/rejects.csv", index=False)
        big.to_file(tempfile.mkdtemp() + "/scratch.gpkg")
        pathlib.Path("out/map.html").write_text("<html></html>")
    """
    record = attempt(work, script)
    assert (record["outcome"], record["findings"]) == ("no_findings", [])
    assert (record["sources"], record["intermediates"]) == (["in/plots.shp"], ["step.parquet"])
    assert sorted(record["outputs"]) == ["out/all.gpkg", "out/map.html", "out/rejects.csv"]
    assert "last_year" in record["notes"][0]
    assert [item["layer"] for item in record["outputs_checked"] if "all" in item["path"]] == ["big"]


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (
            f"set_geometry([shapely.from_wkt('{BOW_TIE}')] * 3, crs=3301)",
            "invalid_geometry",
        ),
        ("set_crs(None, allow_override=True)", "dataset_crs_missing"),
        ("iloc[:0]", "table_empty"),
        ("set_crs(4326, allow_override=True)", "coordinates_outside_crs"),
    ],
)
def test_a_fault_in_a_result_is_found_without_watching(work, change, code):
    script = f"{READ}import shapely\nplots.{change}.to_file('out.gpkg')"
    record = attempt(work, script, "--no-watch")
    [found] = (item for item in record["findings"] if item["code"] == code)
    assert (found["status"], found["where"]) == ("warning", [{"file": "out.gpkg"}])
    assert "watched" not in record


def test_formats_that_we_do_not_read_and_many_outputs_are_listed_as_unchecked(work):
    script = """
        import os
        os.mkdir("out.gdb")
        for name in ["out.gdb/a.gdbtable", "out.kml", *(f"{n}.txt" for n in range(60))]:
            open(name, "w").write(open("counts.csv").read(1))
    """
    record = attempt(work, script)
    assert (len(record["outputs"]), record["findings"]) == (62, [])
    assert "out.gdb" in record["outputs"]
    assert record["init"].count("--output") == 50


def test_a_hazard_names_its_line_and_a_filter_its_rows(work):
    script = "big = plots[plots.n > 1]\nbig['size'] = big.to_crs(4326).area\nbig.to_file('o.gpkg')"
    work.write("job.py", READ + script)
    printed = oms("try", "job.py").stdout
    assert re.search(r"\[measured_in_degrees\]\n.*\n  where  job.py:4\n", printed)
    assert "job.py:3 filter: 3 in, 2 out" in printed


def test_a_rule_that_fits_is_shown_and_is_not_called_checked(work):
    work.write("job.py", f"{READ}plots['size'] = plots.area\nplots.to_file('out.gpkg')")
    printed = oms("try", "job.py").stdout
    checked, _, explained = printed.partition("\nExplained ")
    assert "size" not in checked
    assert re.search(r"out.gpkg: size: .*area", explained)
    assert "only you can say whether the rules" in explained


def test_an_answer_that_nobody_examined_is_not_called_right(work):
    work.write("job.py", "open('counts.csv').read()\nopen('out.csv', 'w').write('risk\\n0.37\\n')")
    called = oms("try", "job.py")
    assert "Running job.py" in called.stderr
    assert "Not checked  out.csv: rows, risk" in called.stdout
    assert "no value of the answer could be checked" in called.stdout


@pytest.mark.integration
def test_the_command_that_it_prints_makes_a_project(work, monkeypatch):
    work.write("2021/counts.csv", "n,m\n3,c\n")
    script = f"{READ}import sys\nopen('counts.csv').read(), open('2021/counts.csv').read()\n"
    record = attempt(work, script + "plots.to_file(sys.argv[1])", "--", work.root / "out.gpkg")
    assert record["sources"] == ["plots.gpkg", "counts.csv", "2021/counts.csv"]
    assert record["init"].startswith(f"export OMS_PYTHON={shlex.quote(sys.executable)} && oms init")
    monkeypatch.setenv("OMS_PYTHON", sys.executable)
    adopt_and_rerun(record, work.root)


@pytest.mark.integration
def test_a_script_that_reaches_above_its_folder(work, monkeypatch):
    (work.root / "out").mkdir()
    (work.root / "code").mkdir()
    monkeypatch.chdir(work.root / "code")
    work.write("code/job.py", COPY.format("../plots.gpkg", "../out/same.gpkg"))
    before, record = tree(work.root), oms("try", "job.py", "--json").json
    assert (record["sources"], record["outputs"]) == (["../plots.gpkg"], ["../out/same.gpkg"])
    assert tree(work.root) == before
    adopt_and_rerun(record, work.root)


def test_what_it_does_by_an_absolute_path_is_reported(work, tmp_path):
    source, result = tmp_path / "far/a.gpkg", tmp_path / "far/b.gpkg"
    write_layer(layer(PLOTS, n=[1, 2, 3]), source)
    work.write("job.py", COPY.format(str(source), str(result)))
    record = oms("try", "job.py", "--json").json
    assert (record["sources"], record["changed_outside"]) == (["../far/a.gpkg"], ["../far/b.gpkg"])
    assert [item["path"] for item in record["outputs_checked"]] == ["../far/b.gpkg"]
    assert "init" not in record


def test_a_source_at_an_absolute_path_is_said_to_hinder_a_rerun(work):
    record = attempt(work, COPY.format(str(work.root / "counts.csv"), "out.csv"))
    assert "--source counts.csv" in record["init"]
    assert any("counts.csv by an absolute path" in note for note in record["notes"])


def test_a_folder_given_by_its_absolute_path_leads_into_the_copy(work):
    script = "import shutil, sys\nshutil.copy(sys.argv[1] + 'counts.csv', sys.argv[1] + 'out.csv')"
    record = attempt(work, script, "--", f"{work.root}/")
    assert (record["sources"], record["outputs"]) == (["counts.csv"], ["out.csv"])


def test_a_crash_deep_in_a_library_shows_the_line_of_the_script(work):
    record = attempt(work, "import json\n\njson.load(open('counts.csv'))", code=1)
    assert [line for line in record["log"] if "File" in line] == [
        f'  File "{work.root}/job.py", line 3, in <module>'
    ]
    assert "JSONDecodeError" in record["log"][-1]


def test_a_write_through_a_link_or_over_a_source_stays_in_the_copy(work, tmp_path):
    write_layer(layer([Point(659000, 6474000)], n=[1]), tmp_path / "far/stops.gpkg")
    (work.root / "linked").symlink_to(tmp_path / "far")
    script = f"{READ}plots.to_file('linked/stops.gpkg')\nplots.iloc[1:].to_file('plots.gpkg')"
    record = attempt(work, script)
    assert (record["sources"], record["changed_outside"]) == (["plots.gpkg"], [])
    assert "plots.gpkg" in record["no_init"]


@pytest.mark.parametrize("has_strace", [True, False])
def test_a_shell_script(work, monkeypatch, has_strace):
    if not has_strace:
        monkeypatch.setattr(observation, "_strace", lambda: None)
    script = "sort counts.csv -r > step.csv\nhead -n 2 step.csv > top.csv\n"
    record = attempt(work, script, "--python", sys.executable, name="job.sh")
    assert any(note.startswith("--python does not") for note in record["notes"])
    files = record["sources"], record["intermediates"], record["outputs"]
    assert files == (["counts.csv"], ["step.csv"], ["top.csv"])
    assert any("no more was seen" in note for note in record["notes"])


@pytest.mark.integration
@pytest.mark.parametrize(
    ("name", "script"),
    [
        ("job.sql", "COPY (FROM 'counts.csv' WHERE n > 1) TO 'big.csv';"),
        ("job.R", 'write.csv(subset(read.csv("counts.csv"), n > 1), "big.csv", row.names = FALSE)'),
    ],
)
def test_other_languages(work, name, script):
    if name == "job.R" and not shutil.which("Rscript"):
        pytest.skip("Rscript is not installed (Debian: r-base-core)")
    record = attempt(work, script, name=name)
    assert (record["sources"], record["outputs"], codes(record)) == (
        ["counts.csv"],
        ["big.csv"],
        [],
    )
    adopt_and_rerun(record, work.root, "--analysis-crs", "EPSG:3301")


def test_a_large_file_is_copied_only_if_it_is_named(work, monkeypatch):
    monkeypatch.setattr(copying, "UNNAMED_BYTES", 1000)
    script = "import shutil\nshutil.copy('plo' + 'ts.gp' + 'kg', 'out.gpkg')"
    assert "--copy plots.gpkg" in attempt(work, script, code=1)["fix"]
    assert attempt(work, script, "--copy", "plots.gpkg")["sources"] == ["plots.gpkg"]


@pytest.mark.parametrize(
    ("script", "flags", "outcome", "said"),
    [
        ("import no_such_package", [], "script_failed", "--python"),
        ("import time; time.sleep(60)", ["--timeout", "0.1"], "script_failed", "--timeout"),
        ("raise EOFError('EOF when reading a line')", [], "script_failed", "arguments"),
        ("print(1)", [], "nothing_written", "write its result"),
    ],
)
def test_a_script_that_leaves_no_result(work, script, flags, outcome, said):
    record = attempt(work, script, *flags, code=1)
    assert record["outcome"] == outcome
    assert said in record["fix"]


def test_secrets_reach_no_output_and_no_kept_manifest(work, tmp_path):
    secret = "synthetic-Zq81xT47bbP0"
    work.write("job.py", COPY.format("counts.csv", "out.csv"))
    kept = oms("try", "job.py", "--keep", tmp_path / "kept", "--", "--password", secret)
    work.write("job.py", "import sys\nsys.exit(sys.argv[2])")
    crashed = oms("try", "job.py", "--", "--password", secret)
    assert (kept.code, crashed.code) == (0, 1)
    assert secret not in repr([kept, crashed, (tmp_path / "kept/project.yaml").read_text()])


def test_the_kept_project_has_one_step_that_reads_every_source(work, tmp_path):
    work.write("job.py", f"{READ}open('counts.csv').read()\nplots.to_file('out.gpkg')")
    kept = tmp_path / "kept"
    assert oms("try", "job.py", "--keep", kept).code == 0
    [step] = Project(kept).document.processing.steps
    assert step.reads == ["plots", "counts"]
    assert (kept / "out.gpkg").is_file()
    assert "not empty" in oms("try", "job.py", "--keep", kept).stderr


@pytest.mark.parametrize(
    "words",
    [
        ["none.py"],
        ["."],
        ["counts.csv"],
        ["job.py", "--python", "/no/python"],
        ["job.py", "--python", "./"],
        ["job.py", "--copy", "none"],
        ["job.py", "--time", "2024"],
    ],
)
def test_bad_input_is_one_line(work, words):
    work.write("job.py", "")
    called = oms("try", *words)
    assert (called.code, called.stdout) == (2, "")
    [line] = called.stderr.splitlines()
    assert line.startswith("oms: error: ")
