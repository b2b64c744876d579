"""The three distances. A number's part is its change in MADs; a category's depends on which:

    harmonized  sum of weight x part; a category's part is beta x its chain's cost (Förster et al.)
    manhattan   the same, with 1 for each step of a category (Wachter et al.)
    euclidean   root of the sum of weight x part^2, with parts as for manhattan (Becker)

Giving a missing number a value costs 1, and its distance from the median.
"""

from collections.abc import Mapping, Sequence
from operator import getitem
from typing import NamedTuple

import numpy as np

from counterfoil._arrays import Floats, Ints
from counterfoil._jit import Parts, by_reference, differs, jit_each, jit_inner, stacked
from counterfoil.distance.chains import Routes
from counterfoil.table import Sample

NUMERIC = -1


@by_reference
class Distance(NamedTuple):
    """Measures the distance from one fact."""

    fact: Floats
    weights: Floats
    scales: Floats
    medians: Floats
    category_costs: Floats  # the part for each level of each category
    first_category: Ints  # per feature, or NUMERIC
    squared: bool

    def to(self, rows: Floats) -> Floats:
        return distances_to([self], Parts.of([rows])).whole


class Metric:
    def __init__(
        self, sample: Sample, routes: Mapping[int, Routes], weights: Floats, name: str, beta: float
    ) -> None:
        self._routes, self._weights, self._name, self._beta = routes, weights, name, beta
        self._scales = np.array([profile.scale for profile in sample.profiles])
        # Rounded, as a median is one person's value, and distances would give it away.
        steps = 10 ** np.floor(np.log10(self._scales / 4))
        self._medians = np.round([profile.median for profile in sample.profiles] / steps) * steps
        self._first_category = np.full(len(weights), NUMERIC)
        levels = [own.costs.shape[1] for own in routes.values()]
        self._first_category[list(routes)] = np.cumsum([0, *levels])[:-1]

    def distance_from(self, fact: Floats, name: str | None = None) -> Distance:
        """For the settings' distance, unless another is named."""
        return self.distances_from(fact[None], name)[0]

    def distances_from(self, facts: Floats, name: str | None = None) -> list[Distance]:
        name = name or self._name
        harmonized, codes = name == "harmonized", facts[:, [*self._routes]].T
        codes = np.where(codes == codes, codes, -1).astype(int)
        tables = (routes.costs if harmonized else routes.hops for routes in self._routes.values())
        costs = np.concatenate([facts[:, :0], *map(getitem, tables, codes)], axis=1)
        costs = np.multiply(costs, self._beta if harmonized else 1.0, order="C")
        return stacked(
            Distance,
            {"fact": facts, "category_costs": costs},
            weights=self._weights,
            scales=self._scales,
            medians=self._medians,
            first_category=self._first_category,
            squared=name == "euclidean",
        )


def distances_to(rulers: Sequence[Distance], rows: Parts) -> Parts:
    """From each fact to its own rows."""
    _distances(rulers, rows, distances := rows.like(np.empty(len(rows.whole))))
    return distances


@jit_inner
def part(distance: Distance, j: int, x: float) -> float:
    """What feature `j` adds to the sum, at value `x`."""
    own = distance.fact[j]
    if not differs(x, own):
        return 0.0
    if distance.first_category[j] != NUMERIC:
        size = distance.category_costs[distance.first_category[j] + int(x)]
    elif own != own:
        size = 1 + abs(x - distance.medians[j]) / distance.scales[j]
    else:
        size = abs(x - own) / distance.scales[j]
    return float(distance.weights[j] * (size * size if distance.squared else size))


@jit_inner
def combined(distance: Distance, parts: float) -> float:
    """The distance, from the sum of its parts."""
    return float(np.sqrt(parts) if distance.squared else parts)


@jit_each
def _distances(distance: Distance, rows: Floats, distances: Floats) -> None:
    for i in range(len(rows)):
        parts = 0.0
        for j in range(rows.shape[1]):
            parts += part(distance, j, rows[i, j])
        distances[i] = combined(distance, parts)
