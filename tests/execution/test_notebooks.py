"""A notebook as a pipeline, and an environment that is built from a requirements file."""

import zipfile

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from oms_checks.execution.watcher.probe import notebooks
from tests.support import FACTS, SQUARE, Sample, layer, oms, tree, write_layer

CELLS = [
    "%config InlineBackend.figure_format = 'svg'\nimport geopandas\n!echo started",
    "\nplots = geopandas.read_file('plots.gpkg')\nplots.to_crs(3857).area",
    "print('rows', len(plots))\nplots['area_m2'] = plots.to_crs(3857).area\n"
    "plots.to_file('out.gpkg')",
]


@pytest.fixture
def work(tmp_path, monkeypatch):
    made = Sample(tmp_path / "work")
    write_layer(layer([SQUARE.buffer(n) for n in range(3)], n=[1, 2, 3]), made.root / "plots.gpkg")
    monkeypatch.chdir(made.root)
    monkeypatch.setenv("OMS_ENVIRONMENTS", str(tmp_path / "environments"))
    return made


def save(work, *cells):
    notebook = new_notebook(cells=[new_markdown_cell("# Plots"), *map(new_code_cell, cells)])
    work.write("study.ipynb", nbformat.writes(notebook))


@pytest.mark.integration
def test_a_notebook_is_tried_adopted_and_rerun_and_left_unchanged(work):
    save(work, *CELLS)
    before = tree(work.root)
    record = oms("try", "study.ipynb", "--json").json
    assert (record["sources"], record["outputs"]) == (["plots.gpkg"], ["out.gpkg"])
    [finding] = record["findings"]
    assert finding["code"] == "measured_in_distorting_crs"
    assert finding["message"].endswith("(code cell 3, line 2)")
    assert oms("init", "--pipeline", "study.ipynb", "--output", "out.gpkg", *FACTS).code == 0
    called = oms("run")
    assert called.code == 0 and "rows 3" in called.stdout
    report = work.verify("--rerun")
    assert report.verdict("rerun.clean_execution_succeeded") == ("passed", None)
    assert before.items() <= tree(work.root).items()


@pytest.mark.integration
def test_a_cell_that_fails_is_named(work):
    save(work, "x = 1", "import not_there")
    record = oms("try", "study.ipynb", "--json").json
    assert "'not_there'" in record["error"] and "--python" in record["fix"]
    assert record["log"][0] == "study.ipynb stopped in code cell 2:"


def test_a_file_that_is_no_notebook(work):
    work.write("study.ipynb", "{}")
    called = oms("try", "study.ipynb")
    assert called.code == 2 and "cannot be read as a notebook" in called.stderr


def test_ipythons_commands_leave_valid_python_on_the_same_lines():
    cells = [
        "if x:\n    !ls\n    y = %timeit f()",
        "%%bash\nls -l",
        "z = (a\n     % b)",
        "%%time\nw = 1",
    ]
    script = notebooks.as_script(cells)
    compile(script, "notebook", "exec")
    assert script.splitlines()[5:] == ["z = (a", "     % b)", "pass  # ", "w = 1"]


def wheel(folder):
    with zipfile.ZipFile(folder / "rates-1.0-py3-none-any.whl", "w") as archive:
        archive.writestr("rates.py", "RATE = 7\n")
        about = "rates-1.0.dist-info"
        archive.writestr(f"{about}/METADATA", "Metadata-Version: 2.1\nName: rates\nVersion: 1.0\n")
        archive.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(f"{about}/RECORD", "")


def test_an_environment_is_built_on_request_and_kept(work, tmp_path):
    wheel(tmp_path)
    work.write("requirements.txt", f"--no-index\n--find-links {tmp_path}\nrates\n")
    work.write("in.csv", "n\n1\n")
    code = "import rates\nopen('out.csv', 'w').write(open('in.csv').read() + f'{rates.RATE}\\n')\n"
    work.write("job.py", code)
    flags = ("--pipeline", "job.py", "--output", "out.csv", "--analysis-crs", "EPSG:3301")
    assert oms("init", *flags, *FACTS).code == 0
    said = oms("run").stdout
    assert "--build-env" in said and "--python" in said
    assert oms("run", "--build-env").code == 0
    assert work.verify("--rerun")["clean_rerun"]["status"] == "passed"
    assert str(tmp_path) not in (work.root / "project.yaml").read_text()
    work.write("requirements.txt", "--no-index\nno-such-package\n")
    called = oms("verify", "--rerun", "--build-env")
    assert called.code == 2 and "no-such-package" in called.stderr


@pytest.mark.integration
def test_a_pipeline_that_keeps_its_own_records_finds_the_recorder_there(project, work, tmp_path):
    wheel(tmp_path)
    project.write("needs.txt", f"--no-index\n--find-links {tmp_path}\nrates\n")
    project.set({"runtime.implementation.requirements": "needs.txt"}).add_code("import rates")
    assert oms("run", project.root, "--build-env", "--strict").code == 0
    assert "needs.txt" in project.record.read_text()
