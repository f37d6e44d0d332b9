"""The built wheel works by itself, away from this checkout."""

import json
import subprocess
import sysconfig
import venv
from pathlib import Path

from tests.support import REPOSITORY, spawn


def test_both_drivers_run_from_the_wheel(tmp_path, project, monkeypatch):
    assert spawn("hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=REPOSITORY).code == 0
    [wheel] = tmp_path.glob("*.whl")
    venv.create(tmp_path / "env", with_pip=True)
    python = tmp_path / "env/bin/python"
    subprocess.run(
        [python, "-m", "pip", "install", "-q", "--no-deps", "--no-index", wheel], check=True
    )
    # Borrow the dependencies. A folder added this way brings no .pth file, so not the checkout.
    [packages] = tmp_path.glob("env/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    monkeypatch.delenv("DAGSTER_HOME", raising=False)

    where = spawn(python, "-c", "import oms_assets; print(oms_assets.__file__)", cwd=tmp_path)
    assert Path(where.stdout.strip()).is_relative_to(packages)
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
