"""Compare an output's rows with those that its source and steps call for."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oms_checks.core.findings import Json, Outcome
from oms_checks.core.sampling import sample_size
from oms_checks.core.text import plural
from oms_checks.datasets import keyed
from oms_checks.datasets.expressions.evaluation import as_number
from oms_checks.datasets.measures import ROWS, Offenders, Summed
from oms_checks.datasets.model import Batch
from oms_checks.datasets.totals import figure, figures
from oms_checks.project.addresses import Address
from oms_checks.steps import findings
from oms_checks.steps.ledger import carried_sums
from oms_checks.steps.replay import Rows, replayed
from oms_checks.steps.trace import Result, Trace
from oms_checks.steps.vocabulary import Verb


@dataclass(frozen=True)
class Span(Summed):
    """The least and the most that a total can honestly be."""

    low: float = 0
    high: float = 0
    contested: Offenders = Offenders()

    def __str__(self) -> str:
        return (
            figure(self.low)
            if self.low == self.high
            else f"{figure(self.low)} to {figure(self.high)}"
        )

    def holds(self, value: float, room: float = 0) -> bool:
        room += 1e-9 * abs(value)
        return self.low - room <= value <= self.high + room


def span_of(rows: Rows, amounts: Any) -> Span:
    amounts = np.nan_to_num(np.broadcast_to(amounts, len(rows.batch)))
    sure, open_ = amounts[rows.must].sum(), amounts[rows.may & ~rows.must]
    return Span(
        float(sure + open_.clip(max=0).sum()), float(sure + open_.clip(min=0).sum()), rows.contested
    )


async def expected_total(trace: Trace, name: str | None) -> Span:
    """The sum of a column over the rows that the trace lets through; for None, their number."""
    return await replayed(
        trace,
        lambda rows: span_of(rows, as_number(rows.column(name)) if name else 1),
        Span(),
        (name,) if name else (),
    )


def allows_repeats(trace: Trace) -> bool:
    stated = (
        link.reading.setting("cardinality", "relationship", "validate", "overlap")
        for link in trace.links
    )
    return any(
        str(value).lower().replace("-", "_").endswith(("to_many", ":m", "intended"))
        for value in stated
    )


async def rows_and_totals(result: Result) -> Outcome:
    return await (_by_key(result, result.key) if result.key else _by_count(result))


async def _by_count(result: Result) -> Outcome:
    trace, address, scanner = result.trace, result.address, result.trace.project.scanner
    assert trace.origin is not None
    counted = scanner.measure(address.layer, ROWS)
    names = [name for name in carried_sums(trace.origin, address) if name not in trace.written]
    sums = {name: scanner.measure(address.layer, figures(name)) for name in names}
    expected, rows = await expected_total(trace, None), await counted
    message = f"{plural(rows, 'row')}, where source {trace.source} and the steps give {expected}"
    if allows_repeats(trace) and rows >= expected.low:
        return findings.agrees(message + " before they repeat")
    if not expected.holds(rows):
        code = findings.MISSING if rows < expected.low else findings.SURPLUS
        return findings.disagrees(code, address, message, samples=expected.contested.samples)
    for name, pending in sums.items():
        total, ours = await pending, await expected_total(trace, name)
        if not ours.holds(total.total, total.rounding * total.filled * bool(ours.low % 1)):
            text = (
                f"{name} adds up to {figure(total.total)}, but to {ours} in source {trace.source}"
            )
            return findings.disagrees(findings.TOTAL, address, text)
    return findings.agrees(message)


async def _by_key(result: Result, key: str) -> Outcome:
    trace, address, scanner = result.trace, result.address, result.trace.project.scanner
    origin = trace.origin
    assert origin is not None
    delivered = keyed.Index((await scanner.measure(address.layer, keyed.keys(key))).prints)
    limits = [link for link in trace.links if link.verb is Verb.NEAR or link.reading.how == "inner"]
    judged = all(
        link.verb is Verb.NEAR and result.same_shapes(link) and not result.measures_to_itself(link)
        for link in limits
    )
    notes: dict[int, Json] = {}

    def take(rows: Rows) -> keyed.Collected:
        notes.update({sample["row"]: sample for sample in rows.contested.samples})
        return keyed.Collected(
            (
                {
                    "key": keyed.fingerprints(rows.batch.column(key)),
                    "must": rows.must,
                    "may": rows.may,
                },
            )
        )

    def settled(batch: Batch) -> Any:
        return delivered.find(keyed.fingerprints(batch.column(key)))[1] == 1

    source = await replayed(
        trace, take, keyed.Collected(), (key,), settled=settled if judged else None
    )
    keys, must, may = source.pop("key"), source["must"].astype(bool), source["may"].astype(bool)
    ours = keyed.Index(keys)
    times, in_source = delivered.find(keys)[1], ours.find(keys)
    first = (in_source[0] == np.arange(len(keys))) & (in_source[1] > 0)
    doubtful, allowed = (keyed.Index(keys[mask]).find(keys)[1] for mask in (~must, may))
    for code, mask, text in (
        (
            findings.MISSING,
            (times == 0) & (doubtful == 0),
            "meet every declared condition, but are missing",
        ),
        (
            findings.MULTIPLIED,
            (times > in_source[1]) & (not allows_repeats(trace)),
            "are in the output more often than in the source",
        ),
        (
            findings.SURPLUS,
            (times > 0) & (allowed == 0),
            "are in the output, although a declared step excludes them",
        ),
    ):
        if len(rows := np.flatnonzero(mask & first)):
            message = f"{len(rows):,} of the features of source {origin.key} {text}"
            samples = await _samples(result, origin, key, rows[: sample_size()].tolist(), notes)
            fix = "give the join a rule that keeps one match, or declare `cardinality: one_to_many`"
            return findings.disagrees(
                code,
                address,
                message,
                fix if code is findings.MULTIPLIED else findings.EITHER,
                count=len(rows),
                samples=samples,
            )
    return findings.agrees(
        f"of {plural(len(keys), 'row')} in source {origin.key}, "
        "none is missing, repeated or wrongly kept"
    )


async def _samples(
    result: Result, origin: Address, key: str, rows: list[int], notes: dict[int, Json]
) -> list[Json]:
    shown = (await result.trace.project.scanner.measure(origin.layer, keyed.shown_at(rows, key)))[
        "text"
    ]
    return [
        {
            **notes.get(row, {}),
            "file": origin.path,
            "layer": origin.layer.name,
            "row": row,
            "reason": f"{key} {text}" + (f": {notes[row]['reason']}" if row in notes else ""),
        }
        for row, text in zip(rows, shown, strict=True)
    ]
