"""Every feature cut into a few bins, numbered in one sequence across all features."""

from typing import NamedTuple, Self

import numpy as np

from counterfoil._arrays import Floats, Ints
from counterfoil._jit import by_reference, first_at_least, jit, jit_inner
from counterfoil.table import MIN_ROWS, Category, Sample

_FEWEST_ROWS = 50  # per bin, beside a value that most rows share
_TOTAL = 1_600  # the pair table has this many rows and columns, unless features outnumber it


@by_reference
class Bins(NamedTuple):
    """Bin b holds the values above `tops[b - 1]`, up to `tops[b]`. A feature's last is missing."""

    tops: Floats
    start: Ints  # per feature, and one past the end

    @classmethod
    def of(cls, sample: Sample) -> Self:
        rows, features = sample.matrix.shape
        most = int(np.clip(min(np.sqrt(rows) / 3, _TOTAL / features - 2), 3, 32))
        levels = [len(c.levels) if isinstance(c, Category) else 0 for c in sample.schema.columns]
        spare = max(_TOTAL - (most + 2) * levels.count(0), 0)
        cap = next((n for n in range(500, most, -1) if np.minimum(levels, n).sum() <= spare), most)
        tops = []
        for j, column in enumerate(sample.schema.columns):
            if isinstance(column, Category) and not (column.ordered and levels[j] > cap):
                cuts = np.arange(min(levels[j], cap), dtype=float)  # the most common come first
            elif _is_looked_up(sample, j, most, cap):
                values, counts = np.unique(sample.matrix[:, j], return_counts=True)
                values = values[(counts >= MIN_ROWS) & ~np.isnan(values)]
                cuts = np.union1d(values, np.nextafter(values, -np.inf))
            else:
                cuts = _cuts(sample.matrix[:, j], most)
            tops.append([*cuts, np.inf, np.inf])
        return cls(np.concatenate(tops), np.cumsum([0, *map(len, tops)]))

    @property
    def feature(self) -> Ints:
        """The feature that each bin belongs to."""
        return np.repeat(np.arange(len(self.start) - 1), np.diff(self.start))

    def find(self, rows: Floats) -> Ints:
        found = np.empty(rows.shape, np.int64)
        _find(self, np.ascontiguousarray(rows), found)
        return found


def _is_looked_up(sample: Sample, j: int, fewest: int, most: int) -> bool:
    """Whether a number is a property of some category, like a suburb's distance from town.

    It then needs a bin for each value and for each gap, which belongs to no category.
    """
    matrix = sample.matrix[:5_000]
    values, codes = np.unique(matrix[:, j], return_inverse=True)
    if not fewest < len(values) <= min(most / 2, len(matrix) / 10):
        return False
    for k, column in enumerate(sample.schema.columns):
        if k != j and (levels := len(getattr(column, "levels", ()))) > len(values) / 3:
            known = matrix[:, k] < levels
            pairs = len(np.unique(matrix[known, k] * len(values) + codes[known]))
            if pairs <= min(3 * levels, known.sum() / 3):
                return len(np.unique(sample.matrix[:, j])) <= most / 2
    return False


def _cuts(values: Floats, most: int) -> Floats:
    """Quantiles, finer in the tails, and a bin of its own for each value that many rows share."""
    values = values[~np.isnan(values)]
    distinct, counts = np.unique(values, return_counts=True)
    cuts, edges = distinct, []
    if len(distinct) > most:
        heavy = distinct[counts >= max(len(values) / most, MIN_ROWS)]
        rest, edges = values[~np.isin(values, heavy)], [*heavy, *np.nextafter(heavy, -np.inf)]
        finest = max(most * np.sqrt(len(rest) / len(values)), 2)
        parts = int(np.clip(len(rest) // _FEWEST_ROWS, 2, finest))
        shares = [*np.linspace(0, 1, parts + 1)[1:-1], *([0.01, 0.99] if parts > 10 else [])]
        cuts = np.unique(np.quantile(rest, shares, method="lower")) if len(rest) else rest
    if len(distinct) < 2:
        return np.empty(0)
    # Scores jump at a cut, so one at a rare value would give that value away.
    gaps = np.gradient(cuts) if len(cuts) > 1 else np.ptp(distinct)
    steps = 10 ** np.floor(np.log10(gaps / 2))
    is_common = np.isin(cuts, distinct[counts >= MIN_ROWS])
    cuts = np.union1d(np.where(is_common, cuts, (np.floor(cuts / steps) + 0.5) * steps), edges)
    return np.asarray(cuts[(cuts >= distinct[0]) & (cuts < distinct[-1])])


@jit_inner
def bin_of(bins: Bins, j: int, x: float) -> int:
    missing = bins.start[j + 1] - 1
    return missing if x != x else first_at_least(bins.tops, bins.start[j], missing, x)


@jit
def _find(bins: Bins, rows: Floats, found: Ints) -> None:
    for i in range(len(rows)):
        for j in range(rows.shape[1]):
            found[i, j] = bin_of(bins, j, rows[i, j])
