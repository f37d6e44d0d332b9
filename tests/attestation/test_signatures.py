"""With real keys, and OpenSSH's own `ssh-keygen`."""

import base64
import json
import subprocess

import pytest

from oms_checks.core.digests import expectation_digest
from tests.support import editing_json, needs_ssh_keygen, oms, tree

pytestmark = needs_ssh_keygen

ENVELOPE = "validation/signatures/rows.dsse.json"
ATTESTATION = "validation.expectations.0.attestation"
REQUIRED = ("failed", "expectation_signature_required")


def new_key(path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return path


def allow(key, options=""):
    path = key.parent / "allowed_signers"
    path.write_text(f"reviewer@example.org {options} {key.with_suffix('.pub').read_text()}")
    return path


@pytest.fixture
def key(tmp_path, attest):
    key = new_key(tmp_path / "key")
    assert attest("--yes", "--sign", key).code == 0
    return key


def test_a_signature_counts_only_when_it_is_checked(claimed, key):
    assert claimed.verify().one("expectation.rows")["evidence"]["signature"]["state"] == "unchecked"
    report = claimed.verify("--allowed-signers", allow(key), "--require-signed")
    signature = report.one("expectation.rows")["evidence"]["signature"]
    assert signature == {"state": "signed", "signer": "reviewer@example.org"}
    assert report["status"] == "passed"


def test_the_envelope_verifies_without_us(claimed, key, tmp_path):
    envelope = json.loads((claimed.root / ENVELOPE).read_bytes())
    body = base64.b64decode(envelope["payload"])
    (tmp_path / "sig").write_bytes(base64.b64decode(envelope["signatures"][0]["sig"]))
    subprocess.run(
        [
            *("ssh-keygen", "-Y", "verify", "-f", allow(key), "-I", "reviewer@example.org"),
            *("-n", "oms-attestation", "-s", tmp_path / "sig"),
        ],
        input=b"DSSEv1 28 application/vnd.in-toto+json %d %b" % (len(body), body),
        check=True,
    )
    assert json.loads(body)["_type"] == "https://in-toto.io/Statement/v1"


@pytest.mark.parametrize(
    "options",
    [
        ('namespaces="git"', 'namespaces="oms-attestation"'),
        ('namespaces="git"', 'namespaces="file"', ""),
        ('valid-before="20200101"', ""),
        ('namespaces="git"', 'valid-before="20200101"'),
        ('namespaces="git"', 'namespaces="file"'),
    ],
)
def test_a_key_on_several_lines_counts_as_ssh_keygen_says(claimed, key, tmp_path, options):
    public, signers = key.with_suffix(".pub").read_text(), tmp_path / "signers"
    lines = [f"name{number} {option} {public}" for number, option in enumerate(options)]
    signers.write_text("# Reviewers\n\n" + "".join(lines))
    last, note = f"name{len(lines) - 1}", tmp_path / "note"
    note.write_text("note")
    given = ("-n", "oms-attestation")
    subprocess.run(["ssh-keygen", "-q", "-Y", "sign", "-f", key, *given, note], check=True)
    verify = ["ssh-keygen", "-Y", "verify", "-f", signers, "-I", last, *given, "-s", f"{note}.sig"]
    is_allowed = not subprocess.run(verify, input=b"note").returncode

    report = claimed.verify("--allowed-signers", signers, "--only", "expectation")
    found = report.one("expectation.rows")["evidence"]["signature"]
    expected = ("signed", last) if is_allowed else ("rejected", None)
    assert (found["state"], found.get("signer")) == expected


def forge_claim(project, key):
    args = {"path": "data/derived/result.parquet", "at_least": 1}
    digest = expectation_digest("geodata.row_count", args)
    project.set(
        {"validation.expectations.0.args": args, f"{ATTESTATION}.expectation_sha256": digest}
    )


def forge_inputs(project, key):
    latest = project.add_code("pass").run().manifest["runs"]["latest"]
    project.set({f"{ATTESTATION}.inputs_hash": latest["inputs_hash"]})


def forge_payload(project, key):
    with editing_json(project.root / ENVELOPE) as envelope:
        envelope["payload"] = base64.b64encode(
            base64.b64decode(envelope["payload"]) + b" "
        ).decode()


CHANGES = {
    "another claim": forge_claim,
    "other inputs": forge_inputs,
    "another verified_by": lambda p, key: p.set({f"{ATTESTATION}.verified_by": "someone else"}),
    "not a signature of": forge_payload,
    "not a DSSE envelope": lambda p, key: p.write(ENVELOPE, "[]"),
    "an allowed signer": lambda p, key: allow(new_key(key.with_name("other"))),
    "expired": lambda p, key: allow(key, 'valid-before="20200101"'),
    "signer of attestations": lambda p, key: allow(key, 'namespaces="git"'),
}


@pytest.mark.parametrize("reason", CHANGES)
def test_it_stops_counting_as_signed(claimed, key, reason):
    signers = allow(key)
    CHANGES[reason](claimed, key)
    check = claimed.verify("--allowed-signers", signers).one("expectation.rows")
    assert (check["status"], check["code"]) == ("warning", "expectation_signature_invalid")
    assert reason in check["evidence"]["signature"]["reason"]
    demanded = claimed.verify("--allowed-signers", signers, "--require-signed")
    assert demanded.verdict("expectation.signatures_hold") == REQUIRED


@pytest.mark.parametrize(
    "change",
    [
        lambda p: p.replace("equals: 12", "at_most: 12", "project.yaml"),
        lambda p: p.add_code("pass").run(),
        lambda p: (p.root / ENVELOPE).unlink(),
        lambda p: p.set({f"{ATTESTATION}.status": "unverified"}),
        lambda p: p.set({"validation.expectations": []}),
    ],
)
def test_a_demand_for_signatures_cannot_be_edited_away(claimed, key, change):
    change(claimed)
    report = claimed.verify("--allowed-signers", allow(key), "--require-signed")
    assert report.verdict("expectation.signatures_hold") == REQUIRED
    assert report["counts_by_kind"]["attested"]["passed"] == 0


def test_a_file_of_signers_that_the_project_controls_is_refused(claimed, key, tmp_path):
    inside = claimed.write("keys/signers", allow(key).read_text())
    (tmp_path / "into").symlink_to(inside)
    (claimed.root / "out").symlink_to(tmp_path)
    for path in (inside, tmp_path / "into", claimed.root / "out/allowed_signers"):
        called = oms("verify", claimed.root, "--allowed-signers", path)
        assert (called.code, "inside the project" in called.stderr) == (2, True)
    assert oms("verify", claimed.root, "--require-signed").code == 2


def test_without_ssh_keygen_nothing_passes(claimed, key, monkeypatch):
    monkeypatch.setenv("PATH", "")
    report = claimed.verify("--allowed-signers", allow(key))
    assert report.verdict("expectation.rows") == ("not_testable", "signature_tool_unavailable")


def test_a_key_that_cannot_sign_leaves_the_project_as_it_was(claimed, attest):
    before = tree(claimed.root)
    assert attest("--yes", "--sign", claimed.root / "review.txt").code == 2
    assert tree(claimed.root) == before


def test_attesting_again_removes_the_old_signature(claimed, key, attest):
    attest("--yes")
    check = claimed.verify("--allowed-signers", allow(key)).one("expectation.rows")
    assert (check["status"], check["evidence"]["signature"]["state"]) == ("passed", "self_declared")


def test_a_signature_without_its_claim_is_noticed(claimed, key):
    claimed.write(
        "validation/signatures/withdrawn.dsse.json", (claimed.root / ENVELOPE).read_bytes()
    )
    report = claimed.verify("--allowed-signers", allow(key), "--require-signed")
    assert report.verdict("expectation.signatures_hold") == REQUIRED
