"""Run a declared expectation, but only when someone independent has attested it."""

from collections.abc import Awaitable, Iterator
from dataclasses import replace
from typing import cast

from pydantic import ValidationError

from oms_checks.attestation.standing import CLASSES, standing
from oms_checks.checks.registry import Args, Target, all_checks, check
from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Code, Json, Outcome, Problem
from oms_checks.core.status import Dimension, EvidenceKind, Status
from oms_checks.core.text import IDENTIFIER, listing
from oms_checks.manifest.evidence import Expectation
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
}

DUPLICATE = Code("expectation_id_duplicate", Status.FAILED, "An earlier expectation has this id.")
INVALID = Code("expectation_invalid", Status.FAILED, "It is not a mapping with an id.")
UNSUPPORTED = Code("expectation_check_unsupported", Status.FAILED, "That check is not allowed.")
BAD_ARGS = Code("expectation_args_invalid", Status.FAILED, "The arguments do not fit the check.")
UNSAFE = Code("expectation_path_unsafe", Status.FAILED, "The path leaves the project.")


class Delegated(Exception):
    """An error met by the check that an expectation runs, with what is known of the expectation."""

    def __init__(self, error: OmsError, check_name: str, evidence: Json) -> None:
        super().__init__(error)
        self.error, self.check_name, self.evidence = error, check_name, evidence


class ExpectationArgs(Args):
    index: int


def each_expectation(project: Project) -> Iterator[Target]:
    for index, item in enumerate(project.document.validation.expectations):
        output = output_at(project, (item.args or {}).get("path"))
        yield Target(
            {"index": index},
            (*KEY, index),
            about=("outputs", output) if output else (),
            name=f"expectation.{item.id or index}",
            shown={"check": item.check, **(item.args or {})} if item.check else {},
        )


@check(
    "expectation.holds",
    Dimension.GIS_CORRECTNESS,
    applies=each_expectation,
    codes=[DUPLICATE, INVALID, UNSUPPORTED, BAD_ARGS, UNSAFE, *CLASSES],
    kind=EvidenceKind.ATTESTED,
)
async def expectation_holds(project: Project, args: ExpectationArgs) -> Outcome:
    """An answer that a reviewer attested holds for the output. Reported as `expectation.<id>`.

    Why: this is the only evidence that bears on the answer from outside the pipeline.

    Limits: an unverified or stale claim is not run. The reviewer's identity is taken on trust.
    """
    declared = project.document.validation.expectations
    item = declared[args.index]
    if fault := _malformed(item, declared[: args.index]):
        return replace(fault, evidence={"class": "invalid"})
    objection, evidence = standing(project, item)
    if objection:
        return objection
    if fault := _bad_arguments(project, item):
        return replace(fault, evidence=evidence | {"class": "invalid"})
    used = all_checks()[str(item.check)]
    try:
        outcome = await cast(
            Awaitable[Outcome], used.function(project, used.args_model.model_validate(item.args))
        )
    except OmsError as error:
        raise Delegated(error, used.name, evidence) from error
    return replace(outcome, evidence=evidence)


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
