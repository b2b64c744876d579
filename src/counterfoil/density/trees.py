"""Boosted trees that tell real rows from rows with shuffled columns.

Their score estimates log( P(row) / product of P(value) ), and so sees what pairs of columns cannot.
A tree has 64 leaves, so one word says which of them a bin can reach, and a row's leaf is the bit
that all its bins share. The search scores every candidate so, inside its own compiled loop.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from counterfoil._arrays import Flags, Floats, Ints
from counterfoil._jit import by_reference, copy, jit, jit_finite, jit_inner, trailing_zeros
from counterfoil.density.bins import Bins

_DEPTH = 6
_LEAVES = 2**_DEPTH
_TREES = 160
_RATE = 0.17
_REAL_ROWS = 12_000
_SHUFFLED_ROWS = 2 * _REAL_ROWS
_FEATURES_PER_TREE = 32
_DAMPING = 5.0  # added to the curvature of each leaf, so that a few rows decide little


@by_reference
class Trees(NamedTuple):
    reach: Ints  # per bin and tree, a bit for each leaf that a row with this bin may end in
    leaves: Floats

    @classmethod
    def fit(
        cls,
        real: tuple[Ints, Floats],
        held_out: tuple[Ints, Floats],
        bins: Bins,
        is_ordered: Flags,
        rng: np.random.Generator,
    ) -> Self:
        """Both sets are rows of bins and their weights. Trees that fail `held_out` are dropped."""
        rows, labels, weights = _against_shuffled(
            real[0][:_REAL_ROWS].astype(np.uint16), real[1][:_REAL_ROWS], _SHUFFLED_ROWS, rng
        )
        columns = np.ascontiguousarray(rows.T)
        reach = np.empty((len(bins.tops), _TREES), np.uint64)
        leaves = np.empty((_TREES, _LEAVES), np.float32)
        scores = np.full(len(rows), -np.log(2))
        for t in range(_TREES):
            chances = expit(scores)
            fit = _Fit((labels - chances) * weights, chances * (1 - chances) * weights)
            candidates = rng.permutation(len(columns))[:_FEATURES_PER_TREE]
            reach[:, t], ends = _grow(columns, fit, candidates, bins, is_ordered)
            slopes, curves = (np.bincount(ends, values, _LEAVES) for values in fit)
            leaves[t] = _RATE * slopes / (curves + _DAMPING)
            scores += leaves[t, ends]
        return cls(reach, leaves)._best_part(*_against_shuffled(*held_out, 4_000, rng))

    def _best_part(self, rows: Ints, labels: Floats, weights: Floats) -> Self:
        """The first trees, as many as give the lowest loss. None, if the columns are unrelated."""
        ends = np.empty((len(rows), _TREES), np.uint64)
        _reach_leaves(self, rows, ends)
        parts = self.leaves[range(_TREES), np.log2(ends).astype(int)]
        scores = np.cumsum(np.pad(parts, ((0, 0), (1, 0))), axis=1) - np.log(2)
        count = int((weights @ np.logaddexp(0, scores * (1 - 2 * labels[:, None]))).argmin())
        return type(self)(self.reach[:, :count].copy(), self.leaves[:count])


class _Fit(NamedTuple):
    """Per row, the first and second derivative of the log-likelihood."""

    slopes: Floats
    curves: Floats


class _Level(NamedTuple):
    """The best split so far of each node at one depth. Node n leads to 2n or 2n + 1."""

    gains: Floats
    features: Ints
    turns: Flags  # per node and bin: whether to go to 2n + 1


def _grow(
    columns: Ints, fit: _Fit, candidates: Ints, bins: Bins, is_ordered: Flags
) -> tuple[Ints, Ints]:
    """One tree: the leaves that each bin can reach, and the leaf of each row."""
    size = len(bins.tops)
    reach, nodes = np.full(size, ~np.uint64(0)), np.zeros(columns.shape[1], np.uint8)
    for depth in range(_DEPTH):
        width = 2**depth
        level = _Level(np.zeros(width), np.zeros(width, np.int64), np.zeros((width, size), bool))
        # No column alone tells real from shuffled, so the first split is a random one.
        tried, sums = candidates[: None if depth else 1], np.zeros((width, size, 2))
        _sum_by_bin(columns, tried, nodes, fit, sums)
        _choose_splits(sums, tried, bins.start, is_ordered, level, np.empty(size, np.int64))
        _descend(level, columns, bins.start, nodes, reach)
    return reach, nodes.astype(int)


@jit
def _sum_by_bin(columns: Ints, features: Ints, nodes: Ints, fit: _Fit, sums: Floats) -> None:
    """Per node and bin, both derivatives. Row by row, no addition waits for the one before it."""
    for i in range(len(nodes)):
        own, slope, curve = sums[nodes[i]], fit.slopes[i], fit.curves[i]
        for k in range(len(features)):
            b = columns[np.uint64(features[k]), i]  # unsigned needs no check for wrapping
            own[b, 0] += slope
            own[b, 1] += curve


@jit
def _descend(level: _Level, columns: Ints, start: Ints, nodes: Ints, reach: Ints) -> None:
    """Send each row down, and take from each bin the leaves that it does not turn to."""
    for i in range(len(nodes)):
        nodes[i] = 2 * nodes[i] + level.turns[nodes[i], columns[level.features[nodes[i]], i]]
    size = _LEAVES // len(level.gains) // 2
    for node, j in enumerate(level.features):
        for b in range(start[j], start[j + 1]):
            other = 2 * node + 1 - level.turns[node, b]
            reach[b] &= ~np.uint64((2**size - 1) << (other * size))


def _against_shuffled(
    real: Ints, weights: Floats, count: int, rng: np.random.Generator
) -> tuple[Ints, Floats, Floats]:
    """Real and shuffled rows, their labels, and weights that make the shuffled count double."""
    count = min(count, 10 * len(real))
    donors = rng.choice(len(real), count, p=weights / weights.sum())
    shuffled = rng.permuted(real[donors], axis=0)
    labels = np.r_[np.ones(len(real)), np.zeros(count)]
    return (
        np.vstack([real, shuffled]),
        labels,
        np.r_[weights / weights.mean(), np.full(count, 2 * len(real) / count)],
    )


@jit
def _choose_splits(
    sums: Floats, features: Ints, start: Ints, is_ordered: Flags, level: _Level, order: Ints
) -> None:
    """For each node of one level, the split with the highest gain among `features`."""
    for j in features:
        for k in range(len(sums)):
            own, slope, curve, used = sums[k], 0.0, 0.0, 0
            for b in range(start[j], start[j + 1]):  # insertion sort: categories by mean slope
                if own[b, 1] > 0:
                    slope, curve, at = slope + own[b, 0], curve + own[b, 1], used
                    while at and not is_ordered[j] and _mean(own, order[at - 1]) > _mean(own, b):
                        order[at], at = order[at - 1], at - 1
                    order[at], used = b, used + 1
            left_slope, left_curve, best = 0.0, 0.0, -1
            for at in range(used - 1):
                left_slope += own[order[at], 0]
                left_curve += own[order[at], 1]
                gain = left_slope**2 / (left_curve + _DAMPING) - slope**2 / (curve + _DAMPING)
                gain += (slope - left_slope) ** 2 / (curve - left_curve + _DAMPING)
                gain -= 0.0 if is_ordered[j] else 0.6 * used  # what sorting gains by chance
                if len(sums) == 1:  # the root is cut in the middle
                    gain = left_curve * (curve - left_curve)
                if gain > level.gains[k]:
                    level.gains[k], best = gain, at
            if best >= 0:
                level.features[k] = j
                # A category without rows here goes with the less real.
                for b in range(start[j], start[j + 1]):
                    level.turns[k, b] = is_ordered[j] and b > order[best]
                for at in range(best + 1, used):
                    level.turns[k, order[at]] = True


@jit_inner
def _mean(sums: Floats, b: int) -> float:
    return float(sums[b, 0] / (sums[b, 1] + 1))


@jit_finite
def score(trees: Trees, row: Ints, ends: Ints) -> float:
    """The score of a row of bins. `ends` is left with the bit of each tree's leaf."""
    copy(trees.reach[row[0]], ends)  # type: ignore[arg-type]
    for j in range(1, len(row), 2):  # two bins a turn halve the stores
        one, other = trees.reach[row[j]], trees.reach[row[min(j + 1, len(row) - 1)]]
        for t in range(len(ends)):
            ends[t] &= one[t] & other[t]
    total = 0.0
    for t in range(len(ends)):
        total += trees.leaves[t, trailing_zeros(ends[t])]
    return total


@jit
def _reach_leaves(trees: Trees, rows: Ints, ends: Ints) -> None:
    for i in range(len(rows)):
        score(trees, rows[i], ends[i])
