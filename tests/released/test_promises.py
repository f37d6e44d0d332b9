"""The two promises. A line of `surface.txt`, or a file of `samples/`, is never changed or removed.

The samples are synthetic, and were written by the release that introduced their format.
"""

import base64
import gzip
import json
import re
import shutil
from pathlib import Path

import pytest

from oms_checks import schemas
from tests.released import surface
from tests.support import REPOSITORY, Sample, needs_ssh_keygen, oms

HERE = Path(__file__).parent


def test_the_public_surface_only_grows_and_only_on_purpose():
    pinned, now = set((HERE / "surface.txt").read_text().splitlines()), set(surface.lines())
    assert sorted(pinned - now) == [], "a program that relies on these would break"
    assert sorted(now - pinned) == [], "if these are meant to be public, add them to surface.txt"


def test_each_stored_format_has_a_sample():
    table = (REPOSITORY / "docs/formats.md").read_text("utf-8")
    formats = set(re.findall(r"`([a-z-]+/v\d+)`", "".join(re.findall(r"(?m)^\|[^|]*", table))))
    files = [path.read_bytes() for path in (HERE / "samples").rglob("*") if path.is_file()]
    envelope = json.loads(
        (HERE / "samples/project/validation/signatures/twelve.dsse.json").read_bytes()
    )
    files += [
        base64.b64decode(envelope["payload"]),
        gzip.decompress((HERE / "samples/history.duckdb.gz").read_bytes()),
    ]
    assert len(formats) > 15
    assert [name for name in formats if not any(name.encode() in text for text in files)] == []


def test_each_sample_fits_its_schema():
    records = [json.loads(path.read_bytes()) for path in (HERE / "samples").rglob("*.json")]
    named = [x for x in records if isinstance(x, dict) and x.get("schema") in schemas.ids()]
    assert len(named) > 15
    assert [fault for record in named for fault in schemas.faults(record, record["schema"])] == []


@pytest.fixture
def stored(tmp_path, monkeypatch):
    monkeypatch.chdir(root := shutil.copytree(HERE / "samples", tmp_path / "stored"))
    monkeypatch.setenv("OMS_SNAPSHOTS", str(root / "snapshots"))
    return root


@needs_ssh_keygen
def test_a_project_with_its_records_and_a_signed_attestation(stored):
    report = Sample(stored / "project").verify(
        "--allowed-signers", "allowed_signers", "--require-signed"
    )
    for name in (
        "validation.run_record_matches",
        "expectation.twelve",
        "expectation.signatures_hold",
    ):
        assert report.verdict(name) == ("passed", None)


def test_the_store_restores_a_source(stored):
    whole = (source := stored / "project/data/source/parcels.geojson").read_bytes()
    source.unlink()
    assert [oms("store", *words).code for words in (["check"], ["restore", "project"])] == [0, 0]
    assert source.read_bytes() == whole


def test_reports_and_their_index(stored):
    index = gzip.decompress((stored / "history.duckdb.gz").read_bytes())
    (stored / "reports/history.duckdb").write_bytes(index)
    [row] = oms("history", "--reports", "reports", "--json").json["reports"]
    assert (row["project"], row["status"]) == ("test_parcels", "passed")
    assert oms("diff", *["reports/test_parcels/verify.json"] * 2).code == 0


def test_a_counterexample_a_scenario_skills_and_a_review(stored):
    [found] = stored.glob("counterexamples/*/*")
    assert oms("replay", found, "project", "--json").json["code"] == "permutation_changed_output"
    assert oms("regress", "cases.yaml", "--json").json["cases"][0]["outcome"] == "detected"
    assert [oms("skill-snapshot", "--inspect", x).code for x in ("study/skill", "skills")] == [0, 0]
    assert oms("bench", "reviews", "review.yaml", "--json").json["rounds"][0]["verdicts"]["partial"]


def test_a_study_gives_the_report_that_it_gave(stored):
    old = json.loads((stored / "study/report.json").read_bytes())
    new = oms("bench", "report", "study", "--json").json
    assert {name: new[name] for name in old} == old
    assert oms("bench", "audit", "study", "--json").json["faults"] == []
