"""What happens around a run on an analyst's own machine: edits, clutter, Git and environments."""

import json
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from oms_checks.core.digests import file_digest
from tests.execution.test_rerun import RAN
from tests.support import FACTS, SQUARE, Sample, editing_json, layer, needs_strace, oms, write_layer

RECORD = "validation.run_record_matches"
SAVE = "open('pipeline.py', 'a').write('# saved\\n')"
STATISTICS = "<PAMDataset><PAMRasterBand band='1'><Metadata/></PAMRasterBand></PAMDataset>"
CLUTTER = {
    **dict.fromkeys([".DS_Store", "Thumbs.db", "desktop.ini", "._parcels.parquet"], "x"),
    **dict.fromkeys(["~$notes.xlsx", ".~lock.notes.csv#", "roads.qix", "a.gpkg-shm"], "x"),
    "a.gpkg-wal": "",
    "dem.tif.aux.xml": STATISTICS,
}


@pytest.fixture
def adopted(tmp_path, monkeypatch):
    made = Sample(tmp_path / "work")
    write_layer(layer([SQUARE] * 3, n=[1, 2, 3]), made.root / "plots.gpkg")
    code = "import geopandas\nplots = geopandas.read_file('plots.gpkg')\nplots.to_file('a.gpkg')\n"
    made.write("pipeline.py", f"{code}plots[['n']].to_csv('b.csv', index=False)\n")
    monkeypatch.chdir(made.root)
    flags = ("--pipeline", "pipeline.py", "--output", "a.gpkg", "b.csv")
    assert oms("init", *flags, *FACTS).code == 0
    return made


def test_code_that_is_saved_during_a_run(project, monkeypatch):
    monkeypatch.chdir(project.root)
    used = file_digest(project.add_code(SAVE).root / "pipeline.py")
    record = json.loads(project.run().record.read_bytes())
    assert {"path": "pipeline.py", "sha256": used} in record["inputs"]
    assert project.verdict(RECORD) == ("failed", "changed_during_run")


def test_oms_run_reports_a_change_for_any_kind_of_pipeline(adopted):
    adopted.write("pipeline.py", (adopted.root / "pipeline.py").read_text() + SAVE)
    called = oms("run", "--json")
    assert (called.code, called.json["changed_during_run"]) == (1, ["pipeline.py"])
    assert adopted.verdict(RECORD) == ("failed", "changed_during_run")


def test_code_that_is_saved_before_the_recorder_starts(project):
    project.write("pipeline.py", f"{SAVE}\n" + (project.root / "pipeline.py").read_text())
    assert "pipeline.py changed while the pipeline ran" in oms("run", project.root).stdout
    assert project.verdict(RECORD) == ("failed", "changed_during_run")


def test_a_source_that_is_repinned_to_another_file_during_a_run(project):
    old = project.source()
    project.add_code(
        f"import shutil; shutil.copy({str(old)!r}, {str(old.with_stem('newer'))!r})\n"
        "manifest = run.root / 'project.yaml'\n"
        f"manifest.write_text(manifest.read_text().replace({old.name!r}, 'newer.parquet'))"
    )
    assert json.loads(project.run().record.read_bytes())["changed_during_run"] == ["project.yaml"]


def test_a_touched_file_and_an_edited_title_are_no_change(project):
    project.add_code("(run.root / 'pipeline.py').touch(); (run.root / 'project.yaml').touch()")
    assert project.run().verdict(RECORD) == ("passed", None)


def test_a_pipeline_that_writes_nothing(project):
    project.replace(
        "with record_run", "if Path('stop').exists(): raise SystemExit\nwith record_run"
    )
    project.write(
        "pipeline.py", "from pathlib import Path\n" + (project.root / "pipeline.py").read_text()
    )
    assert oms("run", project.root, "--strict").code == 0
    project.write("stop", "")
    called = oms("run", project.root, "--strict")
    assert called.code == 1 and called.stdout.splitlines()[-1].startswith("WARNING: no output was")


def test_desktop_clutter_changes_nothing(project):
    control = project.attest("geodata.row_count", equals=12).verify()
    for name, content in CLUTTER.items():
        for folder in ("data/source", "data/derived", "data/overrides"):
            project.write(f"{folder}/{name}", content)
    assert project.verify().findings == control.findings == set()
    assert project.run().verify("--rerun").findings == set()
    project.write("data/source/a.gpkg-wal", "edits")
    assert project.verdict(RECORD) == ("failed", "hash_inventory_incomplete")


def test_clutter_that_an_old_record_lists_still_counts_and_keeps_attestations(project):
    index = project.write("data/source/roads.qix", "index")
    with editing_json(project.record) as record:
        record["inputs"].append({"path": "data/source/roads.qix", "sha256": file_digest(index)})
    project.run().attest("geodata.row_count", equals=12)
    assert "roads.qix" in project.record.read_text()
    assert project.run().verify().findings == set()
    index.write_text("rebuilt")
    assert project.verdict(RECORD) == ("failed", "hash_mismatch")


def test_a_clone_that_converts_line_ends(adopted, tmp_path):
    def cloned(name):
        for words in (
            ["add", "-A"],
            ["-c", "user.name=a", "-c", "user.email=a@example.org", "commit", "-qm", name],
            ["clone", "-q", "-c", "core.autocrlf=true", ".", tmp_path / name],
        ):
            subprocess.run(["git", *words], check=True)
        return Sample(tmp_path / name).verify().one(RECORD)

    assert oms("run").code == 0
    subprocess.run(["git", "init", "-q"], check=True)
    assert cloned("protected")["status"] == "passed"
    (adopted.root / ".gitattributes").unlink()
    check = cloned("converted")
    assert check["message"].startswith("only line ends changed") and "* -text" in check["fix"]


def test_evidence_whose_line_ends_were_converted(project):
    project.attest("geodata.row_count", equals=12)
    digest = file_digest(project.write("review.txt", "seen\n"))
    project.set({"validation.expectations.0.attestation.evidence_sha256": digest})
    (project.root / "review.txt").write_bytes(b"seen\r\n")
    assert "* -text" in project.verify().one("expectation.known")["fix"]


@needs_strace
@pytest.mark.parametrize("mark", ["pyvenv.cfg", "conda-meta/history", None])
def test_an_environment_is_known_by_what_it_is(project, mark):
    library = project.write(f"{'env' if mark else 'venv'}/lib/libgeos.so", "x")
    if mark:
        project.write(f"env/{mark}", "")
    project.add_code(f"open({str(library)!r}).close()").run()
    expected = ("passed", None) if mark else ("failed", "read_original_project")
    assert project.verify("--rerun", "--only", RAN).verdict(RAN) == expected


@needs_strace
def test_a_pipeline_that_listens_is_still_seen_to_reach_other_servers(project):
    folder = Path(tempfile.mkdtemp())  # a socket's path must be short
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(socket.AF_UNIX) as unix:
        unix.bind(path := str(folder / "database"))
        unix.listen()
        port = tcp.getsockname()[1]
        project.add_code(
            "import socket, tempfile\n"
            "own = socket.create_server(('127.0.0.1', 0))\n"
            "socket.create_connection(own.getsockname()).close()\n"
            "with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as mine:\n"
            "    mine.bind(f'{folder}/workers'); mine.listen()\n"
            "    socket.socket(socket.AF_UNIX).connect(f'{folder}/workers')\n"
            f"socket.create_connection(('127.0.0.1', {port})).close()\n"
            f"socket.socket(socket.AF_UNIX).connect({path!r})"
        ).run()
        report = project.verify("--rerun", "--only", RAN)
    shutil.rmtree(folder)
    assert report["clean_rerun"]["isolation"]["network"] == [path, f"127.0.0.1:{port}"]


def test_one_broken_rule_fails_and_is_shown_once(adopted):
    adopted.set({"validation.domain_checks": [{"name": "large", "expression": "n > 10"}]})
    assert oms("run").code == 1
    shown = oms("verify", "--rerun").stdout
    [heading] = [line for line in shown.splitlines() if line.startswith("FAILED ")]
    assert heading == "FAILED validation.claim_recomputes [claim_false]"
    assert "pipeline's own report" not in shown
    folded = shown.partition("  hence")[2].partition("\n\n")[0]
    assert [line.split()[0] for line in folded.splitlines()] == [
        *("validation.report_passed:", "project.status_is_final:", f"{RAN}:")
    ]
    assert "2 other failures" in oms("verify", "--format", "html").stdout
