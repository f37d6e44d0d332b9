"""How each part of an output was checked: its rows, its geometry and each column."""

from dataclasses import dataclass, replace
from enum import StrEnum

from oms_checks.core.records.fields import drop_empty
from oms_checks.core.records.reports import PartRecord
from oms_checks.steps.compare.cells import ColumnPair
from oms_checks.steps.compare.comparison import GEOMETRY, Comparison, Part
from oms_checks.steps.graph import Node
from oms_checks.steps.replay.table import Obstacle

ROWS = "rows"


class Basis(StrEnum):
    REPLAYED = "replayed"
    CARRIED = "carried"
    ATTESTED = "attested"
    EXPLAINED = "explained"
    UNCHECKED = "unchecked"


@dataclass(frozen=True)
class Cover:
    kind: str  # rows, geometry or column
    name: str
    basis: Basis
    how: str  # in words; for an unchecked part, why not
    node: Node | None = None  # the step that makes it, or that stands in the way
    agrees: bool = True
    uncertain: int = 0  # rows that could have gone either way
    beside: tuple[str, ...] = ()  # bounds, totals, invariants and relations that bear on it
    origins: tuple[str, ...] = ()  # the source columns that it is made from, as `parcels.use`

    @property
    def is_checked(self) -> bool:
        return self.basis not in (Basis.EXPLAINED, Basis.UNCHECKED)

    def to_json(self) -> PartRecord:
        part: PartRecord = {
            "part": self.kind,
            "name": self.name,
            "basis": self.basis.value,
            "how": self.how,
            "agrees": self.agrees,
            "step": self.node.name if self.node else "",
            "uncertain_rows": self.uncertain,
            "beside": list(self.beside),
            "from": list(self.origins),
        }
        if not self.is_checked:
            del part["agrees"]
        return drop_empty(part, "step", "uncertain_rows", "beside", "from")


def blocked_part(kind: str, name: str, obstacle: Obstacle) -> Cover:
    node = obstacle.node
    why = f"we cannot follow step {node.name}: {obstacle.reason}" if node else obstacle.reason
    return Cover(kind, name, Basis.UNCHECKED, why, node)


def covers_of(found: Comparison) -> list[Cover]:
    covers = {
        name: replace(_of_part(found, part), origins=_origins(part))
        for name, part in found.parts.items()
    }
    for name in found.unmatched:
        is_shape = name == GEOMETRY and name not in found.delivered.columns
        known = found.expected.columns.get(found.expected.find(name) or "")
        obstacle = known.trail.obstacle if known else found.expected.more_columns
        kind = GEOMETRY if is_shape else "column"
        undeclared = Cover(kind, name, Basis.UNCHECKED, "no step writes it")
        covers[name] = blocked_part(kind, name, obstacle) if obstacle else undeclared
    order = [GEOMETRY, *found.delivered.columns]
    return [_of_rows(found), *(covers[name] for name in dict.fromkeys(order) if name in covers)]


def _origins(part: Part) -> tuple[str, ...]:
    sources = {trail.source or "" for trail in (part.trail, *part.trail.ancestors)}
    return tuple(sorted(source for source in sources if "." in source))


def _of_rows(found: Comparison) -> Cover:
    expected, trail = found.expected, found.expected.trail
    saved = [x.obstacle for x in (trail, *trail.ancestors) if x.obstacle and x.obstacle.is_saved]
    if trail.obstacle and (trail.is_presumed or trail.is_given or saved):
        return blocked_part(ROWS, ROWS, trail.obstacle)
    if trail.unsure:
        return blocked_part(ROWS, ROWS, trail.unsure)
    doubt = expected.doubt
    uncertain = 0 if doubt is None else int(((doubt.group >= 0) & (doubt.fewest == 0)).sum())
    if uncertain > expected.size / 2:
        why = f"{uncertain:,} of {expected.size:,} lie on a threshold or a border"
        return Cover(ROWS, ROWS, Basis.UNCHECKED, why, trail.node, uncertain=uncertain)
    if trail.node is None:
        how = f"those of {trail.source}"
        return Cover(ROWS, ROWS, Basis.CARRIED, how, None, not found.row_faults)
    how = f"by step {trail.node.name}"
    return Cover(ROWS, ROWS, Basis.REPLAYED, how, trail.node, not found.row_faults, uncertain)


def _of_part(found: Comparison, part: Part) -> Cover:
    trail, kind = part.trail, "column" if isinstance(part.pair, ColumnPair) else GEOMETRY
    agrees = not len(part.differing)
    obstacle = trail.obstacle or found.expected.trail.obstacle
    is_whole = not len(found.surplus) and found.is_identified
    if obstacle and (trail.is_given or not (found.is_decisive(part) or (agrees and is_whole))):
        return blocked_part(kind, part.name, obstacle)
    if obstacle and found.expected.trail.is_presumed and agrees and not is_whole:
        return blocked_part(kind, part.name, obstacle)
    if trail.unsure:
        return blocked_part(kind, part.name, trail.unsure)
    if agrees and part.uncertain > found.delivered.size / 2:
        why = "most of its values depend on ties or borders, or are rounded too coarsely to compare"
        return Cover(kind, part.name, Basis.UNCHECKED, why, trail.node, uncertain=part.uncertain)
    if trail.node is None:
        return Cover(kind, part.name, Basis.CARRIED, f"from {trail.source}", None, agrees)
    how = f"by step {trail.node.name}" + (f", from {trail.source}" if trail.source else "")
    return Cover(kind, part.name, Basis.REPLAYED, how, trail.node, agrees, part.uncertain)
