"""What a run cost at one date's prices. An unknown cost is None, never zero."""

from datetime import date

from pydantic import NonNegativeFloat

from oms_checks.evaluation.bench.runs import Usage
from oms_checks.manifest.typed import Model

Range = tuple[float, float]


class Rates(Model):
    input: NonNegativeFloat
    output: NonNegativeFloat
    cached_input: NonNegativeFloat | None = None  # by default, as for input
    cache_write_input: NonNegativeFloat | None = None


class Prices(Model):
    date: date
    per_million_usd: dict[str, Rates]

    def cost(self, usage: Usage | None, model: str | None) -> Range | None:
        """Exact with a breakdown. With only a total, from the lowest rate to the highest."""
        if not (usage and (rates := self.per_million_usd.get(model or ""))):
            return None
        cached = rates.input if rates.cached_input is None else rates.cached_input
        written = rates.input if rates.cache_write_input is None else rates.cache_write_input
        reused, stored = usage.cached_input_tokens or 0, usage.cache_write_input_tokens or 0
        fresh = (usage.input_tokens or 0) - reused - stored
        if usage.input_tokens and usage.output_tokens is not None and fresh >= 0:
            spent = fresh * rates.input + reused * cached + stored * written
            exact = (spent + usage.output_tokens * rates.output) / 1e6
            return exact, exact
        if not usage.total_tokens:
            return None
        every = (rates.input, cached, written, rates.output)
        return usage.total_tokens * min(every) / 1e6, usage.total_tokens * max(every) / 1e6


def dominates(rate: float, cost: Range, other_rate: float, other_cost: Range) -> bool:
    """No worse in either, and better in one. Ranges that overlap decide nothing."""
    if rate < other_rate or cost[1] > other_cost[0]:
        return False
    return rate > other_rate or cost[1] < other_cost[0]
