"""Which donors are like a person, how much each one counts, and how many there are."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import xlogy

from counterfoil._arrays import Flags, Floats, Ints
from counterfoil.disclosure.donors import Donors
from counterfoil.table import MIN_ROWS, changed

# Distances add up squared differences, in standard deviations. They are held as whole numbers, so
# that no round-off decides between two donors.
_RESOLUTION = 1_000
_UNLIKE = 2 * _RESOLUTION  # the mean for two rows drawn at random, and the least for two categories
_BANDWIDTH = 0.3 * _RESOLUTION  # at which a donor of another category counts next to nothing
_SIGNIFICANT = 16.0  # a G statistic that chance reaches for about 1 in 500 sets of donors


@dataclass(frozen=True)
class Likeness:
    """Compares people with the donors, in the features that they share."""

    donors: Donors

    def gap(self, j: int, values: Floats, givers: Ints | slice = slice(None)) -> Floats:
        """In feature `j`, the distance from each of a column of `values` to the `givers`."""
        donated, sample = self.donors.matrix[givers, j], self.donors.engine.sample
        apart = changed(donated, values) * self._separation(j, values)
        if not sample.schema.is_category[j]:
            scaled = np.clip((donated - values) / sample.profiles[j].spread, -100, 100)
            apart = np.where(np.isnan(scaled), apart, scaled**2 * _RESOLUTION)
        return np.asarray(np.rint(apart))

    def nearest(self, distances: Floats, count: int) -> Ints:
        """For each row of distances, the `count` nearest donors. Ties go to the earlier one."""
        total = len(self.donors.matrix)
        keys, count = distances * total + np.arange(total), min(count, total)
        return np.asarray(np.sort(np.partition(keys, count - 1)[..., :count]) % total, np.int32)

    def weigh(self, rows: Floats, shared: Flags, givers: Ints) -> tuple[Floats, Floats, Floats]:
        """For each row's `givers`, nearest first: their distances and their likeness, from 0 to 1.

        Also the row's support: the summed likeness of those that resemble it in the shared feature
        in which the fewest do. The nearest `MIN_ROWS` count alike, so that none stands out.
        """
        features = np.flatnonzero(shared.any(axis=0)).tolist()
        gaps = np.zeros((len(features) + 1, *givers.shape))
        for gap, j in zip(gaps, features, strict=False):
            gap += self.gap(j, rows[:, j, None], givers) * shared[:, j, None]
        distances = gaps.sum(axis=0)
        near = distances[:, :MIN_ROWS].max(axis=1, keepdims=True)
        # With many shared features even the nearest are far, and the kernel widens with them.
        likeness = np.exp(-np.maximum(distances - near, 0) / (_BANDWIDTH + near))
        return distances, likeness, ((gaps < _UNLIKE) * likeness).sum(axis=2).min(axis=0)

    def _separation(self, j: int, values: Floats) -> Floats:
        """The rarer a person's category or gap, the further off are donors without it."""
        codes, shares = self._shares[j]
        share = ~changed(values[..., None], codes) @ shares
        return np.asarray(_UNLIKE * np.maximum(-np.log(np.where(share > 0, share, 1)), 1))

    @cached_property
    def _shares(self) -> list[tuple[Floats, Floats]]:
        """Per feature, its categories and its gap, with the share of the donors that has each."""
        matrix, is_category = self.donors.matrix, self.donors.engine.sample.schema.is_category
        counted = (
            np.unique(values[np.isnan(values) | is_category[j]], return_counts=True)
            for j, values in enumerate(matrix.T)
        )
        return [(codes, counts * (counts >= MIN_ROWS) / len(matrix)) for codes, counts in counted]


def inner_group(distances: Floats, decided: Ints) -> int:
    """How many of the nearest donors get other outcomes than the rest; all, if none clearly do.

    A small group can lie close to everyone else and still fare differently, as 18-year-olds do
    beside 22-year-olds. A G-test at each distance finds where such a group ends.
    """
    count = len(decided)
    sizes = np.flatnonzero(np.diff(distances) > 0) + 1
    sizes = sizes[sizes >= MIN_ROWS]
    if not len(sizes) or (decided == decided[0]).all():
        return count
    tallies = np.cumsum(decided[:, None] == np.unique(decided), axis=0)

    def log_likelihood(tally: Ints) -> Floats:
        return np.asarray(xlogy(tally, tally / tally.sum(axis=-1, keepdims=True)).sum(axis=-1))

    inner, everyone = tallies[sizes - 1], tallies[-1]
    g = 2 * (log_likelihood(inner) + log_likelihood(everyone - inner) - log_likelihood(everyone))
    return int(sizes[g.argmax()]) if g.max() > _SIGNIFICANT else count
