"""Intervals and tests that need only counts, and assume no shape of distribution."""

from collections.abc import Mapping, Sequence
from math import nan, sqrt
from typing import NamedTuple, TypeAlias

import numpy as np
import scipy  # which loads its slow `stats` on first use

LEVEL = 0.05  # the chance that an interval misses, and that an audit reports any false gap

Histogram: TypeAlias = Mapping[float, int]  # how many people have each value


class IntervalEstimate(NamedTuple):
    """A value with its 95% interval. What too few people cannot show is NaN."""

    value: float = nan
    low: float = nan
    high: float = nan


def share(some: int, total: int) -> IntervalEstimate:
    """With the exact interval of Clopper and Pearson."""
    if not total:
        return IntervalEstimate()
    low = scipy.stats.beta.ppf(LEVEL / 2, some, total - some + 1) if some else 0.0
    high = scipy.stats.beta.ppf(1 - LEVEL / 2, some + 1, total - some) if some < total else 1.0
    return IntervalEstimate(some / total, float(low), float(high))


def median(histogram: Histogram) -> IntervalEstimate:
    """With the interval between two order statistics, which takes at least 6 people."""
    if not (total := sum(histogram.values())):
        return IntervalEstimate()
    values = sorted(histogram)
    ends = np.cumsum([histogram[value] for value in values])

    def at(rank: int) -> float:
        return values[int(np.searchsorted(ends, rank))]

    middle = (at((total + 1) // 2) + at(total // 2 + 1)) / 2
    rank = int(scipy.stats.binom.ppf(LEVEL / 2, total, 0.5))
    return (
        IntervalEstimate(middle, at(rank), at(total + 1 - rank))
        if rank
        else IntervalEstimate(middle)
    )


def compare_shares(own: tuple[int, int], others: tuple[int, int]) -> tuple[float, bool]:
    """Fisher's exact p-value for two pairs of (some, total), and whether `own` is higher."""
    table = [[some, total - some] for some, total in (own, others)]
    return float(scipy.stats.fisher_exact(table)[1]), own[0] * others[1] > others[0] * own[1]


def compare_values(own: Histogram, others: Histogram) -> tuple[float, bool]:
    """The p-value of Mann and Whitney's rank test, and whether `own` tends to be higher.

    The variance is not reduced for ties: with many, a small group's ranks are far from normal,
    and the reduced one would raise false alarms.
    """
    values = sorted({*own, *others})
    a, b = (np.array([side.get(value, 0) for value in values], float) for side in (own, others))
    excess = a @ (np.cumsum(b) - b / 2) - a.sum() * b.sum() / 2
    deviation = sqrt(a.sum() * b.sum() * (a.sum() + b.sum() + 1) / 12)
    return float(min(2 * scipy.stats.norm.sf((abs(excess) - 0.5) / deviation), 1)), bool(excess > 0)


def holm(p_values: Sequence[float]) -> list[float]:
    """Corrected for their number, however the tests depend on each other."""
    order, corrected = np.argsort(p_values), np.empty(len(p_values))
    scaled = np.take(p_values, order) * np.arange(len(order), 0, -1)
    corrected[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return [*map(float, corrected)]
