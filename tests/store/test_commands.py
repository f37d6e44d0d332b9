"""`oms store`, and what a kill leaves of a store or a project."""

import os
import subprocess
import sys
from itertools import count

import pytest

from oms_checks.core.digests import file_digest
from oms_checks.store.objects import Store
from tests.helpers.warehouses import NEW
from tests.support import DELETE, oms, tree


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("OMS_SNAPSHOTS", str(tmp_path / "store"))
    return Store(tmp_path / "store")


def run(*arguments):
    return oms("store", *arguments, "--json").json


def states(*arguments):
    return {item["path"].rpartition("/")[2]: item["state"] for item in run(*arguments)["files"]}


@pytest.mark.parametrize("sidecars_pinned", [True, False])
def test_restore_puts_back_what_is_pinned_and_loses_nothing(project_in, store, sidecars_pinned):
    project = project_in("shp")
    if not sidecars_pinned:
        project.set({"sources.parcels.pin.sidecars": DELETE})
    before = tree(project.root)
    run("add", project.root)
    edited = file_digest(project.write("data/source/parcels.dbf", "edited"))
    project.source("roads").unlink()
    assert run("check")["intact"]
    damaged = tree(project.root)
    assert states("restore", project.root, "--dry-run")["roads.shp"] == "restorable"
    assert tree(project.root) == damaged
    found = states("restore", project.root)
    assert {name for name in found if found[name] != "intact"} == {"parcels.dbf", "roads.shp"}
    assert tree(project.root) == before
    assert run("gc", "--delete", "--older-than", "0")["paths"] == []
    assert store.object_path(edited).read_text() == "edited"


def test_a_damaged_object_is_reported_never_restored_and_can_be_mended(project, store, tmp_path):
    spare = project.copy(tmp_path / "spare")
    run("add", project.root)
    altered, missing = (
        store.object_path(file_digest(project.source(k))) for k in ("parcels", "roads")
    )
    altered.chmod(0o644)
    altered.write_text("rot")
    missing.unlink()
    assert [p["code"] for p in run("check")["problems"]] == ["object_missing", "object_altered"]
    assert oms("store", "check").code == 1
    project.source().unlink()
    assert oms("store", "restore", project.root).code == 1
    assert not project.source().exists()
    run("add", spare.root)
    assert (run("check")["intact"], states("restore", project.root)["parcels.parquet"]) == (
        True,
        "restored",
    )


def test_a_broken_pin_is_neither_stored_nor_restored(project, store):
    project.write("data/source/parcels.parquet", "edited")
    assert states("add", project.root) == {"parcels.parquet": "refused", "roads.parquet": "stored"}
    project.set({"sources.roads.pin.path": "pipeline.py"})
    assert states("restore", project.root)["pipeline.py"] == "refused"


def test_garbage_is_only_what_nothing_refers_to(project, store, tmp_path):
    old = project.copy(tmp_path / "old")
    run("add", project.root)
    for path in store.root.glob("sets/*"):
        os.utime(path, (0, 0))
    project.write("data/source/parcels.parquet", "newer")
    run("add", project.pin().root)
    (orphan := store.object_path("0" * 64)).parent.mkdir(exist_ok=True)
    orphan.write_text("orphan")
    orphan.with_name(".killed.tmp").write_text("half")
    before = tree(store.root)
    assert [run("gc")[kind] for kind in ("sets", "objects", "drafts")] == [0, 1, 1]
    assert tree(store.root) == before
    run("gc", "--delete", "--older-than", "30", old.root)
    assert (len(run("list")["sets"]), run("list")["objects"]) == (3, 3)
    removed = run("gc", "--delete", "--older-than", "30")
    assert (removed["sets"], removed["objects"]) == (1, 1)
    assert run("check")["intact"]
    next(store.root.glob("sets/*")).write_text("{}")
    assert (oms("store", "gc", "--delete").code, run("list")["objects"]) == (2, 2)


def test_a_missing_or_newer_store_is_a_clear_error(store):
    assert "there is no store" in oms("store", "list").stderr
    store.root.mkdir()
    (store.root / "store.json").write_text('{"schema": "oms-store/v2"}')
    assert "upgrade" in oms("store", "gc", "--delete").stderr


# Dies without cleaning up, just before its nth call that makes a change last.
KILLED = """
import os, sys
from oms_checks.cli import main
left = int(sys.argv[1])
def dying(call):
    def wrapper(*args, **options):
        global left
        if not (left := left - 1):
            os.kill(os.getpid(), 9)
        return call(*args, **options)
    return wrapper
for name in ("fsync", "link", "replace"):
    setattr(os, name, dying(getattr(os, name)))
sys.exit(main(sys.argv[2:]))
"""


def kills(*arguments):
    for point in count(1):
        command = [sys.executable, "-c", KILLED, str(point), *map(str, arguments)]
        if (code := subprocess.run(command, capture_output=True).returncode) != -9:
            assert (code, point > 3) == (0, True)
            return
        yield


def test_a_store_write_killed_at_any_point_leaves_the_store_whole(project, store):
    run("add", project.root)
    before = tree(store.root)
    project.write("data/source/parcels.parquet", "newer")
    for _ in kills("store", "add", project.pin().root):
        assert run("check")["intact"]
        assert before.items() <= tree(store.root).items()
        run("gc", "--delete")
    assert run("list")["objects"] == 3


@pytest.mark.integration
def test_a_snapshot_killed_at_any_point_leaves_the_old_state_whole(project):
    project.set({"sources.parcels.warehouse.backend": "duckdb"})
    before, seen = tree(project.root), set()
    named = (
        "--source",
        "parcels",
        "--query",
        'SELECT * FROM "roads.parquet"',
        "--destination",
        NEW,
    )
    for _ in kills("source", "snapshot", project.root, *named, "--approve", "--write-manifest"):
        assert before.items() <= tree(project.root).items()
        assert {p for p in tree(project.root / "data") if p not in before} <= {project.root / NEW}
        if (project.root / NEW).exists():
            seen.add(file_digest(project.root / NEW))
            (project.root / NEW).unlink()
    assert seen == {project.manifest["sources"]["parcels"]["pin"]["sha256"]}


def test_two_projects_of_one_id_do_not_supersede_each_other(project, store, tmp_path):
    twin = project.copy(tmp_path / "twin")
    twin.write("data/source/parcels.parquet", "other")
    run("add", project.root)
    run("add", twin.pin().root)
    assert run("gc", "--older-than", "0")["paths"] == []
