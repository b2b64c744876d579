"""Numbers that are tied by a linear equation, such as minutes and the charge for them.

Bins are too coarse for these: a foil could change one a little and leave the other behind.
"""

from typing import NamedTuple, Self

import numpy as np

from counterfoil._arrays import Floats, Ints
from counterfoil._jit import by_reference, jit_inner
from counterfoil.table import Sample

_TERMS = 4  # features in one equation, at most
_UNEXPLAINED = 0.01  # the share of a feature's variance that its equation may leave
_SLACK = 0.04  # in deviations; round values cannot be more exact
_FEWEST_ROWS = 50


@by_reference
class Equations(NamedTuple):
    """For each tie, constant + sum(factors x values) lies within -1 and 1 for nearly all rows."""

    features: Ints  # a row per tie; an unused place has the factor 0
    factors: Floats
    constants: Floats

    @classmethod
    def find(cls, sample: Sample) -> Self:
        numbers, values = _usual_numbers(sample)
        found: dict[frozenset[int], tuple[Ints, Floats, float]] = {}
        known = (~np.isnan(values)).astype(float)
        centred = np.nan_to_num(values - np.nansum(values, axis=0) / known.sum(axis=0))
        # Each pair's correlation is taken over the rows that have both.
        squares = (centred**2).T @ known
        correlations = centred.T @ centred / np.sqrt(squares * squares.T + 1e-300)
        for target in range(len(numbers)):
            group = _explaining(correlations, target)
            if len(group) > 1 and not any(other <= set(group) for other in found):
                spread = sample.profiles[numbers[target]].spread
                if equation := _equation(values[:, group], spread):
                    found[frozenset(group)] = numbers[group], *equation
        equations = cls(
            np.zeros((len(found), _TERMS), np.int64),
            np.zeros((len(found), _TERMS)),
            np.zeros(len(found)),
        )
        for t, (features, factors, constant) in enumerate(found.values()):
            equations.features[t] = np.resize(features, _TERMS)
            equations.factors[t, : len(factors)], equations.constants[t] = factors, constant
        return equations

    def broken(self, row: Floats) -> list[tuple[int, ...]]:
        """The two features that weigh most in each equation that `row` misses."""
        terms = self.factors * row[self.features]
        missed = np.abs(self.constants + terms.sum(axis=1)) > 1
        return [tuple(sorted(features[:2])) for features in self.features[missed].tolist()]


def _usual_numbers(sample: Sample) -> tuple[Ints, Floats]:
    """The numeric features, and their values with codes and the far tails as missing."""
    numbers, matrix = [], sample.matrix[:5_000].copy()
    for j, profile in enumerate(sample.profiles):
        values = matrix[:, j]
        usual = (values >= profile.low) & (values <= profile.high)
        usual &= np.abs(values - profile.median) < 6 * profile.spread
        if usual.sum() >= _FEWEST_ROWS and np.ptp(values[usual]):
            numbers.append(j)
            values[~usual] = np.nan
    return np.array(numbers, np.int64), matrix[:, numbers]


def _explaining(correlations: Floats, target: int) -> list[int]:
    """The target and the few features that explain nearly all of it, by forward selection."""
    group, basis = [target], np.empty((0, len(correlations)))
    shared, own = correlations[target].copy(), np.diag(correlations).copy()
    while len(group) < _TERMS and shared[target] > _UNEXPLAINED:
        gains = np.where(own > 1e-6, shared**2 / np.maximum(own, 1e-6), -1)
        gains[group] = -1
        if gains.max() <= 0:
            break
        group.append(best := int(gains.argmax()))
        direction = (correlations[best] - basis[:, best] @ basis) / np.sqrt(own[best])
        shared, own = shared - direction[target] * direction, own - direction**2
        basis = np.vstack([basis, direction])
    return group if shared[target] <= 5 * _UNEXPLAINED else [target]  # `_equation` is strict


def _equation(values: Floats, spread: float) -> tuple[Floats, float] | None:
    """The first column in terms of the others, in units of the tolerance; None if it is loose."""
    values = values[~np.isnan(values).any(axis=1)]
    if len(values) < _FEWEST_ROWS:
        return None
    means = values.mean(axis=0)
    centred = values - means
    factors = np.r_[1, -np.linalg.lstsq(centred[:, 1:], centred[:, 0], rcond=None)[0]]
    misses = centred @ factors
    if not misses.var() < _UNEXPLAINED * centred[:, 0].var():
        return None
    factors /= max(np.quantile(np.abs(misses), 0.99), _SLACK * spread)
    return factors, float(-means @ factors)


@jit_inner
def miss(equations: Equations, t: int, row: Floats) -> float:
    """NaN if one of the values is missing."""
    total: float = equations.constants[t]
    for k in range(equations.features.shape[1]):
        total += equations.factors[t, k] * row[equations.features[t, k]]
    return total
