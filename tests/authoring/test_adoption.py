"""`oms init --pipeline`, and what a rerun says when something is missing."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support import BOW_TIE, FACTS, SQUARE, Sample, layer, oms, tree, write_layer

SCRIPTS = {
    "sh": "#!/bin/sh\nset -e\nogr2ogr -t_srs EPSG:32635 "
    '-where "$(cat where.txt)" out/big.gpkg in/plots.shp\n',
    "py": "import geopandas\nfrom rules import LEAST\n"
    "geopandas.read_file('in/plots.shp').query(f'n > {LEAST}').to_file('out/big.gpkg')\n",
    "sql": "COPY (SELECT * FROM 'in/counts.csv' WHERE n > 1) TO 'out/big.csv';\n",
    "R": 'write.csv(subset(read.csv(file.path("in", "counts.csv")), n > 1), '
    '"out/big.csv", row.names = FALSE)\n',
}
NEEDS = {"sh": ("ogr2ogr", "gdal-bin"), "R": ("Rscript", "r-base-core")}


@pytest.fixture
def work(tmp_path, monkeypatch):
    made = Sample(tmp_path / "work")
    write_layer(layer([SQUARE] * 3, n=[1, 2, 3]), made.root / "in/plots.shp")
    for name, text in {
        "in/counts.csv": "n,m\n1,a\n2,b\n",
        "where.txt": "n > 1",
        "rules.py": "LEAST = 1",
        "README.md": "Mine.",
    }.items():
        made.write(name, text)
    monkeypatch.chdir(made.root)
    return made


def adopt(work, kind, *flags):
    if kind in NEEDS and not shutil.which(NEEDS[kind][0]):
        pytest.skip("{} is not installed (Debian: {})".format(*NEEDS[kind]))
    work.write(f"job.{kind}", SCRIPTS[kind])
    before, output = tree(work.root), "out/big.gpkg" if kind in ("sh", "py") else "out/big.csv"
    flags += ("--analysis-crs", "EPSG:3301") * output.endswith(".csv")
    called = oms("init", *flags, "--pipeline", f"job.{kind}", "--output", output, *FACTS)
    assert called.code == 0, called.stderr
    assert before.items() <= tree(work.root).items()
    return work


@pytest.mark.parametrize("kind", SCRIPTS)
def test_an_unchanged_script_is_adopted_and_reruns(work, kind):
    assert oms("run", adopt(work, kind).root, "--strict").code == 0
    report = work.verify("--rerun")
    unchecked = ("differential.output_covered", "not_testable", "output_unchecked")
    assert (report.findings, report["clean_rerun"]["status"]) == ({unchecked}, "passed")


def test_a_script_that_has_run_can_be_copied_into_a_new_folder(work, tmp_path):
    (work.root / "out").mkdir()
    subprocess.run([sys.executable, "-c", SCRIPTS["py"]], check=True)
    adopt(work, "py", tmp_path / "copy")
    copy = Sample(tmp_path / "copy")
    assert copy.manifest["outputs"]["big"]["format"] == "GeoPackage (EPSG:3301)"
    assert oms("run", copy.root).code == 0
    assert {code for *_, code in copy.verify("--rerun").findings} == {"output_unchecked"}


def test_the_records_say_what_the_script_really_did(work):
    adopt(work, "py").set({"validation.domain_checks": [{"name": "large", "expression": "n > 1"}]})
    assert oms("run", work.root, "--strict").code == 0
    write_layer(layer([BOW_TIE], n=[2]), work.root / "in/plots.shp")
    assert work.verify().verdict("provenance.pin_covers_source") == (
        "failed",
        "opened_copy_differs",
    )
    assert oms("run", "--json").json["phase"] == "preflight"
    assert oms("source", "repin", "plots", "--from", "data/source/plots.shp").code == 2
    assert "rows 3 -> 1" in oms("source", "repin", "plots").stdout
    assert "geometry_valid failed" in oms("run").stdout
    work.write("job.py", "pass")
    assert "outputs_written failed" in oms("run").stdout
    work.output("big").unlink()
    assert "did not write out/big.gpkg" in oms("run").stdout


@pytest.mark.parametrize(
    ("code", "name"),
    [("import helper", "helper.py"), ("open(run.root / 'my table.csv')", "my table.csv")],
)
def test_a_file_that_the_rerun_lacks_is_named_with_the_line_to_add(project, code, name):
    project.write(name, "")
    failure = project.add_code(code).seal().verify("--rerun").one("rerun.clean_execution_succeeded")
    assert f"`dependencies: [{name}]`" in failure["fix"]
    assert "Error" in failure["data"]["log"][-1]


def test_a_project_can_name_its_interpreter(project):
    project.write("env/python", f'#!/bin/sh\necho mine\nexec {sys.executable} "$@"\n').chmod(0o755)
    project.set({"runtime.implementation.interpreter_path": "env/python"})
    assert oms("run", project.root, "--json").json["stdout"] == "mine\n"
    assert project.verify("--rerun")["clean_rerun"]["execution"]["stdout"] == "mine\n"


@pytest.mark.parametrize(
    ("old", "new", "check"),
    [
        (
            "    rationale: The only register",
            "    rationle: The only register",
            "provenance.rationale_present",
        ),
        ("  question:", "  qestion:", "project.declarations_valid"),
        (" step: near", " stepp: near", "project.conforms_to_schema"),
        ("    parameters:", "    paramters:", "project.keys_spelt"),
    ],
)
def test_a_misspelt_key_gets_did_you_mean(project, old, new, check):
    assert (
        "did you mean" in project.replace(old, new, "project.yaml").verify().one(check)["message"]
    )


def test_helpers_patterns_and_intermediate_files_are_told_apart(work):
    work.write("code/helper.py", "")
    work.write(
        "code/job.py", "import os, helper\nglob('in/*.csv'); write('tmp.csv'); read('tmp.csv')"
    )
    os.utime(work.write("tmp.csv", "a\n1\n"), (2e9, 2e9))
    assert oms("init", "--pipeline", "code/job.py", "--output", "out.parquet").code == 0
    manifest = work.manifest
    assert (list(manifest["sources"]), manifest["validation"]["required"]) == (
        ["counts"],
        ["outputs_written"],
    )
    assert manifest["runtime"]["implementation"]["dependencies"] == [
        "code/helper.py",
        "in/counts.csv",
    ]


def test_the_files_that_go_with_a_format_that_we_do_not_read_reach_the_rerun(work):
    layer([SQUARE], n=[1]).to_file(work.root / "in/old.tab", driver="MapInfo File")
    work.write("job.py", "import geopandas as g\ng.read_file('in/old.tab').to_file('out.gpkg')")
    flags = ["--source", "in/old.tab", "--analysis-crs", "EPSG:3301", *FACTS]
    assert oms("init", "--pipeline", "job.py", "--output", "out.gpkg", *flags).code == 0
    needs = work.manifest["runtime"]["implementation"]["dependencies"]
    assert needs == ["in/old.dat", "in/old.id", "in/old.map", "in/old.tab"]
    oms("run")
    assert work.verify("--rerun").one("rerun.clean_execution_succeeded")["status"] == "passed"


def test_a_link_that_leaves_the_folder_is_refused_in_place_and_copied_elsewhere(work, tmp_path):
    (work.root / "in/counts.csv").rename(tmp_path / "far.csv")
    (work.root / "in/counts.csv").symlink_to(tmp_path / "far.csv")
    work.write("job.sql", SCRIPTS["sql"])
    flags = ["--pipeline", "job.sql", "--output", "out/big.csv"]
    called = oms("init", *flags)
    assert (called.code, "in/counts.csv is a link" in called.stderr) == (2, True)
    assert not (work.root / "project.yaml").exists()
    assert oms("init", "copy", *flags).code == 0
    assert (work.root / "copy/in/counts.csv").read_text() == "n,m\n1,a\n2,b\n"
