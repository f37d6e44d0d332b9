"""No fault gives a pass, a traceback, half a report or a changed project."""

import io
import json
import os
import random
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from oms_checks.datasets import validity
from tests.helpers.faults import is_alive, nest_deeply
from tests.helpers.relations import ORDER, declare, relation
from tests.support import BIN, FORMATS, Report, running, spawn, tree, wait_for

pytestmark = pytest.mark.integration


@pytest.mark.parametrize("suffix", [*FORMATS, "csv", "xlsx"])
def test_a_file_that_is_cut_short_or_has_a_bit_flipped(project_in, suffix):
    """With its digests in order, only reading it can tell; and a flipped bit may be mere data."""
    project, draw = project_in(suffix if suffix in FORMATS else "parquet"), random.Random(1)
    path = project.output()
    if suffix not in FORMATS:
        import pandas as pd

        table, path = pd.read_parquet(path).drop(columns="geometry"), project.root / f"t.{suffix}"
        (table.to_csv if suffix == "csv" else table.to_excel)(path, index=False)
        project.declare_output(path.name, kind="table").seal()
    whole = path.read_bytes()
    for _ in range(6):
        at = draw.randrange(len(whole))
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << draw.randrange(8)]) + whole[at + 1 :])
        report = project.verify()
        assert report["status"] == "failed" and "check_error" not in str(report.findings)
    for size in (0, 9, len(whole) // 2):
        path.write_bytes(whole[:size])
        report = project.seal().verify()
        assert report["status"] != "passed" and "check_error" not in str(report.findings)


def with_extra_source(project, name, content):
    project.write(f"data/source/{name}", content)
    source = project.manifest["sources"]["roads"]
    source["pin"]["path"] = f"data/source/{name}"
    return project.set({"sources.extra": source}).pin().seal()


def zipped(project):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for part in project.source("roads").parent.glob("roads.*"):
            archive.write(part, part.name)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("suffix", "name"),
    [("parquet", "extra.pq"), ("geojson", "extra.json"), ("gpkg", "extra"), ("shp", "extra.zip")],
)
def test_a_source_that_was_pinned_cut_short_whatever_its_name(project_in, suffix, name):
    other = project_in(suffix, "other")
    whole = zipped(other) if suffix == "shp" else other.source("roads").read_bytes()
    for content, verdict in ((whole, "passed"), (whole[: len(whole) * 2 // 3], "failed")):
        report = with_extra_source(project_in("parquet", verdict), name, content).verify()
        assert report.one("provenance.source_claims_hold", "extra")["status"] == verdict


@pytest.mark.parametrize(
    ("name", "content", "codes"),
    [
        ("answer.json", b'{"elements": [{"id": 1}], "took": NaN}', []),
        ("lines.json", b'{"id": 1}\n{"id": 2}\n', []),
        ("cut.json", b'[{"id": 1}, {"id": 2}', ["read_error"]),
    ],
)
def test_text_that_holds_no_rows_is_told_from_text_that_is_cut(project, name, content, codes):
    checks = with_extra_source(project, name, content).verify()["checks"]
    about = [c for c in checks if c["check"] == "provenance.source_claims_hold"]
    assert [c["code"] for c in about if "code" in c] == codes


def test_an_output_table_that_is_not_declared_as_one(project):
    import pandas as pd

    table = pd.DataFrame({"id": range(50), "name": [f"name {n}" for n in range(50)]})
    table.to_csv(text := project.root / "t.csv", index=False)
    table.to_parquet(binary := project.root / "t.parquet", write_page_checksum=True)
    for path, verdict in (
        (text, ("not_testable", "read_error")),
        (binary, ("failed", "dataset_unreadable")),
    ):
        project.declare_output(path.name, format=path.suffix[1:]).seal()
        assert project.verify().verdict("tables.other_rows_readable", path.name) == ("passed", None)
        path.write_bytes(path.read_bytes().replace(b"name 0", b"name,0", 1))
        assert project.seal().verify().verdict("tables.other_rows_readable", path.name) == verdict


@pytest.mark.parametrize("flag", ["--rerun", "--metamorphic"])
def test_a_file_that_changes_while_the_pipeline_runs(project, flag):
    declare(project, relation(ORDER))
    assert project.seal().verify(flag)["status"] == "passed"
    meddling = f"open({str(project.output())!r}, 'r+b').write(b'PAR1')"
    report = project.add_code(meddling).seal().verify(flag)
    assert report["status"] != "passed" and "file_changed" in str(report.findings)


def test_a_file_that_changes_while_it_is_read(project, monkeypatch):
    def meddling(*args, real=validity.invalid, **options):
        was = project.output().stat()
        with project.output().open("r+b") as file:
            file.write(b"PAR1")
        os.utime(project.output(), ns=(was.st_atime_ns, was.st_mtime_ns))  # as `cp -p` leaves it
        return real(*args, **options)

    monkeypatch.setattr(validity, "invalid", meddling)
    report = project.verify()
    assert report["counts"]["passed"] == 0
    assert report.verdict("validation.run_record_matches") == ("not_testable", "file_changed")


CRASH = """
import ctypes, sys
from oms_checks.datasets import scanning
real = scanning._take_all
def take(batch, measures):
    return ctypes.string_at(0) if batch.layer.name == "result" else real(batch, measures)
scanning._take_all = take
sys.argv = ["oms", *sys.argv[1:]]
from oms_checks.cli import main
sys.exit(main())
"""


def test_a_reader_that_crashes_on_one_file(project, tmp_path):
    called = spawn("python", "-c", CRASH, "verify", project.root, "--output", tmp_path / "out.json")
    report = Report(json.loads((tmp_path / "out.json").read_bytes()))
    assert report.verdict("geodata.geometry_all_valid", "result") == (
        "not_testable",
        "reader_crashed",
    )
    assert report.verdict("geodata.geometry_all_valid", "roads") == ("passed", None)
    assert (called.code, report["status"], "SIGSEGV" in called.stdout) == (0, "warning", True)


def test_a_geometry_that_is_nested_deeply_enough_to_overflow_a_stack(project):
    report = Report(spawn("oms", "verify", nest_deeply(project).root, "--json").json)
    assert report.one("geodata.geometry_all_valid", "result")["code"] in (
        "reader_crashed",
        "invalid_geometry",
    )


def shell(project, script):
    words = ["bash", "-c", script, "-", BIN / "oms", project.root]
    done = subprocess.run(words, capture_output=True, text=True, cwd=project.root.parent)
    assert "Traceback" not in done.stderr and "Exception" not in done.stderr
    return done


def test_a_full_disk(project):
    (old := project.root.parent / "report.json").write_text("{}")
    before = tree(project.root.parent)
    done = shell(project, 'ulimit -f 1; "$1" verify "$2" --rerun --output report.json')
    assert done.returncode == 2 and "report.json" in done.stderr and "PASSED:" not in done.stdout
    assert tree(old.parent) == before
    if Path("/dev/full").exists():
        done = shell(project, '"$1" verify "$2" >/dev/full')
        assert done.returncode == 2 and "No space" in done.stderr


def test_a_closed_pipe(project):
    for command in ("verify", "suggest"):
        script = f'set -o pipefail; "$1" {command} "$2" --json | true'
        assert shell(project, script).returncode == 141
    assert shell(project, '"$1" verify "$2" >&-').returncode == 0


def test_a_read_only_folder(project):
    """Root may write anywhere, so it gives that right up first."""
    plain = "setpriv --bounding-set=-dac_override --inh-caps=-dac_override " * (os.getuid() == 0)
    if plain and subprocess.run(f"{plain} true", shell=True).returncode:
        pytest.skip("root cannot give up its right to write here")
    subprocess.run(["chmod", "-R", "a-w", project.root], check=True)
    assert shell(project, f'{plain}"$1" verify "$2" --rerun --strict').returncode == 0
    done = shell(project, f'{plain}"$1" verify "$2" --output "$2/report.json"')
    assert done.returncode == 2 and "report.json: Permission denied" in done.stderr
    subprocess.run(["chmod", "-R", "u+w", project.root], check=True)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows where a process works")
@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_after_sigkill_the_next_run_clears_up(project, tmp_path, kill):
    (scratch := tmp_path / "tmp").mkdir()
    mark, healthy = tmp_path / "pid", project.copy(tmp_path / "healthy")
    project.add_code(
        f"import os, time; open({str(mark)!r}, 'w').write(str(os.getpid())); time.sleep(600)"
    )
    before, environment = tree(project.seal().root), os.environ | {"TMPDIR": str(scratch)}
    command = [BIN / "oms", "verify", project.root, "--rerun", "--output", tmp_path / "out.json"]
    with subprocess.Popen(command, env=environment, start_new_session=True) as verifier:
        number = wait_for(lambda: mark.exists() and mark.read_text())
        kill(verifier.pid, signal.SIGKILL)
    assert spawn("oms", "verify", healthy.root, "--rerun", TMPDIR=scratch).code == 0
    wait_for(lambda: not is_alive(number) and not any(scratch.iterdir()), 20)
    assert tree(project.root) == before and not (tmp_path / "out.json").exists()


SLOW_SCRATCH = """
import sys, time
from oms_checks.core.scratch import held_folder
from oms_checks.datasets import scanning
def gather(*_):
    with held_folder("slow") as folder:
        (folder / "ready").touch()
        time.sleep(600)
scanning.Scanner.gather = gather
sys.argv = ["oms", *sys.argv[1:]]
from oms_checks.cli import main
sys.exit(main())
"""


def test_sigterm_outside_a_rerun_leaves_no_folder(project, tmp_path):
    (scratch := tmp_path / "tmp").mkdir()
    command = [sys.executable, "-c", SLOW_SCRATCH, "verify", project.root]
    with running(command, tmp_path / "log", TMPDIR=scratch) as verifier:
        wait_for(lambda: any(scratch.glob("*/ready")))
        verifier.terminate()
        assert verifier.wait(30) == 128 + signal.SIGTERM
    assert not any(scratch.iterdir())
