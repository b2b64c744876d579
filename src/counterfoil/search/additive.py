"""A curve for each feature, read by linear interpolation between its knots."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from counterfoil._arrays import Floats, Ints
from counterfoil._jit import by_reference, first_at_least, jit_inner


@by_reference
class Knots(NamedTuple):
    """All features' knots in one sequence. Each feature's rise, and end in NaN for missing."""

    values: Floats
    start: Ints  # per feature, and one past the end

    @classmethod
    def of(cls, by_feature: Sequence[Floats]) -> Self:
        parts = [np.append(values, np.nan) for values in by_feature]
        return cls(np.concatenate(parts), np.cumsum([0, *map(len, parts)]))

    def of_feature(self, j: int) -> slice:
        """Where a feature's known values are."""
        return slice(self.start[j], self.start[j + 1] - 1)


@jit_inner
def locate(knots: Knots, j: int, x: float) -> tuple[int, float]:
    """The knot at or above `x`, and the weight that interpolation gives the one before it."""
    first, missing = knots.start[j], knots.start[j + 1] - 1
    if x != x or first == missing:
        return missing, 0.0
    at = min(first_at_least(knots.values, first, missing, x), missing - 1)
    above, below = knots.values[at], knots.values[max(at - 1, first)]
    return at, (above - x) / (above - below) if below < x < above else 0.0


@jit_inner
def read(knots: Knots, heights: Floats, j: int, x: float) -> float:
    at, weight = locate(knots, j, x)
    return float(heights[at] + weight * (heights[at - (weight > 0)] - heights[at]))
