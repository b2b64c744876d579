"""Which pairs of values go together: observed against expected counts, for every two bins.

    affinity(a, b) = log( P(b | a) / P(b) ),   P(b | a) = (n_ab + k P(b)) / (n_a + k)

For each two features, k is the value that predicts left-out rows best. It is large where they are
unrelated, so chance gaps mean nothing, and small where one fixes the other, so that even a rare
suburb rules out the wrong distance from town.
"""

import numpy as np
from scipy import sparse

from counterfoil._arrays import Flags, Floats, Ints
from counterfoil.density.bins import Bins

_PRIORS = np.array([0.1, 0.5, 2, 8, 32, 128, 512, 4096, 1e5])
_MOST_PAIRS = 40_000_000  # rows x features^2 that are counted
_DENSE = 10  # bins per feature, below which a dense product is the quicker one
_RELATED = 0.01  # nats, as for a correlation of 0.14


def affinity_table(found: Ints, weights: Floats, bins: Bins) -> Floats:
    """A symmetric table over all bins, 0 within a feature. `found` holds each row's bins."""
    rows = max(_MOST_PAIRS // found.shape[1] ** 2, 3_000)
    found, weights = found[:rows], weights[:rows]
    weights = weights * weights.sum() / (weights**2).sum()  # they sum to the effective size
    size, features, feature = len(bins.tops), found.shape[1], bins.feature
    layout = found.ravel(), np.arange(0, found.size + 1, features)
    present = sparse.csr_array((np.repeat(np.sqrt(weights), features), *layout), (len(found), size))
    if size < _DENSE * features:
        dense = present.toarray()
        together = dense.T @ dense
    else:
        together = (present.T @ present).toarray()
    alone = np.diag(together)
    shares = (alone + 0.5) / weights.sum()

    a, b = np.nonzero(together)
    others, pair = np.maximum(together[a, b] - 1, 0), feature[a] * features + feature[b]
    likelihoods = [
        np.bincount(
            pair,
            together[a, b] * np.log((others + k * shares[b]) / (np.maximum(alone[a] - 1, 0) + k)),
            features**2,
        )
        for k in _PRIORS
    ]
    best = _PRIORS[np.argmax(likelihoods, axis=0)].reshape(features, features)
    priors = best[np.ix_(feature, feature)]
    table = np.log((together / shares + priors) / (alone[:, None] + priors), dtype=np.float32)
    table[feature[:, None] == feature] = 0
    return np.asarray((table + table.T) / 2)


def independent_features(table: Floats, found: Ints, bins: Bins) -> Flags:
    """The features that go with no other, by their mutual information."""
    shares = (np.bincount(found.ravel(), minlength=len(table)) / len(found)).astype(np.float32)
    terms = np.exp(table) * table * shares * shares[:, None]
    information = np.add.reduceat(np.add.reduceat(terms, bins.start[:-1]), bins.start[:-1], axis=1)
    return np.asarray(information.max(axis=1) < _RELATED)
