import io
import json

import pytest

from tests.support import oms, read_layer, tree, write_layer


def test_it_records_digests_and_changes_no_other_line(claimed, attest):
    before = (claimed.root / "project.yaml").read_text().splitlines()
    called = attest("--yes")
    assert (called.code, "equals    12" in called.stderr) == (0, True)
    after = (claimed.root / "project.yaml").read_text().splitlines()
    assert [line.strip() for line in before if line not in after] == [
        "status: unverified  # for now",
        "reason: nobody has looked",
    ]
    assert "        status: verified  # for now" in after
    report = claimed.verify()
    evidence = report.one("expectation.rows")["evidence"]
    assert (report["status"], evidence["class"]) == ("passed", "attested")
    assert evidence["signature"] == {"state": "self_declared"}
    assert "1 self-declared" in oms("verify", claimed.root).stdout


@pytest.mark.parametrize(("typed", "code"), [("y\n", 0), ("n\n", 1), ("\n", 1), ("", 2)])
def test_it_asks_for_what_is_missing_and_for_confirmation(claimed, monkeypatch, typed, code):
    before = tree(claimed.root)
    monkeypatch.setattr("sys.stdin", io.StringIO(f"a count\nthe yearbook\nreview.txt\n{typed}"))
    assert oms("attest", "rows", claimed.root).code == code
    assert (tree(claimed.root) == before) == bool(code)


def test_a_wrong_claim_is_attested_as_it_stands(claimed, attest):
    claimed.replace("equals: 12", "equals: 159", "project.yaml")
    called = attest("--yes")
    assert " 12" not in called.stderr + called.stdout
    assert claimed.verify().verdict("expectation.rows") == ("failed", "row_count_equals")


@pytest.mark.parametrize(
    ("change", "given", "said"),
    [
        (lambda p: None, {"name": "row"}, "choose rows"),
        (lambda p: None, {"by": "pipeline.py"}, "the pipeline itself"),
        (lambda p: None, {"by": "the analysis pipeline"}, "the pipeline itself"),
        (lambda p: p.write("review.txt", ""), {}, "is empty"),
        (lambda p: p.replace("reason: nobody", "notes: nobody", "project.yaml"), {}, "a comment"),
        (lambda p: None, {"by": "TODO"}, "lacks verified_by"),
        (lambda p: None, {"by": "https://me:hunter2secret@example.org"}, "credential"),
        (lambda p: None, {"evidence": "absent.pdf"}, "is not a file"),
        (lambda p: None, {"evidence": "data/derived/result.parquet"}, "pipeline's own work"),
        (lambda p: p.write("review.txt", p.output().read_bytes()), {}, "a copy of"),
        (lambda p: p.replace("equals: 12", "equals: TODO", "project.yaml"), {}, "equals"),
        (lambda p: p.write("data/source/new.txt", "x"), {}, "run the pipeline"),
    ],
)
def test_what_would_not_count_is_refused(claimed, attest, change, given, said):
    change(claimed)
    before, called = tree(claimed.root), attest("--yes", **given)
    assert (called.code, said in called.stderr) == (2, True), called.stderr
    assert tree(claimed.root) == before


def test_a_manifest_in_json_stays_json(claimed, attest):
    claimed.write("project.yaml", json.dumps(claimed.manifest, indent=2))
    assert attest("--yes", by="Pipeline Safety Office").code == 0
    assert json.loads((claimed.root / "project.yaml").read_text()) == claimed.manifest


def test_evidence_from_outside_is_kept_as_a_digest(claimed, attest, tmp_path):
    (tmp_path / "letter.txt").write_text("twelve")
    assert (
        "evidence_path"
        not in attest("--yes", "--json", evidence="../letter.txt").json["attestation"]
    )
    assert claimed.verify().verdict("expectation.rows") == ("passed", None)


@pytest.mark.parametrize(
    ("dropped", "forecast"),
    [([0], "would still hold: 12 rows"), ([3, 4], "would now fail: 10 rows, not 12")],
)
def test_changed_inputs_are_named_with_a_forecast(claimed, attest, dropped, forecast):
    attest("--yes")
    write_layer(read_layer(claimed.source()).drop(index=dropped), claimed.source())
    assert "have not been rebuilt" in claimed.verify().one("expectation.rows")["message"]
    check = claimed.pin().run().verify().one("expectation.rows")
    assert (check["status"], check["code"]) == ("warning", "expectation_inputs_changed")
    assert forecast in check["message"]
    assert check["where"][0] == {"file": "data/source/parcels.parquet"}


def test_everything_that_changed_is_named_and_nothing_is_forecast(claimed, attest):
    attest("--yes")
    claimed.write("review.txt", "edited")
    check = claimed.add_code("pass").run().verify().one("expectation.rows")
    assert check["evidence"]["changed"] == ["inputs", "evidence"]
    assert "would" not in check["message"]


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ({"equals": 52_200}, ("passed", None)),
        ({"equals": 52_201}, ("failed", "field_sum_mismatch")),
        ({"equals": 52_201, "tolerance": 1}, ("passed", None)),
        ({"equals": 30_000, "filter": "land_use = 'forest'"}, ("passed", None)),
        ({"equals": 5, "filter": "land_use = 'sea'"}, ("failed", "field_sum_mismatch")),
        ({"equals": 0, "filter": "land_use = 'sea'"}, ("not_testable", "empty_dataset")),
        ({"equals": 0, "filter": "absent = 1"}, ("not_testable", "read_error")),
        ({"equals": 0, "filter": "the big ones"}, ("failed", "expectation_args_invalid")),
        ({"equals": 0, "field": "land_use"}, ("not_testable", "read_error")),
        ({"tolerance": 1}, ("failed", "expectation_args_invalid")),
    ],
)
def test_a_total(project, args, expected):
    report = project.attest("geodata.field_sum", **{"field": "area_m2", **args}).verify()
    assert report.verdict("expectation.known") == expected


def test_a_total_with_nulls_is_a_warning(project):
    project.change_output(lambda frame: frame.assign(n=[0.1] * 10 + [None] * 2))
    report = project.attest("geodata.field_sum", field="n", equals=1).verify()
    assert report.verdict("expectation.known") == ("warning", "null_values")
