"""How a feature is spread in the sample, as shares that point to no one."""

from typing import NamedTuple

import numpy as np

from counterfoil._arrays import Floats
from counterfoil.table import MIN_ROWS, Category, Sample

_BARS = 24


class Spread(NamedTuple):
    positions: Floats  # the codes of a category's levels, or the middles of a number's bars
    shares: Floats  # of all rows; 0 where too few rows fall
    width: float


def spread(sample: Sample, j: int) -> Spread:
    """The histogram of feature `j`, without the bars that fewer than `MIN_ROWS` rows fill."""
    column, profile, values = sample.schema.columns[j], sample.profiles[j], sample.matrix[:, j]
    if isinstance(column, Category):
        edges, kept = np.arange(len(column.levels) + 1) - 0.5, column.offered
    else:
        known = values[(values >= profile.low) & (values <= profile.high)]
        low, high = np.quantile(known, [0.005, 0.995]) if len(known) else (0.0, 0.0)
        width = (high - low) / _BARS or 1.0
        # A round width does not betray the extremes, and whole units keep the bars even.
        for unit in filter(None, (10 ** np.floor(np.log10(width)), profile.unit)):
            width = unit * np.ceil(round(width / unit, 9) or 1)
        edges = (
            np.arange(np.floor(low / width), np.floor(high / width) + 2) * width - profile.unit / 2
        )
        kept = list(range(len(edges) - 1))
    counts = np.histogram(values, edges)[0] if len(edges) > 1 else np.empty(0)
    weights = np.histogram(values, edges, weights=sample.weights)[0] if len(edges) > 1 else counts
    shares = np.where(counts >= MIN_ROWS, weights, 0) / sample.weights.sum()
    width = float(edges[1] - edges[0]) if len(edges) > 1 else 1.0
    if not isinstance(column, Category) and shares.any():
        filled = np.flatnonzero(shares)  # empty bars at the ends would show where a few people are
        kept = kept[filled[0] : filled[-1] + 1]
    return Spread((edges[:-1] + width / 2)[kept], shares[kept], width)
