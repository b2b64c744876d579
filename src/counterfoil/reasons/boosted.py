"""Boosted trees, scored from one mask per feature, which is far quicker than asking the model.

The leaves of a tree are numbered from left to right. A split that sends a row to the right rules
out the leaves on its left, and the row ends in the first leaf that no split rules out. So each
feature gives one mask per tree, and the masks of any mix of rows combine with AND.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from counterfoil._arrays import Cells, Flags, Floats, Ints
from counterfoil.disclosure.donors import chunks, distinct
from counterfoil.model.structure.ensemble import Ensemble
from counterfoil.model.structure.libraries import BOOSTERS, read_sum
from counterfoil.model.structure.links import Link
from counterfoil.model.structure.preparation import Preparation
from counterfoil.reasons.games import Game, Trials, agree, prepared_donors, prepared_facts
from counterfoil.reasons.loops import sum_both_ways, sum_leaves
from counterfoil.table import Records

_MOST_LEAVES = 64  # the bits of a mask
_ALL = np.uint64(2**_MOST_LEAVES - 1)
_MOST_TREES = 2_000
_NO_LINK = Link("identity", 1.0, np.zeros(1))


@dataclass(frozen=True)
class Masks:
    """The donors' masks, and the link from a sum of leaves to the score."""

    trials: Trials
    trees: "_Numbered"
    masks: Cells  # each distinct one once
    of_donors: Ints  # per donor and feature, its row in `masks`
    link: Link = _NO_LINK

    @classmethod
    def find(cls, trials: Trials) -> Self | None:
        """None unless the trees give the model's own score for every donor."""
        donors = trials.donors
        model = read_sum(donors.engine.oracle.box, BOOSTERS)
        if not model or model.trees.value.shape[1] > 1 or len(model.trees.roots) > _MOST_TREES:
            return None
        if not 1 < np.add.reduceat(model.trees.left < 0, model.trees.roots).max() <= _MOST_LEAVES:
            return None
        if not (prepared := prepared_donors(donors, model.numbers)):
            return None
        trees = _Numbered(model.trees, prepared[0], donors.matrix.shape[1])
        found = cls(trials, trees, *trees.masks(prepared[1]))
        sums, true = found.scores(found.masks, found.of_donors), trials.scores(donors.matrix)
        link = Link.fit(sums[:, None], true[:, None], trials.curves)
        return replace(found, link=link) if agree(link.scores(sums), true).all() else None

    def scores(self, masks: Cells, picks: Ints) -> Floats:
        sums, leaves = np.empty(len(picks)), self.trees.leaves
        sum_leaves(masks, picks, leaves, np.empty_like(masks[0]), sums)
        return self.score(sums)

    def score(self, sums: Floats) -> Floats:
        return self.link.scores(sums)

    def game(self, facts: Records) -> Game:
        masks, picks = self.trees.masks(
            prepared_facts(self.trials.donors, self.trees.preparation, facts)
        )
        return BoostedGame(
            self.trials, self, np.vstack([self.masks, masks]), picks + len(self.masks)
        )


@dataclass(frozen=True)
class BoostedGame(Game):
    known: Masks
    masks: Cells  # the donors' and then the facts'
    of_facts: Ints

    def worth(self, owners: Ints, own: Flags, givers: Ints) -> Floats:
        picks = np.where(own, self.of_facts[owners], self.known.of_donors[givers])
        return self.known.scores(self.masks, picks)

    def gains(self, owners: Ints, features: Ints, trials: slice, differs: Flags) -> Floats:
        known, leaves, sums = self.known, self.known.trees.leaves, np.zeros((2, *differs.shape))
        sum_both_ways(
            self.masks,
            self.of_facts[owners],
            known.of_donors,
            np.ascontiguousarray(features),
            self.trials.coalitions[trials],
            self.trials.givers[features, trials],
            differs,
            leaves,
            np.empty_like(self.masks[0]),
            sums,
        )
        return known.score(sums[0]) - known.score(sums[1])


class _Numbered:
    """Per tree the leaves' values, and per feature its splits, with the leaves that each leaves."""

    def __init__(self, trees: Ensemble, preparation: Preparation, features: int) -> None:
        self.trees, self.preparation = trees, preparation
        self.leaves = np.zeros((len(trees.roots), _MOST_LEAVES))
        self._remaining = np.zeros(len(trees.left), np.uint64)
        tested = np.where(trees.left < 0, -1, preparation.features[trees.column])
        self._splits = [np.flatnonzero(tested == j) for j in range(features)]
        for t, root in enumerate(trees.roots.tolist()):
            self._number(t, root, 0)

    def masks(self, rows: Floats) -> tuple[Cells, Ints]:
        """The distinct masks of prepared rows, and per row and feature the position of its own."""
        tables, picks = list[Cells](), np.empty((len(rows), len(self._splits)), np.int32)
        trees = self.trees
        for j, nodes in enumerate(self._splits):
            first, which = distinct(rows[:, self.preparation.features == j])
            columns = np.ascontiguousarray(rows[first].T)
            masks = np.full((len(self.leaves), len(first)), _ALL)
            for some in (nodes[own] for own in chunks(len(nodes), len(first))):
                goes_left = trees.goes_left(some[:, None], columns[trees.column[some]])
                remaining = np.where(goes_left, _ALL, self._remaining[some, None])
                owners, starts = np.unique(np.searchsorted(trees.roots, some, "right") - 1, True)
                masks[owners] &= np.bitwise_and.reduceat(remaining, starts)
            kept, same = distinct(masks.T)
            picks[:, j] = sum(map(len, tables)) + same[which]
            tables.append(masks.T[kept])
        word = np.uint64 if self.leaves[:, 32:].any() else np.uint32  # half the bits, half the work
        return np.ascontiguousarray(np.vstack(tables), word), picks

    def _number(self, t: int, node: int, first: int) -> int:
        """Number the leaves under a node from `first`, and return the next number."""
        if (trees := self.trees).left[node] < 0:
            self.leaves[t, first] = trees.value[node, 0]
            return first + 1
        middle = self._number(t, trees.left[node], first)
        self._remaining[node] = ~((1 << middle) - (1 << first)) % 2**_MOST_LEAVES
        return self._number(t, trees.right[node], middle)
