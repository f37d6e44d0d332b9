"""Say how much of each output was checked, so that an answer nobody examined is never `passed`."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from oms_checks.checks.differential.explanation import with_explanation
from oms_checks.checks.differential.replay import (
    WARNINGS,
    assess_output,
    codes_named,
    outcome_of_faults,
    speaker,
)
from oms_checks.checks.expectations import ExpectationArgs, SignerArgs, expectation_holds
from oms_checks.checks.registry import Target, check
from oms_checks.checks.shared import PathArgs
from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Code, Json, Outcome, passed
from oms_checks.core.records.reports import PartRecord
from oms_checks.core.status import Status
from oms_checks.core.text import listing, spelling
from oms_checks.manifest.splicing import inline
from oms_checks.project import addresses
from oms_checks.project.folder import Project
from oms_checks.project.outputs import OutputKind, output_at, outputs_of_kind
from oms_checks.steps.operations.layers import Custom
from oms_checks.steps.products import Product, product_at

if TYPE_CHECKING:
    from oms_checks.steps.assessment.coverage import Cover

NAME = "differential.output_covered"
UNCHECKED = Code.untested("output_unchecked", "A part of the output was not checked.")


class CoverageArgs(PathArgs, SignerArgs):
    layer: str | None = None
    require_signed: bool = False


def each_analytical_output(project: Project) -> Iterator[Target]:
    layers, kinds = addresses.output_data(project), set(OutputKind) - {OutputKind.DOCUMENT}
    for key, output in outputs_of_kind(project, *kinds).items():
        names: list[str | None] = [item.layer.name for item in layers if item.key == key]
        if not names and project.exists(output.path) and output.role != "download_format":
            names = [None]
        for name in names:
            shown = {"path": output.path, **({"layer": name} if name else {})}
            trust = {"allowed_signers": None, "require_signed": False}
            yield Target(shown | trust, ("outputs", key), shown=shown)


@check(
    NAME,
    applies=each_analytical_output,
    planned="each layer, table, raster or other dataset that is an output",
    codes=[UNCHECKED, *codes_named(*WARNINGS)],
)
async def output_covered(project: Project, args: CoverageArgs) -> Outcome:
    """The output's rows, its geometry and each of its columns were checked.

    A raster's parts are its grid and each of its bands.

    Why: a report in which nothing failed says little if nobody examined the answer.

    A part counts as checked if it was compared in every row with our replay of the steps
    (`replayed`) or with a source (`carried`), or if an attested expectation that holds names it
    (`attested`). This check also reports any disagreement that no other `differential` check
    covers.

    Limits: replay shows that the output is what the steps give, not that they are the right method.
    """
    key, where = output_at(project, args.path), args.where
    layers = [x.layer.name for x in addresses.output_data(project) if x.key == key]
    product = product_at(project, args.path, args.layer or next(iter(layers), ""))
    if not product:
        why, fix = "its `generated_by` names no step", "name the step that makes it"
        if not layers:
            why = "we do not read it as a layer, a table or a raster"
            fix = "deliver it as a layer, a CSV file or a GeoTIFF too"
        parts = [{"part": "rows", "name": "rows", "basis": "unchecked", "how": why}]
        message = f"nothing in {args.path} was checked: {why}"
        return UNCHECKED.found(message, fix=fix, where=where, output=key, parts=parts)
    found = await assess_output(project, product)
    covers = await with_explanation(project, product, found.covers)
    covers = [await _with_other_evidence(project, product, item, args) for item in covers]
    data: Json = {"output": key, "rows": found.size, "parts": [item.to_json() for item in covers]}
    data |= {"readings": [text for _, text in found.readings]} if found.readings else {}
    data |= {"notes": found.notes} if found.notes else {}
    if faults := [fault for fault in found.faults if not speaker(product, fault)]:
        outcome = outcome_of_faults(product, faults)
        return replace(outcome, data={**outcome.data, **data, "rows": outcome.data.get("rows", 0)})
    if not (unchecked := [item for item in covers if not item.is_checked]):
        return passed(f"every part of {product.address} was checked: {_summary(covers)}", **data)
    left = {(item.kind, item.name) for item in unchecked}
    reasons = [item for item in found.covers if (item.kind, item.name) in left]
    first = min(reasons, key=lambda x: x.node.index if x.node else len(product.graph.nodes))
    where += [project.manifest.place(*first.node.key)] if first.node else []
    message = f"in {product.address}, {parts_in_words([x.to_json() for x in unchecked])} "
    is_one = len(unchecked) == 1 and unchecked[0].kind != "rows"
    message += f"{'was' if is_one else 'were'} not checked: {first.how}"
    if not is_one and not first.node and first.how.startswith("no step"):
        message = message.removesuffix(" it") + " them"
    return UNCHECKED.found(message, fix=_advice(product, first, unchecked), where=where, **data)


def parts_in_words(parts: list[PartRecord]) -> str:
    """Such as "the rows, the geometry and the columns a, b"."""
    words = [f"the {item['part']}" for item in parts if item["part"] not in ("column", "band")]
    for kind in ("column", "band"):
        if names := [item["name"] for item in parts if item["part"] == kind]:
            words.append(f"the {kind}{'s' if len(names) > 1 else ''} {listing(names)}")
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _summary(covers: list["Cover"]) -> str:
    bases = dict.fromkeys(item.basis for item in covers)
    return "; ".join(
        f"{basis} {listing(x.name for x in covers if x.basis is basis)}" for basis in bases
    )


async def _with_other_evidence(
    project: Project, product: Product, cover: "Cover", args: CoverageArgs
) -> "Cover":
    from oms_checks.steps.assessment.coverage import Basis

    if cover.is_checked:
        return cover
    for index, item in enumerate(project.document.validation.expectations):
        stated = item.args or {}
        is_named = stated.get("field") and spelling(str(stated["field"]), [cover.name])
        is_named = item.check == "geodata.row_count" if cover.kind == "rows" else is_named
        is_here = output_at(project, stated.get("path")) == product.address.key
        if is_named and is_here and product.address.alone:
            trust = {"allowed_signers": args.allowed_signers, "require_signed": args.require_signed}
            try:
                outcome = await expectation_holds(project, ExpectationArgs(index=index, **trust))
            except OmsError:  # the expectation's own check reports it
                continue
            if outcome.status is Status.PASSED:
                figure = outcome.message.removeprefix(f"{stated['path']} has ")
                how = f"expectation {item.id}: {figure}"
                return replace(cover, basis=Basis.ATTESTED, how=how, node=None)
    return replace(cover, beside=tuple(_bearing_on(project, product.address.key, cover)))


def _bearing_on(project: Project, key: str, cover: "Cover") -> Iterator[str]:
    """What the manifest declares about a part without establishing its values."""
    invariants, validation = project.document.outputs[key].invariants, project.document.validation
    word = re.compile(rf"(?<!\w){re.escape(cover.name)}(?!\w)")
    if cover.kind == "rows":
        if invariants.keeps_rows_of:
            yield f"invariant keeps_rows_of {invariants.keeps_rows_of}"
        yield from (f"relation {item.id}" for item in validation.metamorphic if key in item.outputs)
    elif cover.kind == "column":
        if cover.name in invariants.unique_key:
            yield "invariant unique_key"
        for total in invariants.conserves:
            if total.field == cover.name:
                yield f"invariant conserves {total.field}"
        for claim in validation.domain_checks:
            if word.search(str(claim.expression)):
                yield f"domain check {claim.name}"
        for item in validation.metamorphic:
            if key in item.outputs and word.search(str(item.measures)):
                yield f"relation {item.id}"


def _advice(product: Product, first: "Cover", unchecked: list["Cover"]) -> str:
    """The manifest lines that would let us check it."""
    columns, node = [item.name for item in unchecked if item.kind == "column"], first.node
    last = product.origin.name or "…"
    if first.basis == "explained":
        return (
            "read each drafted step, and remove `drafted: true` from those that are what you meant"
        )
    if node is None and first.how.startswith("no step"):
        operation = {"operation": "calculate", "input": last, "expression": f"{first.name} = …"}
        operation = operation if columns else {"operation": "join", "input": last, "target": "…"}
        step = inline({"id": f"add_{first.name}", **operation, "output": f"with_{first.name}"})
        return f"declare the step that makes it, and name that in `generated_by`: {step}"
    if node is None:
        return "pin the source as one layer of a file that we read, and give its `layer_name`"
    if not product.is_main and not node.obstacle:
        return "give this output a step of its own, and name that in `generated_by`"
    if node.find(Custom):
        return (
            "state its work in known operations (`oms explain steps`; `oms steps draft` proposes "
            "them), or attest its result"
        )
    if not node.obstacle:
        return "mend the step, or say in it how ties and borders are settled"
    own: Json = {"id": node.name, "operation": "custom", "inputs": node.step.reads}
    own |= {"writes": columns, "keeps_rows": True} if columns else {"keeps_rows": True}
    custom = inline(own | ({"output": node.step.writes} if node.step.writes else {}))
    known = f"`oms explain {node.reading.kinds[0].name if node.reading.kinds else 'steps'}`"
    return (
        f"state step {node.name} in known operations and settings ({known}). If it cannot be, "
        f"say what it leaves alone, so that the rest is checked: {custom}"
    )
