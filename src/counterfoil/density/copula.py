"""How well a row's numbers fit together: a Gaussian copula over the ranks of their bins.

Trees see many correlated numbers only coarsely, and a search slips through their gaps. This is
smooth, and knows what all the other numbers together say about each.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from counterfoil._arrays import Flags, Floats, Ints
from counterfoil._jit import by_reference, jit_finite
from counterfoil.density.bins import Bins

_ROWS = 5_000
_MOST_FEATURES = 300  # the first ones; the work grows with the square of their number
_RIDGE = 2.0  # times the features per row, so that chance correlations count for little


@by_reference
class Copula(NamedTuple):
    normals: Floats  # per bin, the normal quantile of its middle rank; 0 if it has none
    places: Ints  # per feature, its place in `ties`, whose last is for those that have none
    ties: Floats  # the inverse of the correlations, less that of unrelated features

    @classmethod
    def fit(cls, found: Ints, weights: Floats, bins: Bins, is_ranked: Flags) -> Self:
        """`found` holds each row's bins."""
        found, weights, normals = found[:_ROWS], weights[:_ROWS], np.zeros(len(bins.tops))
        masses = np.bincount(found.ravel(), weights.repeat(found.shape[1]), len(normals))
        ranked = []
        for j in np.flatnonzero(is_ranked)[:_MOST_FEATURES]:
            own = slice(bins.start[j], bins.start[j + 1] - 1)
            if np.count_nonzero(masses[own]) > 1:
                ranks = (masses[own].cumsum() - masses[own] / 2) / masses[own].sum()
                scores = ndtri(ranks.clip(1e-3, 1 - 1e-3))
                scores -= np.average(scores, weights=masses[own])
                normals[own] = scores / np.sqrt(masses[own] @ scores**2 / weights.sum())
                ranked.append(j)
        places, count = np.full(len(is_ranked), len(ranked)), len(ranked)
        places[ranked] = range(count)
        values = normals[found[:, ranked]]
        ridge = _RIDGE * count / len(found) + 0.01
        correlations = (values.T * weights) @ values / weights.sum() + ridge * np.eye(count)
        ties = np.linalg.inv(correlations) - np.eye(count) / (1 + ridge)
        return cls(normals, places, np.pad(ties, (0, 1)).astype(np.float32))


@jit_finite
def strain(copula: Copula, row: Ints, pulls: Floats) -> float:
    """Of a row of bins. `pulls` is left with half the strain's slope, by place."""
    total = 0.0
    for k in range(len(pulls)):
        pulls[k] = 0.0
    for j in range(len(row)):
        ties, normal = copula.ties[copula.places[j]], copula.normals[row[j]]
        for k in range(len(pulls)):
            pulls[k] += ties[k] * normal
    for j in range(len(row)):
        total += pulls[copula.places[j]] * copula.normals[row[j]]
    return total


@jit_finite
def added_strain(copula: Copula, pulls: Floats, features: Ints, old: Ints, new: Ints) -> float:
    """By changing `features` of a row that has these `pulls`."""
    total = 0.0
    for j in features:
        pull = 2 * pulls[copula.places[j]]
        for k in features:
            shift = copula.normals[new[k]] - copula.normals[old[k]]
            pull += copula.ties[copula.places[j], copula.places[k]] * shift
        total += pull * (copula.normals[new[j]] - copula.normals[old[j]])
    return total
