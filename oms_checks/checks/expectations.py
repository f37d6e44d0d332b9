"""Run a declared expectation, but only when someone independent has attested it."""

from collections.abc import Awaitable, Iterator
from dataclasses import replace
from typing import cast

from pydantic import ValidationError

from oms_checks.attestation.signatures import FOLDER, NoKeygen, SignatureState, signature_path
from oms_checks.attestation.standing import (
    CLASSES,
    AttestationStatus,
    attestation_status,
    current_inputs_hash,
)
from oms_checks.checks.registry import Args, Request, Target, all_checks, check
from oms_checks.checks.shared import Delegated
from oms_checks.core.digests import parse_digest
from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Code, Outcome, Problem, passed
from oms_checks.core.status import Dimension, EvidenceKind, Status
from oms_checks.core.text import IDENTIFIER, listing, plural
from oms_checks.manifest.evidence import Expectation
from oms_checks.project.clutter import files_without_clutter
from oms_checks.project.folder import Project
from oms_checks.project.outputs import output_at

KEY = ("validation", "expectations")
# The checks that an expectation may use, each with the bounds of which it needs at least one.
ALLOWED = {
    "geodata.row_count": ("equals", "at_least", "at_most"),
    "geodata.feature_present": (),
    "geodata.feature_absent": (),
    "geodata.feature_field_equals": (),
    "geodata.field_range": ("min", "max"),
    "geodata.field_sum": (),
}

DUPLICATE = Code.failure("expectation_id_duplicate", "An earlier expectation has this id.")
INVALID = Code.failure("expectation_invalid", "It is not a mapping with an id.")
UNSUPPORTED = Code.failure("expectation_check_unsupported", "That check is not allowed.")
BAD_ARGS = Code.failure("expectation_args_invalid", "The arguments do not fit the check.")
UNSAFE = Code.failure("expectation_path_unsafe", "The path leaves the project.")
UNSIGNED = Code.failure("expectation_signature_required", "A required signature is missing.")
NO_KEYGEN = Code.untested("signature_tool_unavailable", "ssh-keygen is not installed.")
_SIGN = "have an allowed signer run `oms attest --sign KEY`"


class SignerArgs(Args):
    allowed_signers: str | None = None


class ExpectationArgs(SignerArgs):
    index: int
    require_signed: bool = False


def each_expectation(project: Project) -> Iterator[Target]:
    for index, item in enumerate(project.document.validation.expectations):
        output = output_at(project, (item.args or {}).get("path"))
        yield Target(
            {"index": index, "allowed_signers": None, "require_signed": False},
            (*KEY, index),
            about=("outputs", output) if output else (),
            name=f"expectation.{item.id or index}",
            shown={"check": item.check, **(item.args or {})} if item.check else {},
        )


@check(
    "expectation.holds",
    applies=each_expectation,
    planned="each expectation",
    codes=[DUPLICATE, INVALID, UNSUPPORTED, BAD_ARGS, UNSAFE, *CLASSES, UNSIGNED],
    kind=EvidenceKind.ATTESTED,
    errors={NoKeygen: NO_KEYGEN},
)
async def expectation_holds(project: Project, args: ExpectationArgs) -> Outcome:
    """An answer that a reviewer attested holds for the output. Reported as `expectation.<id>`.

    Why: this is the only evidence that bears on the answer from outside the pipeline.

    Limits: an unverified or stale claim gets no verdict. Without a checked signature, the
    reviewer's identity is taken on trust.
    """
    declared = project.document.validation.expectations
    item = declared[args.index]
    if fault := _malformed(item, declared[: args.index]):
        return replace(fault, evidence={"class": "invalid"})
    found = attestation_status(project, item, args.allowed_signers)
    fault, evidence = _bad_arguments(project, item), found.evidence
    if objection := found.objection:
        if found.only_inputs_changed and not fault:
            objection = await _with_forecast(project, item, objection)
        return replace(objection, evidence=evidence)
    if fault:
        return replace(fault, evidence=evidence | {"class": "invalid"})
    if args.require_signed and not _is_signed(found):
        unsigned = UNSIGNED.found("its attestation is not signed, so it was not run", fix=_SIGN)
        return replace(unsigned, evidence=evidence | {"class": "unverified"})
    try:
        outcome = await _run(project, item)
    except OmsError as error:
        raise Delegated(error, str(item.check), evidence) from error
    said = f"{outcome.message} (attested by {item.attestation.verified_by}; {found.signature})"
    return replace(outcome, message=said, evidence=evidence)


async def _run(project: Project, item: Expectation) -> Outcome:
    used = all_checks()[str(item.check)]
    return await cast(
        Awaitable[Outcome], used.function(project, used.args_model.model_validate(item.args))
    )


async def _with_forecast(project: Project, item: Expectation, stale: Outcome) -> Outcome:
    """Add whether the claim would hold now. That is a hint for the reviewer, and no verdict."""
    try:
        outcome = await _run(project, item)
        status, detail = outcome.status, outcome.message
    except OmsError as error:
        status, detail = Status.NOT_TESTABLE, str(error)
    would = {Status.PASSED: "would still hold", Status.FAILED: "would now fail"}
    detail = detail.removeprefix(f"{(item.args or {})['path']} has ")
    forecast = f"{would.get(status, 'cannot be told now')}: {detail}"
    if parse_digest(project.document.runs.latest.inputs_hash) != current_inputs_hash(project):
        forecast += " (but the outputs have not been rebuilt from these inputs)"
    return replace(stale, message=f"{stale.message}; {forecast}", data={"would_be": status.value})


def _is_signed(found: AttestationStatus) -> bool:
    return bool(
        not found.objection and found.signature and found.signature.state is SignatureState.SIGNED
    )


@check(
    "expectation.signatures_hold",
    dimension=Dimension.PROVENANCE,
    applies=lambda _: [Target({"allowed_signers": None}, KEY, shown={})],
    planned="always",
    tool="ssh-keygen",
    codes=[UNSIGNED],
    needs=Request.SIGNED,
    errors={NoKeygen: NO_KEYGEN},
)
def signatures_hold(project: Project, args: SignerArgs) -> Outcome:
    """There is an attestation, and each one is current and signed by an allowed signer.

    Why: otherwise editing or deleting a signed claim would turn a failure into a warning.

    Limits: a claim that is deleted together with its signature leaves no trace.
    """
    declared = project.document.validation.expectations
    verified = [item for item in declared if item.attestation.status == "verified"]
    files = {signature_path(item) for item in verified}
    present = files_without_clutter(project, FOLDER)
    if withdrawn := [name for name in present if name.endswith(".json") and name not in files]:
        message = f"{listing(withdrawn)} signs a claim that is no longer declared as verified"
        return UNSIGNED.found(message, fix="restore the claim, or have its signer withdraw it")
    if not verified:
        return UNSIGNED.found("no expectation is attested, so none is signed", fix=_SIGN)
    statuses = [(x.id, attestation_status(project, x, args.allowed_signers)) for x in verified]
    if lacking := [name for name, status in statuses if not _is_signed(status)]:
        return UNSIGNED.found(f"not signed, or no longer as signed: {listing(lacking)}", fix=_SIGN)
    return passed(f"{plural(len(verified), 'attestation')} signed by an allowed signer")


def declaration_fault(project: Project, index: int) -> Outcome | None:
    """Why an expectation could not be run, even if it were attested."""
    declared = project.document.validation.expectations
    return _malformed(declared[index], declared[:index]) or _bad_arguments(project, declared[index])


def argument_problems(project: Project) -> Iterator[Problem]:
    """Claims that could not be run even if they were attested."""
    for index, item in enumerate(project.document.validation.expectations):
        if item.check and item.check not in ALLOWED:
            yield project.manifest.unknown((*KEY, index, "check"), item.check, "allowed", ALLOWED)
        elif item.check and item.args and (faults := _argument_faults(item)):
            yield project.manifest.problem((*KEY, index, "args"), f"are wrong: {listing(faults)}")


def _malformed(item: Expectation, earlier: list[Expectation]) -> Outcome | None:
    if item.id and item.id in [other.id for other in earlier]:
        return DUPLICATE.found(f"the id {item.id!r} is used twice", fix="give each its own id")
    if not item.id:
        return INVALID.found("it is not a mapping with an id", fix="give it id, check and args")
    if item.check not in ALLOWED:
        message = f"{item.check!r} cannot be used in an expectation"
        return UNSUPPORTED.found(message, fix=f"use one of {listing(ALLOWED)}")
    if item.args is None:
        return BAD_ARGS.found("`args` is not a mapping", fix="give the check's arguments")
    return None


def _bad_arguments(project: Project, item: Expectation) -> Outcome | None:
    if faults := _argument_faults(item):
        return BAD_ARGS.found(listing(faults, separator="; "), fix="correct the arguments")
    if not project.is_safe(path := (item.args or {})["path"], strict=True):
        return UNSAFE.found(f"{path!r} is not a safe path", fix="name a file inside the project")
    return None


def _argument_faults(item: Expectation) -> list[str]:
    given, bounds = item.args or {}, ALLOWED[str(item.check)]
    try:
        all_checks()[str(item.check)].args_model.model_validate(given)
    except ValidationError as error:
        reasons = {fault["loc"][0]: fault["msg"].lower() for fault in reversed(error.errors())}
        return [f"{name}: {reason}" for name, reason in reversed(reasons.items())]
    columns = (name for name in ("id_field", "field") if name in given)
    faults = [
        f"{name} is not an identifier" for name in columns if not IDENTIFIER.fullmatch(given[name])
    ]
    if bounds and all(given.get(name) is None for name in bounds):
        faults.append(f"one of {listing(bounds)} is needed")
    return faults
