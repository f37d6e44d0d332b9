"""Recompute the checks that a pipeline reports about itself, and the numbers it gives for them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from oms_checks.checks.registry import Args, Target, check
from oms_checks.checks.shared import EMPTY
from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Code, Json, Outcome, Place, passed
from oms_checks.core.text import listing, plural
from oms_checks.project import addresses, records
from oms_checks.project.addresses import Address
from oms_checks.project.folder import Project, remembered

if TYPE_CHECKING:
    from oms_checks.datasets.expressions.syntax import Expression
    from oms_checks.datasets.measures import Offenders

_GEOMETRY = "geom(?:etry|etries|s)?"
_IDS = {
    "valid": rf"(all_)?{_GEOMETRY}_(all_|are_|is_)?valid(ity)?|(all_|no_in)?valid_{_GEOMETRY}",
    "shaped": rf"no_(null|empty|missing)_{_GEOMETRY}|{_GEOMETRY}_(not|non)_(null|empty)",
    "crs": r"(output_)?crs_(is_)?(known|defined|declared|present|set)|has_crs",
    "rows": r"(row|feature)s?(_count)?_(gt_(?P<number>zero|\d+)|positive|nonzero)"
    r"|((result|output)s?_)?no[nt]_?empty(_(result|output)s?)?",
    "unique": r"(no_duplicates?|unique)_(?P<a>\w+)|(?P<b>\w+?)_(is_|are_)?unique(ness)?",
    "filled": r"no_(null|missing)s?_(?P<a>\w+)|(?P<b>\w+?)_no[nt]_null",
}
_ROW_KEYS = re.compile(r"(n_|total_)?(rows|features)(_checked)?|(row|feature)_count")
_FAULT_KEYS = re.compile(
    r"violations|failures|(n_)?(invalid|duplicates?|nulls?)(_geometry|_geometries)?(_count)?"
)


@dataclass(frozen=True)
class ReportedCheck:
    id: str
    key: tuple[str | int, ...]
    kind: str
    layers: list[Address]
    certain: bool
    columns: tuple[str, ...] = ()
    condition: "Expression | None" = None
    more_than: int = 0


@remembered
def reported_checks(project: Project) -> list[ReportedCheck]:
    """The declared checks that we understand, and for which some output has the columns."""
    validation, found = project.document.validation, []
    for index, name in enumerate(validation.required):
        found += list(_from_id(project, name, ("validation", "required", index)))[:1]
    for index, item in enumerate(validation.domain_checks):
        from oms_checks.datasets.expressions.syntax import condition

        if item.name and (node := condition(item.expression)):
            layers, certain = addresses.claim_layers(project, node.columns)
            key = ("validation", "domain_checks", index)
            found.append(
                ReportedCheck(item.name, key, "condition", layers, certain, node.columns, node)
            )
    return [claim for claim in found if claim.layers]


def _from_id(project: Project, name: str, key: tuple[str | int, ...]) -> Iterator[ReportedCheck]:
    for kind, pattern in _IDS.items():
        if found := re.fullmatch(pattern, re.sub(r"[\s-]", "_", name), re.IGNORECASE):
            parts = found.groupdict()
            column = parts.get("a") or parts.get("b")
            number = int(parts["number"]) if (parts.get("number") or "").isdigit() else 0
            for columns in [(column,), (column.removesuffix("s"),)] if column else [()]:
                layers, certain = addresses.claim_layers(project, columns)
                if kind in ("valid", "shaped", "crs"):
                    layers = [item for item in layers if item.is_vector]
                if layers:
                    yield ReportedCheck(name, key, kind, layers, certain, columns, more_than=number)
            return


class ClaimArgs(Args):
    id: str


def each_claim(project: Project) -> Iterator[Target]:
    for claim in reported_checks(project):
        one = claim.layers[0] if len(claim.layers) == 1 else None
        shown = {"id": claim.id, **({"path": one.path} if one else {})}
        yield Target({"id": claim.id}, claim.key, ("outputs", one.key) if one else (), shown=shown)


FALSE = Code.failure("claim_false", "The data does not meet the declared check.")
DOUBTED = Code.warning("claim_doubtful", "A layer that the claim may mean does not meet it.")
NULLS = Code.warning("null_values", "Nulls leave the expression unknown for some rows.")
WRONG_FIGURE = Code.failure("evidence_mismatch", "A reported row count is not the layer's.")
ODD_FIGURE = Code.warning("evidence_doubtful", "A reported figure is not one that we find.")
AMBIGUOUS = Code.untested("claim_ambiguous", "It holds for some outputs and not others.")


@dataclass(frozen=True)
class Recomputation:
    address: Address
    rows: int
    fault: str | None = None
    offenders: "Offenders | None" = None
    unknown: "Offenders | None" = None


@check(
    "validation.claim_recomputes",
    applies=each_claim,
    planned="each declared check that we can recompute",
    codes=[FALSE, DOUBTED, NULLS, WRONG_FIGURE, ODD_FIGURE, AMBIGUOUS, EMPTY],
)
async def claim_recomputes(project: Project, args: ClaimArgs) -> Outcome:
    """A check that the pipeline declares is true of the data, and so are its reported figures.

    Why: a pipeline cannot certify its own answer.

    Limits: this covers `required` and `domain_checks`. A claim fails only if it is false in every
    output that has its columns. One that names no column needs a single `primary_result` layer. A
    row for which nulls make the expression unknown gives a warning.
    """
    claim = next(item for item in reported_checks(project) if item.id == args.id)
    found = [await _test(project, claim, address) for address in claim.layers]
    entry, faulty = _reported(project, claim.id), [item for item in found if item.fault]
    first = (faulty or found)[0]
    where = [Place(first.address.path)]
    said = f"reported as {entry['status']}" if "status" in entry else "declared"
    if faulty and len(faulty) < len(found) and claim.columns:
        message = (
            f"{claim.id} is false of {listing(item.address for item in faulty)}, "
            "but true of other outputs"
        )
        return AMBIGUOUS.found(
            message, fix="give the columns names of their own, or mark the primary_result layer"
        )
    if faulty:
        offenders = first.offenders.samples if first.offenders else ()
        admitted = entry.get("status") == "warning"
        is_certain = claim.certain or await _is_false_everywhere(project, claim)
        return (FALSE if is_certain and not admitted else DOUBTED).found(
            f"{claim.id} is {said}, and in {first.address} {first.fault}",
            fix="correct the step that breaks it, and have the pipeline test the file that it "
            "writes",
            where=where,
            samples=[item | {"file": first.address.path} for item in offenders],
        )
    if nulls := next((item.unknown for item in found if item.unknown), None):
        message = (
            f"{claim.id} is neither true nor false in {plural(nulls.count, 'row')} that have nulls"
        )
        fix = "fill them, or say what they mean with `IS NULL OR` or `IS NOT NULL AND`"
        return NULLS.found(message, fix=fix, where=where, samples=nulls.samples)
    if mismatch := await _figures(project, claim, first, entry):
        return mismatch
    if not any(item.rows for item in found) and claim.kind != "crs":
        return EMPTY.found(
            f"{first.address} has no rows to test {claim.id} on", fix=None, where=where
        )
    return passed(f"{claim.id} is true of {listing(item.address for item in found)}")


async def _is_false_everywhere(project: Project, claim: ReportedCheck) -> bool:
    """Then it does not matter which of the outputs that have its columns it means."""
    layers = [
        x for x in addresses.output_layers(project) if claim.columns and x.has(*claim.columns)
    ]
    found = [await _test(project, claim, address) for address in layers]
    return bool(claim.condition) and len(found) > 1 and all(item.fault for item in found)


def _reported(project: Project, name: str) -> Json:
    """Nothing, if the report is one that we wrote for a script that writes none."""
    if project.document.runtime.implementation.recorded_by == "oms":
        return {}
    with suppress(OmsError):
        entries = records.read_report(project, records.report_path(project)).checks
        return next((entry for entry in entries if entry.get("id") == name), {})
    return {}


async def _test(project: Project, claim: ReportedCheck, address: Address) -> Recomputation:
    from oms_checks.datasets import keyed, measures
    from oms_checks.datasets.expressions.measure import truths
    from oms_checks.datasets.location import crs

    layer, scanner = address.layer, project.scanner
    counted, unknown = scanner.measure(layer, measures.ROWS), None
    if claim.kind == "crs":
        rows = await counted
        fault = None if crs.from_file(layer.geometry.crs) else "there is no CRS"
        return Recomputation(address, rows, fault)
    if claim.kind == "rows":
        rows = await counted
        fault = None if rows > claim.more_than else f"there are {plural(rows, 'row')}"
        return Recomputation(address, rows, fault)
    if claim.condition:
        result = await scanner.measure(layer, truths(claim.condition))
        bad, unknown = result.false, result.unknown
    elif claim.columns:
        keys = await scanner.measure(layer, keyed.keys(*claim.columns))
        bad = keys.repeats(layer.name) if claim.kind == "unique" else keys.blank
    else:
        census = await scanner.measure(layer, measures.CENSUS)
        empty = census.empty if "empty" in claim.id.lower() else measures.Offenders()
        bad = census.invalid if claim.kind == "valid" else census.null + empty
    rows = await counted
    fault = f"it is false for {bad.count:,} of {rows:,} rows" if bad else None
    return Recomputation(address, rows, fault, bad, unknown)


async def _figures(
    project: Project, claim: ReportedCheck, finding: Recomputation, entry: Json
) -> Outcome | None:
    """Compare the numbers that the report gives with the claim, which we have found to hold."""
    from oms_checks.datasets import keyed, measures, totals

    nested = [value for value in entry.values() if isinstance(value, dict)]
    numbers = {
        k: v for part in (*nested, entry) for k, v in part.items() if type(v) in (int, float)
    }
    column = claim.columns[0] if claim.condition and len(claim.columns) == 1 else None
    extreme = rf"({column}_|observed_)?(min|max)(imum)?(_{column}|_value|_observed)?"
    for name, value in numbers.items():
        ours: float | None = None
        is_rows = _ROW_KEYS.fullmatch(name) or (name == "count" and claim.kind == "rows")
        if is_rows and value != finding.rows:  # it may be about other layers, or about them all
            layers = addresses.output_layers(project)
            counts = [await project.scanner.measure(item.layer, measures.ROWS) for item in layers]
            of_vectors = sum(n for n, item in zip(counts, layers, strict=True) if item.is_vector)
            ours = None if value in (*counts, sum(counts), of_vectors) else finding.rows
        elif _FAULT_KEYS.fullmatch(name) and value and entry.get("status") == "passed":
            ours = 0
        elif column and (end := re.fullmatch(extreme, name)) and name not in ("min", "max"):
            found = await project.scanner.measure(finding.address.layer, totals.figures(column))
            actual = found.least if end[2] == "min" else found.most
            room = found.rounding + keyed.rounding_error([value])
            ours = actual if abs(actual - value) > room else None
        if ours is not None:
            return (WRONG_FIGURE if claim.certain and claim.kind == "rows" else ODD_FIGURE).found(
                f"{claim.id} reports {name} {totals.figure(value)}, and in "
                f"{finding.address} we find {totals.figure(ours)}",
                fix="compute the report's figures from the files that the pipeline writes",
                where=[Place(records.report_path(project))],
            )
    return None
