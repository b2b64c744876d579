"""Which values go together: a pairwise Markov random field over the bins.

    P(feature j is in bin b | the rest)  ~  exp(bias[b] + sum_k weights[b, bin of feature k])

It is fitted by pseudo-likelihood. Unlike the KDE it sees a contradiction between two columns, such
as a suburb and its distance from town, and can tell which value would resolve it.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from counterfoil._arrays import Floats, Ints
from counterfoil.density.bins import Bins
from counterfoil.table import Category, Sample

_STEPS = 100
_BATCH = 512
_RATE = 0.25
_DAMPING = 30.0  # keeps the first steps small for pairs of bins with few rows
_PRIOR = 6.0  # the pull of every weight towards 0, in rows


class Pairs(NamedTuple):
    weights: Floats  # symmetric, and 0 within a feature
    bias: Floats
    log_share: Floats  # of each bin in the sample

    @classmethod
    def fit(cls, sample: Sample, bins: Bins, rows: slice, rng: np.random.Generator) -> Self:
        found, chances = (
            bins.find(sample.matrix[rows]),
            sample.weights[rows] / sample.weights[rows].sum(),
        )
        size, feature = len(bins.tops), bins.feature
        counts = np.bincount(found.ravel(), np.repeat(chances, found.shape[1]), size) * len(found)
        log_share = np.log((counts + 0.5) / len(found)).astype(np.float32)
        across = (feature[:, None] != feature).astype(np.float32)
        blur = _blur(sample, bins)
        weights, bias = np.zeros((size, size), np.float32), log_share.copy()
        squares = np.full_like(weights, _DAMPING)
        # Wide tables take fewer, larger steps, as a step's cost grows with the square of the width.
        steps = int(np.clip(_STEPS * (700 / size) ** 2, 20, _STEPS))
        batch = min(_BATCH * _STEPS // steps, max(5_000_000 // found.shape[1] ** 2, 256))
        for drawn in rng.choice(len(found), (steps, batch), p=chances):
            present = _one_hot(found[drawn], size)
            odds = np.exp(np.minimum(present @ weights + bias, 60))
            errors = (
                present.toarray()
                - odds / (np.add.reduceat(odds, bins.start[:-1], axis=1) + 1e-30)[:, feature]
            )
            gradient = blur @ (blur @ (present.T @ errors * across)).T
            gradient = gradient + gradient.T - weights * np.float32(_PRIOR * batch / len(found))
            squares += gradient**2
            weights += np.float32(_RATE) * gradient / np.sqrt(squares)
            bias += 0.3 * errors.sum(axis=0) / (counts * batch / len(found) + 5)
        return cls(weights, bias, log_share)


def _one_hot(found: Ints, size: int) -> sparse.csr_array:
    starts = np.arange(0, found.size + 1, found.shape[1])
    return sparse.csr_array(
        (np.ones(found.size, np.float32), found.ravel(), starts), (len(found), size)
    )


def _blur(sample: Sample, bins: Bins) -> sparse.csr_array:
    """Neighbouring bins of an ordered feature share what they learn."""
    blocks = []
    for column, size in zip(sample.schema.columns, np.diff(bins.start), strict=True):
        block = np.eye(size)
        if not isinstance(column, Category) or column.ordered:
            gaps = np.subtract.outer(np.arange(size - 1), np.arange(size - 1))
            near = np.exp(-((gaps / max(size / 5, 1.0)) ** 2))
            block[:-1, :-1] = 0.35 * block[:-1, :-1] + 0.65 * np.where(near > 0.1, near, 0)
        blocks.append(sparse.csr_array(block))
    return sparse.csr_array(sparse.block_diag(blocks), dtype=np.float32)
