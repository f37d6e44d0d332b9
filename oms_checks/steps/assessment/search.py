"""Find the reading of the steps that fits an output best, and a mistake that reproduces it."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from oms_checks.core.limits import BATCH_ROWS, SEARCH_SECONDS
from oms_checks.datasets import arrays
from oms_checks.steps.compare.cells import ColumnPair
from oms_checks.steps.compare.comparison import Comparison, compare
from oms_checks.steps.graph import Node
from oms_checks.steps.replay.engine import Replay
from oms_checks.steps.replay.run import Leeway, StepVariant, VariantKind

_ROWS = 12_000_000  # that all the attempts at one output may compare together
_FEWEST, _MOST = 8, 300  # attempts
_RETRIED_ROWS = 100_000  # a larger output that agrees with leeway is not tried again without it
_SCATTER = 5e-4  # by which the scale of a fit projection varies over a region


@dataclass(frozen=True)
class Attempt:
    replay: Replay
    comparison: Comparison

    @property
    def is_equal(self) -> bool:
        return self.comparison.is_equal


Trial = tuple[tuple[StepVariant, ...], Attempt]


class Search:
    def __init__(self, replay: Replay, keeps_order: bool) -> None:
        self._keeps_order = keeps_order
        self.first = self.best = self._attempt(replay)
        self._size = max(result.table.size for result in replay.results.values())
        self._left = int(np.clip(_ROWS // max(self._size, 1), _FEWEST, _MOST))
        self._deadline = time.monotonic() + SEARCH_SECONDS
        self.is_cut_short = False  # some usual reading was not tried
        self.is_close = False  # the output would agree if it were measured in another fit CRS
        self.cause: Attempt | None = None
        self.causes: tuple[StepVariant, ...] = ()

    def _attempt(self, replay: Replay) -> Attempt:
        if replay.table.size > BATCH_ROWS:
            arrays.release_unused()
        found = compare(replay.table, replay.delivered, keeps_order=self._keeps_order)
        return Attempt(replay, found)

    def trying(self, *variants: StepVariant, leeway: Leeway | None = None) -> Attempt | None:
        """None when the budget is spent, or where the variant cannot be replayed."""
        if not self._has_budget:
            return None
        self._left -= 1
        replay = self.best.replay.trying(*variants, leeway=leeway)
        if len(replay.errors) > len(self.best.replay.errors):
            return None
        return self._attempt(replay)

    def run(self) -> None:
        """Exact readings come first, so that what is left to chance is as little as can be."""
        if self.best.is_equal or not any(self.best.replay.variants):
            return
        self._find_cause(lambda item: bool(item.changes.get("is_subtle")))
        if self.cause:  # a leeway, or another reading, would hide it
            return
        self._improve(lambda x: x.about_ties or x.verdict is VariantKind.UNDECLARED)
        if not self.best.is_equal:
            tolerant = self.trying(leeway=Leeway.TIES)
            self.is_cut_short |= tolerant is None and not self._has_budget
            self.best = plain = tolerant or self.best
            self._improve(lambda x: x.verdict is not VariantKind.MISTAKE)
            if self.best.is_equal and self.best is not plain and self._size <= _RETRIED_ROWS:
                exact = self.trying(leeway=Leeway.NONE)
                self.best = exact if exact and exact.is_equal else self.best
        if self.best.is_equal:
            return
        if self._is_widespread() and (loose := self.trying(leeway=Leeway.PROJECTION)):
            before, after = (item.comparison.parts for item in (self.best, loose))
            is_tight = all(
                x.uncertain <= before[n].uncertain for n, x in after.items() if n in before
            )
            is_tight = is_tight and _covers(loose.comparison, self.best.comparison)
            is_free = not self._is_crs_declared() and _has_one_scale(self.best.comparison)
            if loose.is_equal and is_tight and is_free:
                self.best = loose
                return
            self.is_close = loose.is_equal and is_tight
        closer = self._find_cause(_is_mistake)
        if not self.cause:
            self._find_cause_and_reading(plain, closer)
        self.is_close &= not self.cause

    @property
    def _has_budget(self) -> bool:
        return self._left > 0 and time.monotonic() <= self._deadline

    def _improve(self, wanted: Callable[[StepVariant], bool]) -> None:
        for _ in range(3):
            start = self.best
            for variants in self._candidates(wanted):
                if self.best.is_equal:
                    return
                self.is_cut_short |= not self._has_budget
                attempt = self.trying(*variants)
                if attempt and _is_better(attempt.comparison, self.best.comparison, variants[0]):
                    self.best = attempt
            if self.best is start:
                return

    def _candidates(
        self, wanted: Callable[[StepVariant], bool]
    ) -> Iterator[tuple[StepVariant, ...]]:
        """A habit is likely to show in every step that offers it, and a mistake in one."""
        if self.best.is_equal:
            return
        replay, nodes = self.best.replay, self._suspects()
        chosen = {(x.node, x.place, x.sentence) for x in replay.chosen}
        alike: dict[str, dict[object, StepVariant]] = defaultdict(dict)
        for item in (*replay.variants, *self._roundings()):
            identity = (item.node, item.place, item.sentence)
            if wanted(item) and item.node in nodes and identity not in chosen:
                alike[item.sentence][identity] = item
        for group in alike.values():
            alone = [(item,) for item in group.values()]
            together = [tuple(group.values())] if len(group) > 1 else []
            yield from [*alone, *together] if _is_mistake(alone[0][0]) else [*together, *alone]
        if replay.leeway is not Leeway.NONE and not self.best.is_equal:
            yield from ((item,) for item in replay.source_variants if wanted(item))

    def _suspects(self) -> set[Node]:
        """The steps that something which differs depends on."""
        found = self.best.comparison
        if found.row_faults:
            return set(self.best.replay.product.nodes)
        nodes = {
            x for part in found.parts.values() if len(part.differing) for x in part.trail.nodes
        }
        is_unexplained = any(len(x.differing) and not x.trail.node for x in found.parts.values())
        return nodes | (found.expected.trail.nodes if is_unexplained or nodes else set())

    def _roundings(self) -> Iterator[StepVariant]:
        """A column that is delivered rounded may have been so before later steps read it."""
        found = self.best.comparison
        trails = [found.expected.trail, *(part.trail for part in found.parts.values())]
        for part in found.parts.values():
            pair, node = part.pair, part.trail.node
            is_read = any(part.trail in trail.ancestors for trail in trails)
            if node and is_read and isinstance(pair, ColumnPair) and pair.is_numeric:
                places = -round(np.log10(2 * pair.rounding)) if pair.rounding else 9
                if places < 9 and not pair.is_exact:
                    changes = {f"round {pair.expected_name}": (pair.expected_name, places)}
                    sentence = "later steps read the values as they are rounded in the output"
                    yield StepVariant(
                        node, len(node.operations) - 1, VariantKind.USUAL, sentence, changes
                    )

    def _is_widespread(self) -> bool:
        """Another projection changes most measures a little. One odd value is not excused."""
        found = self.best.comparison
        least = min(found.delivered.size, max(2, found.delivered.size // 10))
        return any(
            len(part.differing) >= least and part.trail.node for part in found.parts.values()
        )

    def _is_crs_declared(self) -> bool:
        return any(item.crs for node in self.best.replay.product.nodes for item in node.operations)

    def _trials(self, wanted: Callable[[StepVariant], bool]) -> Iterator[Trial]:
        for variants in self._candidates(wanted):
            if not self._has_budget:
                return
            attempt = self.trying(*variants)
            if attempt and _covers(attempt.comparison, self.best.comparison):
                yield variants, attempt

    def _find_cause(self, wanted: Callable[[StepVariant], bool]) -> list[Trial]:
        """If no variant reproduces the output, return those that come closest."""
        before, closer = self.best.comparison, list[Trial]()
        for variants, attempt in self._trials(wanted):
            after = attempt.comparison
            newly_optional = after.expected.optional.sum() - before.expected.optional.sum()
            if newly_optional > after.expected.size / 2:
                continue  # it would fit almost any output
            explains_rows = not before.score.faults and before.row_faults and not after.row_faults
            # After an unknown step, any variant that gives no rows would fit an empty output.
            explains_rows = explains_rows and after.delivered.size and after.is_identified
            if (before.score.faults and not after.score.faults) or explains_rows:
                self.cause, self.causes = attempt, variants
                break
            closer = self._closest([*closer, (variants, attempt)])
        return closer

    def _closest(self, trials: Iterable[Trial]) -> list[Trial]:
        closer = (x for x in trials if x[1].comparison.score < self.best.comparison.score)
        return sorted(closer, key=lambda x: x[1].comparison.score.error)[:2]

    def _find_cause_and_reading(self, plain: Attempt, closer: list[Trial]) -> None:
        """A large mistake hides which usual reading the pipeline has, so try that first."""
        best, is_cut_short, self.best = self.best, self.is_cut_short, plain
        if plain is not best:  # the mistakes were tried on another reading
            closer = self._closest(self._trials(_is_mistake))
        for variants, attempt in closer:
            self.best = attempt
            self._improve(lambda item: item.verdict is VariantKind.USUAL)
            is_kept = self.best.replay.is_in_force(variants[0])
            if self.best.is_equal and is_kept and _covers(self.best.comparison, best.comparison):
                self.cause, self.causes = self.best, variants
                break
        self.best, self.is_cut_short = best, is_cut_short

    def admitting_step(self) -> StepVariant | None:
        """The step without which the output's surplus rows would belong."""
        for item in self.best.replay.variants:
            if "skip" in item.changes and item.operation.chooses_rows:
                self._left = max(self._left, 1)
                attempt = self.trying(item)
                found = attempt and attempt.comparison
                if found and not len(found.surplus) and found.is_identified:
                    return item
        return None


def _is_mistake(variant: StepVariant) -> bool:
    return variant.verdict is VariantKind.MISTAKE


def _is_better(after: Comparison, before: Comparison, variant: StepVariant) -> bool:
    """What the step should have declared is only said if it explains the rows."""
    explains_rows = bool(before.row_faults) and not after.row_faults
    may_be_said = variant.verdict is VariantKind.USUAL or after.is_equal or explains_rows
    return after.score.beats(before.score) and _covers(after, before) and may_be_said


def _has_one_scale(found: Comparison) -> bool:
    """Another projection changes nearby measures by one factor. Scatter has some other cause."""
    theirs = np.flatnonzero(found.pairing.partner >= 0)
    for part in found.parts.values():
        pair = part.pair
        is_measured = isinstance(pair, ColumnPair) and pair.is_numeric and not pair.is_whole
        if isinstance(pair, ColumnPair) and is_measured and len(part.differing):
            expected = np.abs(pair.numbers[0][0][found.pairing.partner[theirs]])
            delivered = np.abs(pair.numbers[1][0][theirs])
            scaled = expected * np.nansum(delivered) / np.nansum(expected)
            if (np.abs(delivered - scaled) > 2 * pair.rounding + _SCATTER * expected).any():
                return False
    return True


def _covers(after: Comparison, before: Comparison) -> bool:
    """A variant that merely leaves a part uncompared has explained nothing."""
    return all(
        name in after.parts and after.is_decisive(after.parts[name])
        for name, part in before.parts.items()
        if before.is_decisive(part) and len(part.differing)
    ) and (after.expected.trail.is_presumed <= before.expected.trail.is_presumed)
