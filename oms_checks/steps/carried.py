"""Compare, key by key, what an output carries over from its source."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import shapely

from oms_checks.core.findings import Outcome
from oms_checks.core.text import listing, plural, spelling
from oms_checks.datasets import arrays, crs, earth, keyed, values
from oms_checks.datasets.measures import Offenders, Summed, value_at
from oms_checks.datasets.model import Batch
from oms_checks.datasets.scanning import Measure
from oms_checks.datasets.totals import figure
from oms_checks.project.addresses import Address
from oms_checks.steps import findings
from oms_checks.steps.replay import repaired
from oms_checks.steps.trace import RESHAPING, Result


@dataclass(frozen=True)
class Changes(Summed):
    compared: int = 0
    invented: Offenders = Offenders()
    shapes: Offenders = Offenders()
    cells: Offenders = Offenders()
    columns: tuple[str, ...] = ()


def _comparable(origin: Address, address: Address, skipped: list[str]) -> dict[str, bool]:
    """The shared columns whose types can be compared, and for each whether it is as numbers."""
    found = {}
    for item in origin.layer.schema:
        name = address.layer.spelling(item.name)
        if name and not spelling(name, skipped) and item.name != origin.layer.row_id:
            kinds = [
                getattr(t, "value_type", t) if pa.types.is_dictionary(t) else t
                for t in (item.type, address.layer.schema.field(name).type)
            ]
            if all(map(arrays.is_numeric, kinds)):
                found[item.name] = True
            elif all(arrays.is_text(kind) or pa.types.is_integer(kind) for kind in kinds):
                found[item.name] = False
    return found


def _outline(shapes: Any) -> Any:
    """A shape's box, area and length: what a move, a swap or a repair would change."""
    return np.column_stack([shapely.bounds(shapes), shapely.area(shapes), shapely.length(shapes)])


async def carried_values(result: Result) -> Outcome:
    trace, address, key = result.trace, result.address, str(result.key)
    origin, scanner = trace.origin, trace.project.scanner
    assert origin is not None
    columns = _comparable(origin, address, [key, *trace.written])
    shaped = (
        origin.is_placed
        and address.is_placed
        and not any(link.verb in RESHAPING for link in trace.links)
    )
    move = earth.mover(origin.crs, address.crs) if shaped else None
    metres = crs.metres_per_unit(address.crs) if shaped else 1
    room = earth.slack_m(origin.crs, address.crs) / metres if shaped else 0

    def read(batch: Batch) -> dict[str, Any]:
        return {
            n: (arrays.floats if number else keyed.fingerprints)(batch.column(n))
            for n, number in columns.items()
        }

    def remember(batch: Batch) -> dict[str, Any]:
        chunk = {**read(batch), "(key)": keyed.fingerprints(batch.column(key))}
        if move:
            sound = batch.shapes().valid | shapely.is_missing(batch.geometry)
            chunk |= {
                "(outline)": _outline(
                    move(batch.geometry) if sound.all() else repaired(move(batch.geometry))
                ),
                "(sound)": sound,
            }
        return chunk

    collected = await scanner.measure(
        origin.layer, keyed.collect(remember, [key, *columns], geometry=shaped)
    )
    index = keyed.Index(collected["(key)"])
    source = {
        name: collected.pop(name)
        for name in [*columns, *(["(outline)", "(sound)"] if shaped else [])]
    }

    def compare(batch: Batch) -> Changes:
        at, times = index.find(keyed.fingerprints(batch.column(key)))

        def named(row: int) -> str:
            return f"{key} {value_at(batch, key, row)}"

        invented = Offenders.of(batch, times == 0, lambda row: f"{named(row)} is not in the source")
        if not (single := times == 1).any():
            return Changes(invented=invented)
        cells, changed = Offenders(), []
        for name, ours in read(batch).items():
            theirs = source[name][at]
            differs = single & (ours != theirs)
            if columns[name]:
                near = np.abs(ours - theirs) <= keyed.rounding(ours) + 1e-6 * np.abs(theirs) * (
                    theirs % 1 != 0
                )
                differs &= ~near & ~(np.isnan(ours) & np.isnan(theirs))
            for override in trace.overrides:
                if spelling(str(override.change.field), [name]):
                    differs &= ~values.matches(batch.column(key), override.target.feature_id)

            def reason(row: int, name: str = name, theirs: Any = theirs) -> str:
                was = figure(theirs[row]) if columns[name] else f"another value in row {at[row]}"
                return (
                    f"{named(row)}: {name} is {value_at(batch, name, row)}, "
                    f"but the source has {was}"
                )

            cells += Offenders.of(batch, differs, reason)
            changed += [name] * bool(differs.any())
        moved = (
            _moved(
                batch, source["(outline)"][at], source["(sound)"][at], single, room, metres, named
            )
            if shaped
            else Offenders()
        )
        return Changes(int(single.sum()), invented, moved, cells, tuple(changed))

    found = await scanner.measure(
        address.layer, Measure(compare, Changes(), (), (key, *columns), shaped)
    )
    for code, rows, text in (
        (findings.INVENTED, found.invented, f"with a {key} that source {origin.key} does not have"),
        (findings.SHAPES, found.shapes, f"with another shape than in source {origin.key}"),
        (
            findings.VALUES,
            found.cells,
            f"with another {listing(dict.fromkeys(found.columns))} than in source {origin.key}",
        ),
    ):
        if rows:
            message = f"{plural(rows.count, 'row')} {text}, and no step says why"
            return findings.disagrees(code, address, message, samples=rows.samples)
    if not found.compared:
        return findings.nothing(address, f"row whose {key} is in the source once")
    what = listing([key, *columns, *["geometry"] * shaped])
    return findings.agrees(f"{plural(found.compared, 'row')} have the source's {what}")


def _moved(
    batch: Batch, theirs: Any, sound: Any, single: Any, room: float, metres: float, named: Any
) -> Offenders:
    ours = _outline(batch.geometry)
    gaps = np.abs(ours - theirs)
    shift, vertices = gaps[:, :4].max(axis=1), shapely.get_num_coordinates(batch.geometry)
    resized = gaps[:, 4] > room * theirs[:, 5] + 1e-9 * theirs[:, 4]
    differs = (
        (shift > room)
        | resized
        | (sound & (gaps[:, 5] > 2 * room * vertices + 1e-4 * theirs[:, 5]))
    )
    differs |= np.isnan(ours[:, 0]) != np.isnan(theirs[:, 0])

    def reason(row: int) -> str:
        facts = [] if sound[row] else ["it is invalid in the source"]
        if resized[row]:
            facts.append(
                f"its area is {ours[row, 4] / theirs[row, 4]:.0%} of the source's"
                if theirs[row, 4]
                else "it has gained an area"
            )
        if shift[row] > room:
            facts.append(f"its box has moved by {figure(round(shift[row] * metres, 2))} m")
        return f"{named(row)}: {', and '.join(facts) or 'its outline differs'}"

    return Offenders.of(batch, single & differs, reason)
