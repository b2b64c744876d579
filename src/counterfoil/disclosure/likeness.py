"""Which donors are like a person, how much each one counts, and how many there are.

Nearness is by squared differences in standard deviations. Another category counts 2, and more the
rarer the person's own is. The 5 nearest donors count fully, and the others less with distance. If
the nearest few clearly get other outcomes than the rest, by a G-test, only they count.

The support is the summed weight of the donors that resemble the person in the shared feature in
which the fewest do.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from counterfoil._arrays import Floats, Ints
from counterfoil.disclosure.donors import Donors
from counterfoil.disclosure.enclaves import SIGNIFICANT, Enclaves, find_enclaves, g_statistic
from counterfoil.table import MIN_ROWS, changed

# Distances add up squared differences, in standard deviations. They are held as whole numbers, so
# that no round-off decides between two donors.
_RESOLUTION = 1_000
_UNLIKE = 2 * _RESOLUTION  # the mean for two rows drawn at random, and the least for two categories
_BANDWIDTH = 0.3 * _RESOLUTION  # at which a donor of another category counts next to nothing
_TAIL_ROWS = 20  # the fewest in a tail, which is otherwise the outer 5%
_FOREIGN = 50 * _UNLIKE  # outside a person's enclave: more than the other features can make up for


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
            low, high = self._reach[j]
            apart += ((values < low) | (values > high)) * _UNLIKE
            if (enclaves := self._enclaves[j]).codes.any():
                own, theirs = enclaves.of(values), enclaves.of(donated)
                apart += (np.abs(own - theirs) > 0) * np.where(own > 0, _FOREIGN, _UNLIKE)
        return np.asarray(np.rint(apart))

    def nearest(self, distances: Floats, count: int) -> Ints:
        """For each row of distances, the `count` nearest donors. Ties go to the earlier one."""
        total = len(self.donors.matrix)
        keys, count = distances * total + np.arange(total), min(count, total)
        return np.asarray(np.sort(np.partition(keys, count - 1)[..., :count]) % total, np.int32)

    @staticmethod
    def weigh(gaps: Floats) -> tuple[Floats, Floats, Floats]:
        """From the gaps per row, donor and feature: the donors' distances, and their likeness.

        The donors come nearest first, and a likeness lies from 0 to 1.

        Also the row's support: the summed likeness of those that resemble it in the shared feature
        in which the fewest do, and `MIN_ROWS` at least if that many do in each. The nearest
        `MIN_ROWS` count alike, so that none stands out.
        """
        distances = gaps.sum(axis=2)
        near = distances[:, :MIN_ROWS].max(axis=1, keepdims=True)
        # With many shared features even the nearest are far, and the kernel widens with them.
        likeness = np.exp(-np.maximum(distances - near, 0) / (_BANDWIDTH + near))
        resembles = gaps < _UNLIKE
        # A small group seldom has enough members who are also alike in everything else. Without
        # this floor it would have no support, and be judged by the donors outside it.
        floor = MIN_ROWS * (resembles.sum(axis=1) >= MIN_ROWS)
        support = np.maximum((likeness[:, None] @ resembles)[:, 0], floor).min(axis=1)
        return distances, likeness, support

    def _separation(self, j: int, values: Floats) -> Floats:
        """The rarer a person's category or gap, the further off are donors without it."""
        codes, shares = self._shares[j]
        share = ~changed(values[..., None], codes) @ shares
        return np.asarray(_UNLIKE * np.maximum(-np.log(np.where(share > 0, share, 1)), 1))

    @cached_property
    def _reach(self) -> Floats:
        """Per feature, the numbers that donors speak for: up to a tail's length past each end."""
        reach, profiles = [], self.donors.engine.sample.profiles
        for values, profile in zip(self.donors.matrix.T, profiles, strict=True):
            known = np.sort(values[~np.isnan(values)])
            tail = min(max(len(known) // 20, _TAIL_ROWS), len(known) - 1)
            ends = 2 * known[[0, -1]] - known[[tail, -1 - tail]] if tail > 0 else [np.nan] * 2
            reach.append(ends + np.array([-1e-6, 1e-6]) * profile.spread)  # for round-off
        return np.array(reach)

    @cached_property
    def _enclaves(self) -> dict[int, Enclaves]:
        """For each feature that is a number."""
        matrix, decided = self.donors.matrix, self.donors.answers.decided
        numbers = np.flatnonzero(~self.donors.engine.sample.schema.is_category).tolist()
        return {j: find_enclaves(matrix[:, j], decided) for j in numbers}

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
    inner, everyone = tallies[sizes - 1], tallies[-1]
    g = g_statistic(inner, everyone - inner)
    return int(sizes[g.argmax()]) if g.max() > SIGNIFICANT else count
