"""The built wheel works by itself, away from this checkout."""

import json
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.support import FIXTURES, REPOSITORY, RESULT_ROWS, Sample, spawn

pytestmark = [pytest.mark.integration, pytest.mark.xdist_group("wheel")]
TEAM_PROJECT = """
[project]
name = "team"
version = "1"

[tool.dg]
directory_type = "project"

[tool.dg.project]
root_module = "team"
"""
TEAM_DEFINITIONS = """
from pathlib import Path
import dagster as dg

@dg.definitions
def defs():
    return dg.load_from_defs_folder(path_within_project=Path(__file__).parent)
"""
TEAM_ASSETS = """
from pathlib import Path
import dagster as dg

@dg.asset(deps=[dg.AssetKey(["sound", "report"])])
def publish_sound():
    Path("sound.published").touch()

@dg.asset(deps=[dg.AssetKey(["spoilt", "report"])])
def publish_spoilt():
    Path("spoilt.published").touch()
"""


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """A fresh virtual environment in which nothing of ours is installed but the wheel."""
    folder = tmp_path_factory.mktemp("wheel")
    assert spawn("hatchling", "build", "-t", "wheel", "-d", folder, cwd=REPOSITORY).code == 0
    [wheel] = folder.glob("*.whl")
    venv.create(folder / "env")
    python = folder / "env/bin/python"
    pip = [sys.executable, "-m", "pip", "--python", python]
    subprocess.run([*pip, "install", "-q", "--no-deps", "--no-index", wheel], check=True)
    # Borrow the dependencies. A folder added this way brings no .pth file, so not the checkout.
    [packages] = folder.glob("env/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return python


def test_a_benchmark_grades_through_the_api_alone(python, project, tmp_path):
    for name in ("sound", "bow_tie", "unreadable"):
        copy = project.copy(tmp_path / "runs" / name)
        if name == "bow_tie":
            copy.spoil()
        elif name == "unreadable":
            copy.write("data/derived/result.parquet", "")
    result = {"path": "data/derived/result.parquet"}
    rubric = [
        {"check": "geodata.geometry_all_valid", "args": result},
        {"check": "geodata.row_count", "args": result | {"equals": RESULT_ROWS}},
        {
            "check": "geodata.feature_present",
            "args": result | {"id_field": "parcel_id", "id": 1},
            "expect": "failed",
            "expect_code": "feature_missing",
        },
        {"check": "project.status_in", "args": {"statuses": 3}},  # the task's own mistake
        {"check": "project.status_is", "args": {}},
    ]
    task = {"min_version": "0.4.0", "rubric": rubric}
    consumer = shutil.copy(FIXTURES / "benchmark.py", tmp_path)
    (tmp_path / "task.json").write_text(json.dumps(task))
    graded = spawn(python, consumer, "task.json", "runs", cwd=tmp_path).json
    assert {name: list(run.values()) for name, run in graded.items()} == {
        "sound": [3, 3, 0, 2],
        "bow_tie": [2, 3, 0, 2],
        "unreadable": [0, 3, 0, 2],
    }
    (tmp_path / "task.json").write_text(json.dumps(task | {"min_version": "0.5.0"}))
    refused = spawn(python, consumer, "task.json", "runs", cwd=tmp_path)
    assert (refused.code, refused.stdout) == (1, "")
    assert spawn(python.with_name("openmapstack"), "--version").stdout.startswith(
        "openmapstack 0.4.0"
    )
    assert (
        spawn(python.with_name("oms"), "schema", "project", cwd=tmp_path).json["title"]
        == "openmapstack-project/v1"
    )


def test_both_drivers_run_from_the_wheel(python, tmp_path, project, monkeypatch):
    monkeypatch.delenv("DAGSTER_HOME", raising=False)

    where = spawn(python, "-c", "import oms_assets; print(oms_assets.__file__)", cwd=tmp_path)
    assert Path(where.stdout.strip()).is_relative_to(python.parents[1])
    for command in ("oms", "openmapstack"):
        assert (
            spawn(python.with_name(command), "verify", "--rerun", "--strict", cwd=project.root).code
            == 0
        )
    job = ("-m", "dagster", "asset", "materialize", "-m", "oms_assets", "--select", "*")
    home = spawn(python.with_name("oms"), "home", "home", cwd=tmp_path).stdout.strip()
    assert spawn(python, *job, cwd=tmp_path, OMS_PROJECTS=project.root, DAGSTER_HOME=home).code == 0
    assert "<svg" in (tmp_path / "reports/test_parcels/verify.html").read_text()
    assert (
        json.loads((tmp_path / "reports/test_parcels/verify.json").read_bytes())["status"]
        == "passed"
    )


def test_a_teams_project_adds_the_component_and_waits_on_the_verdict(python, tmp_path, project):
    team = Sample(tmp_path / "team")
    team.write("pyproject.toml", TEAM_PROJECT)
    team.write("team/__init__.py", "")
    team.write("team/definitions.py", TEAM_DEFINITIONS)
    team.write("team/defs/__init__.py", "")
    team.write("team/defs/publish.py", TEAM_ASSETS)
    component = "type: oms_assets.OmsVerifyComponent\nattributes:\n  projects: [analyses]\n"
    team.write("team/defs/verification/defs.yaml", component)
    project.copy(team.root / "analyses/sound").set({"project.id": "sound"})
    project.copy(team.root / "analyses/spoilt").set({"project.id": "spoilt"}).spoil()
    (team.root / "home").mkdir()
    job = ("-m", "dagster", "asset", "materialize", "-m", "team.definitions", "--select")
    selection = 'key:"*/report" or key:"publish_*"'
    called = spawn(python, *job, selection, cwd=team.root, DAGSTER_HOME=team.root / "home")
    assert called.code == 1 and "spoilt/report: verdict" in called.stderr
    assert [path.name for path in team.root.glob("*.published")] == ["sound.published"]
