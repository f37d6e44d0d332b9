"""Paired statistics in which the task is the unit, since trials of one task are not independent."""

import math
import random
from collections import Counter
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cache
from statistics import variance
from typing import Literal

from oms_checks.core.records.bench import Effect, Rate

Count = tuple[int, int]  # passes, and scored trials
ALPHA = 0.05
_MOST_SUMS, _SAMPLES = 200_000, 100_000


@cache
def _t_quantile(tasks: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(tasks - 1, 1 - ALPHA / 2))


def _mean_and_error(values: Sequence[Fraction]) -> tuple[float, float | None]:
    mean = float(sum(values) / len(values))
    return mean, math.sqrt(variance(values) / len(values)) if len(values) > 1 else None


def rate(counts: Sequence[Count]) -> Rate:
    """The mean of the tasks' rates, with a Wilson interval of the size that they are worth."""
    p, error = _mean_and_error([Fraction(*count) for count in counts]) if counts else (None, None)
    if p is None or error is None:
        return {"rate": p, "se": None, "effective_size": None, "interval": None}
    trials, t = sum(total for _, total in counts), _t_quantile(len(counts))
    m = min(trials, p * (1 - p) / error**2) if error else len(counts)
    centre, reach = p + t**2 / (2 * m), t * math.sqrt(p * (1 - p) / m + t**2 / (4 * m**2))
    ends = [min(1.0, max(0.0, (centre + side * reach) / (1 + t**2 / m))) for side in (-1, 1)]
    return {"rate": p, "se": error, "effective_size": m, "interval": ends}


def reliability(counts: Sequence[Count]) -> dict[str, float]:
    """pass^k: the chance that k trials of a task all pass, for each k that every task allows."""
    return {
        str(k): sum(math.comb(c, k) / math.comb(total, k) for c, total in counts) / len(counts)
        for k in range(1, min([10, *(total for _, total in counts)]) + 1 if counts else 0)
    }


def effect(control: Mapping[str, Count], treated: Mapping[str, Count]) -> Effect:
    """Over the tasks that both have."""
    changes = [
        Fraction(*treated[k]) - Fraction(*control[k]) for k in sorted(control) if k in treated
    ]
    if not changes:
        return {
            "tasks": 0,
            "effect": None,
            "se": None,
            "interval": None,
            "sign_flip_p": None,
            "exact": None,
            "least_p": None,
            "conclusion": "no_pairs",
        }
    (mean, error), (p, exact) = _mean_and_error(changes), sign_flip(changes)
    reach = _t_quantile(len(changes)) * error if error else None
    conclusion: Literal["better", "worse"] = "better" if mean > 0 else "worse"
    return {
        "tasks": len(changes),
        "effect": mean,
        "se": error,
        "interval": [max(-1.0, mean - reach), min(1.0, mean + reach)] if reach else None,
        "sign_flip_p": p,
        "exact": exact,
        "least_p": 2.0 ** (1 - len(changes)),
        "conclusion": "inconclusive" if p >= ALPHA else conclusion,
    }


def sign_flip(changes: Sequence[Fraction]) -> tuple[float, bool]:
    """The share of sign flips whose sum is at least as far from 0, and whether all were counted."""
    unit = math.lcm(*(change.denominator for change in changes))
    sizes = [int(change * unit) for change in changes if change]
    observed, sums = abs(sum(sizes)), Counter({0: 1})
    for size in sizes:
        following = Counter[int]()
        for total, ways in sums.items():
            following[total + size] += ways
            following[total - size] += ways
        if len(sums := following) > _MOST_SUMS:
            return _sampled_p_value(sizes, observed), False
    reaching = sum(ways for total, ways in sums.items() if abs(total) >= observed)
    return float(Fraction(reaching, 2 ** len(sizes))), True


def _sampled_p_value(sizes: list[int], observed: int) -> float:
    draw = random.Random(0).random
    flips = (abs(sum(x if draw() < 0.5 else -x for x in sizes)) for _ in range(_SAMPLES))
    return (1 + sum(total >= observed for total in flips)) / (1 + _SAMPLES)


def kappa(pairs: Sequence[tuple[bool, bool]]) -> float | None:
    """Cohen's, for two raters' yes or no. None if chance alone would make them agree."""
    size = len(pairs)
    a, b = (Fraction(sum(pair[side] for pair in pairs), size or 1) for side in (0, 1))
    chance = a * b + (1 - a) * (1 - b)
    agreed = Fraction(sum(one == other for one, other in pairs), size or 1)
    return float((agreed - chance) / (1 - chance)) if chance != 1 else None
