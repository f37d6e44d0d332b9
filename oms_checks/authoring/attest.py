"""Record a reviewer's attestation of a declared claim. No output is read here."""

import difflib
import os
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from oms_checks.attestation import signatures
from oms_checks.attestation.standing import current_inputs_hash, why_not_independent
from oms_checks.checks.expectations import KEY, declaration_fault
from oms_checks.core.digests import expectation_digest, file_digest, parse_digest
from oms_checks.core.errors import OmsError
from oms_checks.core.files import staged
from oms_checks.core.findings import Json
from oms_checks.core.paths import is_within, normalise
from oms_checks.core.secrets import find_in_document
from oms_checks.core.text import SLUG, is_present, listing, now
from oms_checks.manifest.editing import edit_manifest
from oms_checks.manifest.evidence import Attestation, Expectation
from oms_checks.manifest.loading import dotted
from oms_checks.project.folder import Project


@dataclass(frozen=True)
class AttestableClaim:
    """A well-formed expectation, of a project whose inputs are those of its latest run."""

    project: Project
    index: int
    inputs_hash: str
    content: bytes  # the manifest, as it was when the claim was read

    @property
    def expectation(self) -> Expectation:
        return self.project.document.validation.expectations[self.index]


def find_claim(location: str, name: str) -> AttestableClaim:
    project = Project(location)
    content, declared = project.manifest_path.read_bytes(), project.document.validation.expectations
    ids = [str(item.id) for item in declared]
    if name not in ids:
        known = difflib.get_close_matches(name, ids, n=1) or ids
        fix = (
            f"choose {listing(known, separator=' or ')}" if ids else "declare it; see `oms suggest`"
        )
        raise OmsError(f"validation.expectations has no entry {name!r}", fix=fix)
    index = len(ids) - 1 - ids[::-1].index(name)
    if fault := declaration_fault(project, index):
        raise OmsError(f"expectation {name} cannot be attested: {fault.message}", fix=fault.fix)
    inside = (*KEY, index, "attestation")
    for key in project.manifest.set_aside:
        if key[:-1] == inside and key[-1] not in Attestation.model_fields:
            raise OmsError(f"{dotted(key)} is not a key of an attestation", fix="make it a comment")
    blank = [k for k, v in (declared[index].args or {}).items() if v and not is_present(v)]
    if blank or not SLUG.fullmatch(name):
        cause = f"{listing(blank)} is a placeholder" if blank else "its id is not a slug"
        fix = "correct it in the manifest, taking the value from the independent source"
        raise OmsError(f"expectation {name} cannot be attested: {cause}", fix=fix)
    inputs = current_inputs_hash(project)
    if inputs != parse_digest(project.document.runs.latest.inputs_hash):
        message = "the inputs on disk are not those of the latest run"
        raise OmsError(message, fix="run the pipeline, then attest")
    return AttestableClaim(project, index, inputs, content)


def draft(claim: AttestableClaim, by: str, against: str, evidence: Path) -> Json:
    """The attestation that would be written. Evidence outside the project is not retained."""
    project, expectation = claim.project, claim.expectation
    if not evidence.exists() and project.is_file(str(evidence)):
        evidence = project.path(str(evidence))
    if not evidence.is_file() or not evidence.stat().st_size:
        fix = "give the page, table or notes that the value comes from, as a file"
        raise OmsError(f"the evidence {evidence} is not a file, or is empty", fix=fix)
    real = Path(os.path.realpath(evidence))
    fields = {
        "status": "verified",
        "verified_by": by.strip(),
        "verified_against": against.strip(),
        "verified_at": now(),
    }
    if real.is_relative_to(project.root):
        fields["evidence_path"] = real.relative_to(project.root).as_posix()
    fields |= {
        "evidence_sha256": file_digest(real),
        "expectation_sha256": expectation_digest(str(expectation.check), expectation.args or {}),
        "inputs_hash": claim.inputs_hash,
    }
    if any(find_in_document(fields)):
        raise OmsError("the attestation would hold a credential", fix="cite the source without it")
    if real == project.manifest_path.resolve():
        raise OmsError("the manifest cannot be its own evidence", fix="give an independent source")
    if objection := why_not_independent(project, Attestation.model_validate(fields)):
        raise OmsError(objection.message, fix=objection.fix)
    return fields


def record(claim: AttestableClaim, fields: Json, key: Path | None) -> str | None:
    """Write the attestation, and its signature if there is a key. Returns the signature's path."""
    project, name = claim.project, signatures.signature_path(claim.expectation)
    changes = {(*KEY, claim.index, "attestation"): fields}
    manifest = edit_manifest(claim.content, changes, project.manifest.name)
    files = {project.manifest_path.resolve(): manifest}
    if key:
        dependencies = project.document.runtime.implementation.dependencies
        if any(is_within(name, normalise(folder)) for folder in dependencies):
            fix = f"declare dependencies that leave out {signatures.FOLDER}"
            raise OmsError("a signature would change the inputs that it signs", fix=fix)
        signed = claim.expectation.model_copy(update={"attestation": Attestation(**fields)})
        statement = signatures.statement(project, signed, claim.inputs_hash)
        files[project.path(name)] = signatures.sign(statement, key)
    if project.manifest_path.read_bytes() != claim.content:
        raise OmsError(f"{project.manifest.name} was changed meanwhile", fix="attest again")
    with ExitStack() as stack:
        for path, content in files.items():
            stack.enter_context(staged(path, content))
    if not key and project.is_file(name):
        project.path(name).unlink()  # it signs the attestation that has just been replaced
    return name if key else None
