"""Sign an attestation with an SSH key, and check it, through OpenSSH's own `ssh-keygen`.

A signature is a DSSE envelope around an in-toto statement, kept beside the manifest and not in it,
so the manifest stays valid for any reader of the format. Who may sign is for the verifier to say:
nothing in the project, not even a time, bears on which keys are trusted.
"""

import base64
import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import chain
from pathlib import Path
from typing import Any

from oms_checks.core.digests import expectation_digest, parse_digest
from oms_checks.core.errors import OmsError
from oms_checks.core.files import json_bytes, read_limited
from oms_checks.core.findings import Json
from oms_checks.core.text import listing, parse_time, shorten
from oms_checks.manifest.evidence import Expectation
from oms_checks.project.folder import Project

FOLDER = "validation/signatures"
NAMESPACE = "oms-attestation"
_PAYLOAD_TYPE = "application/vnd.in-toto+json"
_LARGEST = 2**20
_MOST_SIGNATURES = 20


class NoKeygen(OmsError):
    fix = "install OpenSSH 8.7 or newer (Debian: openssh-client)"


class SignatureState(StrEnum):
    SELF_DECLARED = "self_declared"  # there is no signature
    UNCHECKED = "unchecked"  # there is one, but no file of allowed signers was given
    SIGNED = "signed"
    REJECTED = "rejected"


@dataclass(frozen=True)
class Signature:
    state: SignatureState
    detail: str = ""  # the signer, or why it was rejected

    def to_json(self) -> Json:
        name = "signer" if self.state is SignatureState.SIGNED else "reason"
        return {"state": self.state.value, **({name: self.detail} if self.detail else {})}

    def __str__(self) -> str:
        return {
            SignatureState.SELF_DECLARED: "self-declared",
            SignatureState.UNCHECKED: (
                "self-declared: its signature is checked only with --allowed-signers"
            ),
            SignatureState.SIGNED: f"signed by {self.detail}",
            SignatureState.REJECTED: f"its signature does not count: {self.detail}",
        }[self.state]


def signature_path(expectation: Expectation) -> str:
    return f"{FOLDER}/{expectation.id}.dsse.json"


def trusted_file(project: Project, given: Path) -> Path:
    """The file of allowed signers, unless the project could have written or redirected it."""
    spellings = {Path(os.path.realpath(step)) for step in (given, given.absolute().parent)}
    lexical = Path(os.path.abspath(given))  # noqa: PTH100 - links are looked at one by one
    spellings |= {Path(os.path.realpath(folder)) for folder in lexical.parents}
    if any(path.is_relative_to(project.root) for path in spellings):
        raise OmsError(
            f"{given} is inside the project, whose author could add any key to it",
            fix="keep the file of allowed signers outside the project under review",
        )
    if not given.is_file():
        fix = "give a file in OpenSSH's allowed_signers format"
        raise OmsError(f"the file of allowed signers, {given}, does not exist", fix=fix)
    return given.resolve()


def statement(project: Project, expectation: Expectation, inputs_hash: str) -> Json:
    """What a reviewer signs: the claim, the inputs and the evidence, and their own words."""
    attestation = expectation.attestation
    digests = {
        "claim": expectation_digest(str(expectation.check), expectation.args or {}),
        "inputs": inputs_hash,
        "evidence": parse_digest(attestation.evidence_sha256) or "",
    }
    moment = parse_time(attestation.verified_at)
    return {
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [
            {"name": name, "digest": {"sha256": digest.removeprefix("sha256:")}}
            for name, digest in digests.items()
        ],
        "predicateType": "urn:oms-verify:oms-attestation/v1",
        "predicate": {
            "project": project.document.project.id,
            "expectation": expectation.id,
            "verified_by": attestation.verified_by,
            "verified_against": attestation.verified_against,
            "verified_at": moment and moment.isoformat(),
            "evidence_path": attestation.evidence_path,
        },
    }


def sign(content: Json, key: Path) -> bytes:
    """The envelope. `ssh-keygen` asks for any passphrase itself, or uses the agent."""
    if not key.is_file():
        raise OmsError(f"the key {key} does not exist", fix="give the path of an SSH key")
    payload = json.dumps(content, sort_keys=True, separators=(",", ":")).encode()
    done = _keygen("sign", "-f", str(key.absolute()), "-n", NAMESPACE, message=_framed(payload))
    if done.returncode:
        said = shorten(" ".join(done.stderr.decode(errors="replace").split()), 200)
        fix = "give a private SSH key, or a public one whose private half is in the agent"
        raise OmsError(f"ssh-keygen could not sign: {said}", fix=fix)
    encoded = [base64.b64encode(item).decode() for item in (payload, done.stdout)]
    return json_bytes(
        {"payload": encoded[0], "payloadType": _PAYLOAD_TYPE, "signatures": [{"sig": encoded[1]}]}
    )


def signature_of(
    project: Project, expectation: Expectation, inputs_hash: str, signers: str | None
) -> Signature:
    """Whether a trusted key has signed this attestation, for the present claim and inputs."""
    name = signature_path(expectation)
    if not project.is_file(name):
        return Signature(SignatureState.SELF_DECLARED)
    if not signers:
        return Signature(SignatureState.UNCHECKED)
    try:
        envelope = json.loads(read_limited(project.file(name), _LARGEST))
        payload, *signatures = (
            base64.b64decode(text, b"-_")
            for text in (envelope["payload"], *(item["sig"] for item in envelope["signatures"]))
        )
    except (OmsError, ValueError, KeyError, TypeError, RecursionError):
        return Signature(SignatureState.REJECTED, f"{name} is not a DSSE envelope")
    tried = [_verified(_framed(payload), item, signers) for item in signatures[:_MOST_SIGNATURES]]
    found = next((item for item in tried if item.state is SignatureState.SIGNED), None)
    if tried and not found:
        return tried[0]
    if not found or envelope.get("payloadType") != _PAYLOAD_TYPE:
        return Signature(SignatureState.REJECTED, "it is malformed")
    if others := _differences(payload, statement(project, expectation, inputs_hash)):
        return Signature(SignatureState.REJECTED, f"{found.detail} signed it for {listing(others)}")
    return found


def _framed(payload: bytes) -> bytes:
    kind = _PAYLOAD_TYPE.encode()
    return b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload)


def _verified(message: bytes, signature: bytes, signers: str) -> Signature:
    with tempfile.TemporaryDirectory(prefix="oms-signature-") as folder:
        (file := Path(folder, "signature")).write_bytes(signature)
        given = ("-f", signers, "-s", str(file))
        if _keygen("check-novalidate", *given[2:], "-n", NAMESPACE, message=message).returncode:
            return Signature(SignatureState.REJECTED, "it is not a signature of this statement")
        found = _keygen("find-principals", *given)
        first = found.stdout.decode(errors="replace").splitlines()
        for principal in chain(first, _principals_of_each_line(Path(signers), file)):
            done = _keygen("verify", *given, "-I", principal, "-n", NAMESPACE, message=message)
            if not done.returncode:
                return Signature(SignatureState.SIGNED, principal)
    if b"expired" in found.stderr:
        return Signature(SignatureState.REJECTED, "its key has expired")
    reason = "its key is not, or not now, an allowed signer of attestations"
    return Signature(SignatureState.REJECTED, reason)


def _principals_of_each_line(signers: Path, signature: Path) -> Iterator[str]:
    """`find-principals` stops at a key's first line, whatever namespaces that line allows."""
    alone = signature.with_name("signer")
    for line in read_limited(signers).splitlines():
        if line.strip() and not line.lstrip().startswith(b"#"):
            alone.write_bytes(line + b"\n")
            found = _keygen("find-principals", "-f", str(alone), "-s", str(signature))
            yield from found.stdout.decode(errors="replace").splitlines()


def _differences(payload: bytes, expected: Json) -> list[str]:
    """Parsed only now that its signature has been verified."""
    try:
        signed: Any = json.loads(payload)
        if signed == expected:
            return []
        others = {"claim": "another claim", "inputs": "other inputs", "evidence": "other evidence"}
        found = [others[x["name"]] for x in expected["subject"] if x not in signed["subject"]]
        stated = expected["predicate"].items()
        found += [f"another {name}" for name, x in stated if signed["predicate"][name] != x]
        return found or ["something else"]
    except (ValueError, KeyError, TypeError):
        return ["something else"]


def _keygen(*arguments: str, message: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    if not (program := shutil.which("ssh-keygen")):
        raise NoKeygen("signatures need ssh-keygen, which is not installed")
    return subprocess.run([program, "-Y", *arguments], input=message, capture_output=True)
