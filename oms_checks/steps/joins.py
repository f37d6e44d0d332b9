"""Check what a join brought into an output."""

from dataclasses import dataclass

import numpy as np
import shapely

from oms_checks.core.findings import Outcome
from oms_checks.core.text import listing, plural
from oms_checks.datasets import crs, earth, keyed
from oms_checks.datasets.measures import Offenders, Summed, value_at
from oms_checks.datasets.model import Batch
from oms_checks.datasets.scanning import Measure
from oms_checks.steps import findings
from oms_checks.steps.replay import contested, hits, load_target, repaired
from oms_checks.steps.trace import Link, Result, working_crs
from oms_checks.steps.vocabulary import Verb

_MOSTLY = 0.5


@dataclass(frozen=True)
class Matches(Summed):
    rows: int = 0
    unmatched: Offenders = Offenders()
    wrong: Offenders = Offenders()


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

    def take(batch: Batch) -> Matches:
        prints = {column: keyed.fingerprints(batch.column(column)) for column in columns}
        blank = np.all([item == keyed.BLANK for item in prints.values()], axis=0)
        wrong = Offenders()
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
        return Matches(len(batch), Offenders.of(batch, blank, f"{name} is null"), wrong)

    found = await project.scanner.measure(
        address.layer, Measure(take, Matches(), (), tuple(columns), bool(target))
    )
    joined = f"{listing(columns)}, joined from {link.reading.step.reads[1]},"
    if not found.rows:
        return findings.nothing(address, "rows")
    share = found.unmatched.count / found.rows
    message = f"{joined} is null in {share:.0%} of {plural(found.rows, 'row')}"
    if share > _MOSTLY:
        fix = "check that both sides have the same key format, or the same CRS"
        return findings.disagrees(
            findings.UNMATCHED, address, message, fix, share=share, samples=found.unmatched.samples
        )
    if found.wrong:
        text = f"{joined} does not fit the geometry in {plural(found.wrong.count, 'row')}"
        return findings.disagrees(findings.MISJOINED, address, text, samples=found.wrong.samples)
    return findings.agrees(
        message + ("; each match touches its feature" if target else ""), share=share
    )
