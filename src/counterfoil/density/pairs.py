"""Which pairs of values go together: observed against expected counts, for every two bins.

    affinity(a, b) = log( P(b | a) / P(b) ),   P(b | a) = (n_ab + k P(b)) / (n_a + k)

For each two features, k is the value that predicts left-out rows best. It is large where they are
unrelated, so chance gaps mean nothing, and small where one fixes the other, so that even a rare
suburb rules out the wrong distance from town.

In a wide table, a feature is only paired with those that it depends on most, so that time and
memory do not grow with the square of the width. All other affinities are 0.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import null_space

from counterfoil._arrays import Flags, Floats, Ints
from counterfoil._jit import by_reference, first_at_least, jit, jit_finite, jit_inner
from counterfoil.density.bins import Bins

_PRIORS = np.array([0.1, 0.5, 2, 8, 32, 128, 512, 4096, 1e5])
_PAIRS = 10_000  # of features; so up to 100 features, each is paired with all others
_FEWEST_PARTNERS = 16
_MOST_COUNTS = 40_000_000  # rows x pairs
_FEWEST_ROWS = 3_000
_RELATED = 0.01  # nats, as for a correlation of 0.14
_HARMLESS = -0.5  # an affinity above this is no clash


@by_reference
class PairTable(NamedTuple):
    """A sparse, symmetric table over all bins, 0 within a feature.

    A bin's row is stored as runs, each over the bins of neighbouring features. In a narrow table,
    one run is the whole row.
    """

    affinities: Floats  # of all runs, one after the other
    first_run: Ints  # per bin, and one past the end
    places: Ints  # per run, where in `affinities` it would have bin 0
    features: Ints  # per run, its first feature and one past its last
    start: Ints  # per feature its first bin, and one past the end
    is_independent: Flags  # per feature, whether it goes with no other

    @classmethod
    def fit(cls, found: Ints, weights: Floats, bins: Bins) -> Self:
        """`found` holds each row's bins."""
        paired, feature = _paired(found[:_FEWEST_ROWS]), bins.feature
        rows = slice(max(_MOST_COUNTS // paired.sum(), _FEWEST_ROWS))
        counts = _Counts(found[rows], weights[rows], bins)
        strips, places, runs, information, size = [], [], [], [], 0
        for j, is_partner in enumerate(paired):
            strip, most = counts.affinities(j, np.flatnonzero(is_partner))
            own_runs = np.flatnonzero(np.diff(is_partner, prepend=0, append=0)).reshape(-1, 2)
            skipped = np.cumsum(~is_partner[feature])[bins.start[own_runs[:, 0]]]
            for row in strip:
                places.append(size - skipped)
                runs.append(own_runs)
                size += len(row)
            strips.append(strip.ravel())
            information.append(most)
        return cls(
            np.concatenate(strips, dtype=np.float32),
            np.cumsum([0, *map(len, runs)]),
            np.concatenate(places),
            np.concatenate(runs),
            bins.start,
            np.array(information) < _RELATED,
        )

    def among(self, some: Ints) -> Floats:
        """The affinity of every two of these bins."""
        found = np.empty((len(some), len(some)), np.float32)
        _fill_among(self, np.ascontiguousarray(some), found)
        return found


def _paired(found: Ints) -> Flags:
    """For every two features, whether one is among the other's closest by a chi-squared test."""
    features = found.shape[1]
    if (partners := max(_PAIRS // features, _FEWEST_PARTNERS)) >= features:
        return np.ones((features, features), bool)
    contrasts = [_contrasts(column) for column in found.T]
    sizes = np.array([len(own) for own in contrasts])
    starts, stacked = np.cumsum(sizes) - sizes, np.concatenate(contrasts)
    products = stacked @ stacked.T
    products *= products
    chi_squared = len(found) * np.add.reduceat(np.add.reduceat(products, starts, 1), starts)
    freedom = np.outer(sizes, sizes)
    closest = np.argsort((freedom - chi_squared) / np.sqrt(freedom), axis=1, kind="stable")
    paired = np.eye(features, dtype=bool)
    np.put_along_axis(paired, closest[:, :partners], True, axis=1)
    return paired | paired.T


def _contrasts(column: Ints) -> Floats:
    """Orthonormal vectors with mean 0 that span all functions of a column; 0 if it is constant."""
    _, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
    roots = np.sqrt(counts)
    by_bin = null_space(roots[None]).T / roots if len(counts) > 1 else np.zeros((1, 1))
    return np.asarray(by_bin.astype(np.float32).take(codes, axis=1))


class _Counts:
    """Weighted counts of the rows in each bin, and in every two."""

    def __init__(self, found: Ints, weights: Floats, bins: Bins) -> None:
        self.bins, self.feature = bins, bins.feature
        self.columns = np.ascontiguousarray((found - bins.start[:-1]).T, np.int16)
        self.weights = weights * weights.sum() / (weights**2).sum()  # sum to the effective size
        self.alone = self._count(found.T, len(bins.tops))

    def affinities(self, j: int, partners: Ints) -> tuple[Floats, float]:
        """Of feature `j`'s bins with its partners'; and the highest mutual information."""
        sizes, total = np.diff(self.bins.start), self.weights.sum()
        partner = np.repeat(np.arange(len(partners)), sizes[partners])
        starts = partner.searchsorted(np.arange(len(partners)))
        cells = self.columns[partners] + starts[:, None]
        cells += self.columns[j].astype(int) * len(partner)
        together = self._count(cells, sizes[j] * len(partner)).reshape(sizes[j], -1)
        own = self.alone[self.feature == j, None]
        others = self.alone[None, np.isin(self.feature, partners, kind="table")]
        directions = (own, others), (others, own)
        strip = np.mean([_given(together, *each, partner, total) for each in directions], axis=0)
        strip[:, partners[partner] == j] = 0
        terms = np.exp(strip) * strip * own * others / total**2
        return strip, np.bincount(partner, terms.sum(axis=0)).max()

    def _count(self, cells: Ints, size: int) -> Floats:
        """The weight in each of `size` cells. `cells` has a column for each row of the sample."""
        return np.bincount(cells.ravel(), np.tile(self.weights, len(cells)), size).astype(float)


def _given(together: Floats, given: Floats, other: Floats, partner: Ints, total: float) -> Floats:
    """The affinities in one direction, with the best prior for each partner's columns."""
    shares, seen = (other + 0.5) / total, np.nonzero(together)
    n_ab, n_a, share = (each[seen] for each in np.broadcast_arrays(together, given, shares))
    k = _PRIORS[:, None]
    terms = n_ab * np.log((np.maximum(n_ab - 1, 0) + k * share) / (np.maximum(n_a - 1, 0) + k))
    seen_partner = partner[seen[1]]
    priors = _PRIORS[np.argmax([np.bincount(seen_partner, own) for own in terms], axis=0)][partner]
    return np.asarray(np.log((together / shares + priors) / (given + priors)))


@jit_finite
def add_affinities(table: PairTable, b: int, sign: float, sums: Floats) -> None:
    """Add `sign` times bin `b`'s affinity with each bin to that bin's sum."""
    factor = np.float32(sign)
    for run in range(table.first_run[b], table.first_run[b + 1]):
        first, stop = table.start[table.features[run, 0]], table.start[table.features[run, 1]]
        source, target = table.affinities[table.places[run] + first :], sums[first:stop]
        for i in range(len(target)):
            target[i] += factor * source[i]


@jit_finite
def _clash(affinity: float) -> float:
    return min(affinity - np.float32(_HARMLESS), np.float32(0)) ** 2  # type: ignore[return-value]


@jit_finite
def add_clashes(table: PairTable, b: int, sums: Floats) -> None:
    """Add bin `b`'s clash with each bin, the square of a negative affinity, to that bin's sum."""
    for run in range(table.first_run[b], table.first_run[b + 1]):
        first, stop = table.start[table.features[run, 0]], table.start[table.features[run, 1]]
        source, target = table.affinities[table.places[run] + first :], sums[first:stop]
        for i in range(len(target)):
            target[i] += _clash(source[i])


@jit_finite
def added_clash(table: PairTable, b: int, features: Ints, old: Ints, new: Ints) -> float:
    """How much more bin `b` clashes with a row of bins once `features`, in rising order, change."""
    total, at = 0.0, 0
    for run in range(table.first_run[b], table.first_run[b + 1]):
        place, first = table.places[run], table.features[run, 0]
        at = first_at_least(features, at, len(features), first) if first else 0  # type: ignore[arg-type]
        while at < len(features) and features[at] < table.features[run, 1]:
            j, at = np.uint64(features[at]), at + 1
            total += _clash(table.affinities[np.uint64(place + new[j])])
            total -= _clash(table.affinities[np.uint64(place + old[j])])
    return total


@jit_inner
def affinity(table: PairTable, a: int, b: int) -> float:
    """Of two bins."""
    for run in range(table.first_run[a], table.first_run[a + 1]):
        if table.start[table.features[run, 0]] <= b < table.start[table.features[run, 1]]:
            return float(table.affinities[table.places[run] + b])
    return 0.0


@jit
def _fill_among(table: PairTable, some: Ints, found: Floats) -> None:
    for i in range(len(some)):
        for k in range(len(some)):
            found[i, k] = affinity(table, some[i], some[k])
