"""Check what a join brought into an output."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely

from oms_checks.core.findings import Outcome
from oms_checks.core.text import listing, plural
from oms_checks.datasets import arrays, crs, earth, keyed
from oms_checks.datasets.measures import Offenders, Summed, value_at
from oms_checks.datasets.model import Batch
from oms_checks.datasets.scanning import Measure
from oms_checks.steps import findings
from oms_checks.steps.replay import Rows, contested, hits, load_target, repaired, replayed
from oms_checks.steps.trace import Link, Result, Trace, join_columns, working_crs
from oms_checks.steps.vocabulary import Verb

_MOSTLY = 0.5


@dataclass(frozen=True)
class Matches(Summed):
    rows: int = 0
    unmatched: Offenders = Offenders()
    wrong: Offenders = Offenders()


async def _by_key(
    other: Trace, left: str, right: str, columns: list[str]
) -> Callable[[Batch], tuple[Any, Offenders]]:
    """A test of which rows have no match, and which have other values than their one match."""

    def read(batch: Batch, name: str) -> Any:
        column = batch.column(name)
        return (
            arrays.floats(column) if arrays.is_numeric(column.type) else keyed.fingerprints(column)
        )

    def take(rows: Rows) -> keyed.Collected:
        chunk = {name: read(rows.batch, name)[rows.must] for name in columns}
        return keyed.Collected(
            ({**chunk, "(key)": keyed.fingerprints(rows.batch.column(right))[rows.must]},)
        )

    table = await replayed(other, take, keyed.Collected(), (right, *columns))
    index, joined = keyed.Index(table["(key)"]), {name: table[name] for name in columns}

    def test(batch: Batch) -> tuple[Any, Offenders]:
        at, times = index.find(keyed.fingerprints(batch.column(left)))
        blank = np.all(
            [keyed.fingerprints(batch.column(n)) == keyed.BLANK for n in columns], axis=0
        )
        wrong = Offenders()
        for name in columns if (times == 1).any() else ():
            ours, theirs = read(batch, name), joined[name][at]
            if ours.dtype == theirs.dtype == float:  # a null may have been filled
                differs = ~np.isclose(ours, theirs, 1e-6, keyed.rounding(ours)) & ~np.isnan(theirs)
            else:
                differs = (ours != theirs) & (theirs != keyed.BLANK) & (ours.dtype == theirs.dtype)
            wrong += Offenders.of(
                batch, differs & (times == 1), f"{name} is not that of its {left}"
            )
        # Rows with no match may hold a default; but then the keys may have been tidied to match.
        filled = np.all([len(np.unique(read(batch, name)[times == 0])) <= 1 for name in columns])
        return blank | ((times == 0) & filled), wrong

    return test


async def joined_values(result: Result, link: Link, columns: list[str]) -> Outcome:
    address, project, other = result.address, result.trace.project, link.others[0]
    system, name = (
        working_crs(project, link.reading),
        other.key if other.key in columns else columns[0],
    )
    assert name is not None
    spatial = link.verb is Verb.SPATIAL_JOIN and other.can_be_target and result.same_shapes(link)
    target = await load_target(other, system, (name,)) if spatial and system else None
    move = earth.mover(address.crs, system) if target and system else None
    room = (
        (earth.slack_m(address.crs, system) + target.slack_m) / crs.metres_per_unit(system)
        if target and system
        else 0
    )

    on = join_columns(result.trace.before(link), link) if link.verb is Verb.JOIN else None
    on = on if on and result.still(link, on[0]) and not other.overrides else None
    by_key = await _by_key(other, *on, columns) if on else None

    def take(batch: Batch) -> Matches:
        prints = {column: keyed.fingerprints(batch.column(column)) for column in columns}
        blank = np.all([item == keyed.BLANK for item in prints.values()], axis=0)
        wrong = Offenders()
        if by_key:
            blank, wrong = by_key(batch)
        if target and move:
            shapes = (
                move(batch.geometry)
                if batch.shapes().valid.all()
                else repaired(move(batch.geometry))
            )
            fits, zones = blank | (prints[name] == keyed.BLANK), target.possible.geometries
            row, zone = target.possible.query(shapes)
            named = target.columns[name][zone] == prints[name][row]
            fits[row[named][shapely.intersects(zones[zone[named]], shapes[row[named]])]] = True
            row, zone = target.possible.query(
                np.where(fits, np.array(None), shapes), "dwithin", distance=room
            )
            fits[row[target.columns[name][zone] == prints[name][row]]] = True
            wrong = Offenders.of(
                batch,
                ~fits,
                lambda row: f"{name} is {value_at(batch, name, row)}, which it does not touch",
            )
            alone = np.where(blank, shapes, np.array(None))
            touching = hits(target.sure, alone, "intersects")
            on_border = (touching > 1) & (shapely.get_dimensions(alone) == 0)
            wrong += contested(batch, alone, on_border, touching)
            if target.sure is target.possible and link.reading.predicate in (
                "intersects",
                "within",
            ):
                row, zone = target.sure.query(alone, "within")
                inside = np.isin(
                    np.arange(len(batch)), row[target.columns[name][zone] != keyed.BLANK]
                )
                wrong += Offenders.of(
                    batch, inside, f"{name} is null, although it is inside a zone"
                )
        return Matches(len(batch), Offenders.of(batch, blank, f"{name} is null"), wrong)

    found = await project.scanner.measure(
        address.layer, Measure(take, Matches(), (), (*columns, *(on or ())[:1]), bool(target))
    )
    joined = f"{listing(columns)}, joined from {link.reading.step.reads[1]},"
    if not found.rows:
        return findings.nothing(address, "rows")
    share = found.unmatched.count / found.rows
    message = f"{joined} found no match in {share:.0%} of {plural(found.rows, 'row')}"
    if share > _MOSTLY:
        fix = "check that both sides have the same key format, or the same CRS"
        return findings.disagrees(
            findings.UNMATCHED, address, message, fix, share=share, samples=found.unmatched.samples
        )
    if found.wrong:
        text = f"{joined} is not what the join gives in {plural(found.wrong.count, 'row')}"
        return findings.disagrees(findings.MISJOINED, address, text, samples=found.wrong.samples)
    return findings.agrees(
        message + ("; each match touches its feature" if target else ""), share=share
    )
