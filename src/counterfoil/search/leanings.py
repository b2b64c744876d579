"""Which way each number ought to go from a person's value, as their reasons would have it.

A reason calls a value too low if it is people with higher values who do better. An option that then
lowers it is no advice, even where the model happens to reward that. Reasons are far too slow to ask
for each fact, so this reads the same from the sample, and reasons name no side that it denies.
"""

from typing import NamedTuple, Self

import numpy as np

from counterfoil._arrays import Floats
from counterfoil.search.surrogate import Surrogate
from counterfoil.table import Sample

_BINS = 16
_ROWS = 4_000


class Leanings(NamedTuple):
    tops: Floats  # per feature, the upper ends of its bins
    pulls: Floats  # per feature and bin: 1 for up, -1 for down; twice that where it is a reason

    @classmethod
    def of(cls, sample: Sample, surrogate: Surrogate, contrasts: Floats) -> Self:
        matrix, weights = sample.matrix[:_ROWS], sample.weights[:_ROWS]
        parts = np.column_stack([surrogate.part(j, values) for j, values in enumerate(matrix.T)])
        residuals = np.clip(contrasts[:_ROWS].astype(np.float32), -1e30, 1e30) - parts.sum(axis=1)
        residuals = np.clip(residuals, -2 * surrogate.bandwidth, 2 * surrogate.bandwidth)
        tops, pulls = np.full((matrix.shape[1], _BINS), np.inf), np.zeros((matrix.shape[1], _BINS))
        for j in np.flatnonzero(~sample.schema.is_category).tolist():
            values = matrix[:, j]
            if not (known := (values == values) & ~np.isin(values, sample.profiles[j].codes)).any():
                continue
            cuts = np.unique(
                np.quantile(values[known], np.arange(1, _BINS) / _BINS, method="lower")
            )
            cuts += 1e-7 * sample.profiles[j].scale  # so that round-off takes no fact across one
            bins, tops[j, : len(cuts)] = cuts.searchsorted(values[known]), cuts
            masses = np.bincount(bins, weights[known], _BINS)
            levels = np.bincount(bins, (weights * (parts[:, j] + residuals))[known], _BINS)
            levels = levels / (masses + 1e-300)
            gains = masses * (levels - levels[:, None])  # from each bin to each other
            lower, higher = np.tril(gains).sum(axis=1), np.triu(gains).sum(axis=1)
            pulls[j] = np.sign(higher - lower) * (1 + (higher + lower > 0)) * (masses > 0)
        return cls(tops, pulls)

    def at(self, facts: Floats, sample: Sample) -> Floats:
        """Per feature of one fact or many. A code or a missing value is neither low nor high."""
        bins = (facts[..., None] > self.tops).sum(axis=-1)
        pulls = self.pulls[np.arange(len(self.tops)), bins]
        return np.asarray(pulls * ~sample.is_blank(facts))
