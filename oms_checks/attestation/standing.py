"""Decide an attestation's class: attested, unverified, stale or invalid.

A claim counts only while the claim, the inputs on disk and the retained evidence are all the ones
that its reviewer saw.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from oms_checks.attestation.signatures import (
    Signature,
    SignatureState,
    signature_of,
    signature_path,
)
from oms_checks.core import line_ends
from oms_checks.core.digests import expectation_digest, parse_digest
from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Code, Json, Outcome, Place
from oms_checks.core.paths import is_within, normalise
from oms_checks.core.text import is_present, listing, parse_time
from oms_checks.manifest.evidence import ATTESTED_DIGESTS, ATTESTED_TEXTS, Attestation, Expectation
from oms_checks.project import inventory, records
from oms_checks.project.folder import Project

UNVERIFIED = Code.warning("expectation_unverified", "Nobody independent has verified it.")
INCOMPLETE = Code.warning(
    "expectation_attestation_incomplete", "A required field is empty or malformed."
)
CHANGED = Code.warning("expectation_changed", "The claim was edited after its review.")
INPUTS_CHANGED = Code.warning("expectation_inputs_changed", "The inputs changed after the review.")
EVIDENCE_UNSAFE = Code.failure(
    "expectation_evidence_path_unsafe", "The evidence is outside the project."
)
EVIDENCE_UNAVAILABLE = Code.warning(
    "expectation_evidence_unavailable", "The retained evidence is gone."
)
EVIDENCE_CHANGED = Code.warning("expectation_evidence_changed", "The retained evidence was edited.")
BAD_SIGNATURE = Code.warning(
    "expectation_signature_invalid", "No allowed signer has signed it as it is."
)
CLASSES = {
    BAD_SIGNATURE: "unverified",
    UNVERIFIED: "unverified",
    INCOMPLETE: "unverified",
    CHANGED: "stale_attestation",
    INPUTS_CHANGED: "stale_attestation",
    EVIDENCE_UNSAFE: "invalid",
    EVIDENCE_UNAVAILABLE: "stale_attestation",
    EVIDENCE_CHANGED: "stale_attestation",
}

_SHOWN = (*ATTESTED_TEXTS, "evidence_sha256")
_REQUIRED = (*ATTESTED_TEXTS, *ATTESTED_DIGESTS)
_FILLER = (
    "the our this python python3 automated automatically by in analysis script code itself "
    "project s own run check checks validation self output"
)
_REVIEW = "have someone check it against an independent source, and record that with `oms attest`"
_REVIEW_AGAIN = "have the claim reviewed again, and record that with `oms attest`"


def current_inputs_hash(project: Project) -> str:
    """The digest of the inputs on disk: those required, and those that the last run listed."""
    names = {*inventory.required_inputs(project), *records.recorded_digests(project)}
    return project.set_digest(filter(project.is_file, names))


@dataclass(frozen=True)
class AttestationStatus:
    objection: Outcome | None  # why the claim does not count as attested
    evidence: Json
    signature: Signature | None = None
    only_inputs_changed: bool = False


def attestation_status(
    project: Project, expectation: Expectation, signers: str | None = None
) -> AttestationStatus:
    """`signers` is the verifier's file of allowed signers. The first objection gives the code."""
    attestation = expectation.attestation
    claim = expectation_digest(str(expectation.check), expectation.args or {})
    evidence: Json = {"class": "attested", "expected_expectation_sha256": claim}
    if objection := why_not_independent(project, attestation):
        return AttestationStatus(objection, evidence | {"class": "unverified"})
    inputs = current_inputs_hash(project)
    signature = signature_of(project, expectation, inputs, signers)
    evidence |= {name: getattr(attestation, name) for name in _SHOWN}
    evidence |= {"current_inputs_hash": inputs, "signature": signature.to_json()}
    found = {
        "claim": _claim(attestation, claim),
        "inputs": _inputs(project, attestation, inputs),
        "evidence": _evidence(project, attestation),
    }
    changed = {name: item for name, item in found.items() if item}
    objections = list(changed.values())
    if signature.state is SignatureState.REJECTED:
        where, fix = [Place(signature_path(expectation))], "have an allowed signer attest it"
        objections.append(BAD_SIGNATURE.found(str(signature), fix=fix, where=where))
    if not objections:
        return AttestationStatus(None, evidence, signature)
    objection = replace(
        objections[0],
        message="; ".join(item.message for item in objections),
        where=[place for item in objections for place in item.where],
    )
    evidence["class"] = next(kind for code, kind in CLASSES.items() if code.name == objection.code)
    if evidence["class"] == "stale_attestation":
        evidence["changed"] = list(changed)
    return AttestationStatus(objection, evidence, signature, list(changed) == ["inputs"])


def why_not_independent(project: Project, attestation: Attestation) -> Outcome | None:
    """Why this is not an independent review, whatever its digests."""
    if attestation.status != "verified":
        reason = f" ({attestation.reason})" if attestation.reason else ""
        message = f"nobody has verified this value, so it was not run{reason}"
        return UNVERIFIED.found(message, fix=_REVIEW)
    fix = "complete the attestation"
    if empty := [name for name in _REQUIRED if not is_present(getattr(attestation, name))]:
        return INCOMPLETE.found(f"the attestation lacks {listing(empty)}", fix=fix)
    if not parse_time(attestation.verified_at):
        return INCOMPLETE.found("verified_at is not an ISO 8601 time", fix=fix)

    code = [PurePosixPath(name) for name in inventory.entry_names(project)]
    own = {spelling.lower() for path in code for spelling in (str(path), path.name, path.stem)}
    made = {*inventory.output_files(project), normalise(records.report_path(project))}
    fix = "a pipeline cannot certify its own answer: cite a reviewer and evidence outside it"
    words = map(normalise, re.findall(r"[\w./-]+", str(attestation.verified_by).lower()))
    named = [word for word in words if word not in _FILLER.split()]
    if named and (set(named) <= own or (named[0] in own and "." in named[0])):
        return UNVERIFIED.found("its reviewer is the pipeline itself", fix=fix)
    citations = (attestation.evidence_path, attestation.verified_against)
    for cited in (normalise(name) for name in citations if name):
        if cited in made or is_within(cited, records.RUNS_FOLDER) or cited in map(str, code):
            return UNVERIFIED.found(f"its evidence, {cited}, is the pipeline's own work", fix=fix)
    digest = parse_digest(attestation.evidence_sha256)
    for name in filter(project.is_file, sorted(made)):
        if project.digest(name) == digest:
            return UNVERIFIED.found(f"its evidence is a copy of the pipeline's {name}", fix=fix)
    return None


def _claim(attestation: Attestation, claim: str) -> Outcome | None:
    if parse_digest(attestation.expectation_sha256) != claim:
        return CHANGED.found("the claim is not the one that was attested", fix=_REVIEW_AGAIN)
    return None


def _inputs(project: Project, attestation: Attestation, inputs: str) -> Outcome | None:
    attested = parse_digest(attestation.inputs_hash)
    if attested != inputs:
        names = _changed_since(project, attested)
        message = "the inputs on disk are not the ones that it was attested for"
        message += f" (changed: {listing(names)})" if names else ""
        return INPUTS_CHANGED.found(message, fix=_REVIEW_AGAIN, where=map(Place, names[:20]))
    if attested != parse_digest(project.document.runs.latest.inputs_hash):
        message = "the latest run used other inputs than the ones that it was attested for"
        return INPUTS_CHANGED.found(message, fix="run the pipeline on the attested inputs")
    return None


def _changed_since(project: Project, inputs_hash: str | None) -> list[str]:
    """The files that differ from those of a run with that digest, if its record is still there."""
    for name in reversed(project.files(records.RUNS_FOLDER)):
        with suppress(OmsError):
            record = records.read_record(project, name)
            if parse_digest(record.get("inputs_hash")) == inputs_hash:
                then = records.listed_inputs(record)
                names = sorted({*then, *inventory.required_inputs(project)})
                kept = {n for n in names if project.is_file(n) and project.digest(n) == then.get(n)}
                return [name for name in names if name not in kept]
    return []


def _evidence(project: Project, attestation: Attestation) -> Outcome | None:
    digest, name = parse_digest(attestation.evidence_sha256), attestation.evidence_path
    if not digest:
        return INCOMPLETE.found("evidence_sha256 is not a digest", fix="complete the attestation")
    if name is None:
        return None
    if not project.is_safe(name, strict=True):
        fix = "keep the evidence inside the project"
        return EVIDENCE_UNSAFE.found(f"evidence_path {name!r} is not a safe path", fix=fix)
    fix, where = f"restore the file, or {_REVIEW_AGAIN}", [Place(name)]
    if not project.is_file(name):
        return EVIDENCE_UNAVAILABLE.found(f"its evidence {name} is gone", fix=fix, where=where)
    if project.digest(name) != digest:
        if line_ends.differs_only_in_line_ends(project.file(name), digest):
            message = f"only the line ends of its evidence {name} changed"
            return EVIDENCE_CHANGED.found(message, fix=line_ends.FIX, where=where)
        return EVIDENCE_CHANGED.found(f"its evidence {name} changed", fix=fix, where=where)
    return None
