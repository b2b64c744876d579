"""Boosted trees that tell real rows from rows with shuffled columns.

Their score estimates log( P(row) / product of P(value) ), and so sees what pairs of columns cannot.
They are complete trees over the bins, which makes scoring a row a few hundred look-ups without a
branch. The search does that for every candidate, inside its own compiled loop.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from counterfoil._arrays import Flags, Floats, Ints
from counterfoil._jit import by_reference, inner, kernel
from counterfoil.density.bins import Bins

DEPTH = 6
_TREES = 96
_RATE = 0.2
_REAL_ROWS = 12_000
_SHUFFLED_ROWS = 2 * _REAL_ROWS
_FEATURES_PER_TREE = 32
_DAMPING = 5.0  # added to the curvature of each leaf, so that a few rows decide little
_NODES = 2**DEPTH  # numbered from 1; node n leads to 2n or 2n + 1


@by_reference
class Trees(NamedTuple):
    features: Ints  # per tree and node
    turns: Flags  # per tree, node and bin of its feature: whether to go to 2n + 1
    leaves: Floats
    start: Ints  # each feature's first bin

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
            real[0][:_REAL_ROWS], real[1][:_REAL_ROWS], _SHUFFLED_ROWS, rng
        )
        columns = np.ascontiguousarray((rows - bins.start[:-1]).T, np.int16)
        sizes = np.diff(bins.start)
        trees = cls(
            np.zeros((_TREES, _NODES), np.int16),
            np.zeros((_TREES, _NODES, sizes.max()), bool),
            np.zeros((_TREES, _NODES), np.float32),
            bins.start,
        )
        scores = np.full(len(rows), -np.log(2))
        order = np.empty(sizes.max(), np.int64)
        for t in range(_TREES):
            chances, nodes = expit(scores), np.ones(len(rows), np.int64)
            slopes, curves = (labels - chances) * weights, chances * (1 - chances) * weights
            # No column alone tells real from shuffled, so the first split is a random one.
            candidates = rng.permutation(len(sizes))[:_FEATURES_PER_TREE]
            for level in range(DEPTH):
                gains = np.zeros(2**level)
                for j in candidates[: 1 if level == 0 else None]:
                    own = np.zeros((2**level, sizes[j], 2))
                    _try_splits(
                        columns[j],
                        j,
                        is_ordered[j],
                        nodes,
                        slopes,
                        curves,
                        own,
                        order,
                        gains,
                        trees.features[t],
                        trees.turns[t],
                        level == 0,
                    )
                chosen = columns[trees.features[t, nodes], np.arange(len(rows))]
                nodes = 2 * nodes + trees.turns[t, nodes, chosen]
            totals = [np.bincount(nodes - _NODES, values, _NODES) for values in (slopes, curves)]
            trees.leaves[t] = _RATE * totals[0] / (totals[1] + _DAMPING)
            scores += trees.leaves[t, nodes - _NODES]
        return trees._best_part(*_against_shuffled(*held_out, 4_000, rng))

    def _best_part(self, rows: Ints, labels: Floats, weights: Floats) -> Self:
        """The first trees, as many as give the lowest loss. None, if the columns are unrelated."""
        nodes = np.empty((len(rows), _TREES), np.int64)
        _reach_leaves(self, rows, nodes)
        parts = np.pad(self.leaves[range(_TREES), nodes - _NODES], ((0, 0), (1, 0)))
        scores = np.cumsum(parts, axis=1) - np.log(2)
        count = int((weights @ np.logaddexp(0, scores * (1 - 2 * labels[:, None]))).argmin())
        return type(self)(
            self.features[:count], self.turns[:count], self.leaves[:count], self.start
        )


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


@kernel
def _try_splits(
    column: Ints,
    j: int,
    is_ordered: bool,
    nodes: Ints,
    slopes: Floats,
    curves: Floats,
    sums: Floats,
    order: Ints,
    gains: Floats,
    features: Ints,
    turns: Flags,
    is_root: bool,
) -> None:
    """For each node of one level, split on feature `j` if that beats the gain so far."""
    width, size = sums.shape[0], sums.shape[1]
    for i in range(len(column)):
        sums[nodes[i] - width, column[i], 0] += slopes[i]
        sums[nodes[i] - width, column[i], 1] += curves[i]
    for k in range(width):
        own, slope, curve, used = sums[k], 0.0, 0.0, 0
        for b in range(size):  # an insertion sort of the bins: categories by their mean slope
            if own[b, 1] > 0:
                slope, curve, at = slope + own[b, 0], curve + own[b, 1], used
                while at > 0 and not is_ordered and _mean(own, order[at - 1]) > _mean(own, b):
                    order[at], at = order[at - 1], at - 1
                order[at], used = b, used + 1
        left_slope, left_curve, best = 0.0, 0.0, -1
        for at in range(used - 1):
            left_slope, left_curve = left_slope + own[order[at], 0], left_curve + own[order[at], 1]
            gain = left_slope**2 / (left_curve + _DAMPING) - slope**2 / (curve + _DAMPING)
            gain += (slope - left_slope) ** 2 / (curve - left_curve + _DAMPING)
            gain -= 0.0 if is_ordered else 0.6 * used  # what sorting gains by chance
            if is_root:
                gain = left_curve * (curve - left_curve)
            if gain > gains[k]:
                gains[k], best = gain, at
        if best >= 0:
            features[width + k] = j
            for b in range(turns.shape[1]):  # a category without rows here goes with the less real
                turns[width + k, b] = is_ordered and b > order[best]
            for at in range(best + 1, used):
                turns[width + k, order[at]] = True


@inner
def _mean(sums: Floats, b: int) -> float:
    return float(sums[b, 0] / (sums[b, 1] + 1))


@inner
def descend(trees: Trees, row: Ints, nodes: Ints) -> float:
    """The score of a row of bins. All trees advance together, so their look-ups overlap."""
    u, score = np.uint64, 0.0  # unsigned positions need no check for negative ones
    for t in range(len(nodes)):
        nodes[t] = 1
    for _ in range(DEPTH):
        for t in range(len(nodes)):
            node = u(nodes[t])
            j = u(trees.features[t, node])
            nodes[t] += nodes[t] + trees.turns[t, node, u(row[j] - trees.start[j])]
    for t in range(len(nodes)):
        score += trees.leaves[t, u(nodes[t] - _NODES)]
    return score


@kernel
def _reach_leaves(trees: Trees, rows: Ints, nodes: Ints) -> None:
    for i in range(len(rows)):
        descend(trees, rows[i], nodes[i])
