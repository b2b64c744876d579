"""Boosted trees, scored from one mask per feature, which is far quicker than asking the model."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from counterfoil._arrays import Cells, Flags, Floats, Ints
from counterfoil.disclosure.donors import distinct
from counterfoil.disclosure.reasons.games import Game, Probes, Trials, agree, to_scores, to_sums
from counterfoil.disclosure.reasons.leaves import sum_both_ways, sum_leaves
from counterfoil.model.blame import blaming
from counterfoil.model.boosting import BoostedTrees
from counterfoil.table import Records, changed

_MOST_CELLS = 20_000_000  # of the donors, once they are prepared for the trees


@dataclass(frozen=True)
class Masks:
    """The donors' masks, and the line from a sum of leaves to the score or its log-odds."""

    trials: Trials
    trees: BoostedTrees
    columns: list[Ints]  # per feature, the prepared columns that follow from it
    masks: Cells  # each distinct one once
    of_donors: Ints  # per donor and feature, its row in `masks`
    is_logistic: bool = False
    line: tuple[float, float] = (1.0, 0.0)  # slope and intercept

    @classmethod
    def find(cls, trials: Trials) -> Self | None:
        """None unless the trees give the model's own score for every donor."""
        donors = trials.donors
        if (trees := BoostedTrees.read(donors.engine.oracle.box)) is None:
            return None

        def prepared(rows: Floats) -> Floats:
            return _prepared(trials, trees, *donors.as_records(rows))

        try:
            first = prepared(donors.matrix[:1])
        except (TypeError, ValueError):  # columns that only the library can turn into numbers
            return None
        probes = Probes(donors.matrix)
        if first.size * len(donors.matrix) > _MOST_CELLS or not probes.are_affordable(first.size):
            return None
        moved = probes.map(lambda rows: changed(prepared(rows), first))
        columns: list[Ints] = [
            np.flatnonzero(moved[probes.features == j].any(axis=0))
            for j in range(donors.matrix.shape[1])
        ]
        # A column that no donor varies goes with the first feature, so that its splits count.
        others = np.setdiff1d(np.arange(first.size), np.concatenate(columns))
        if len(others) + sum(map(len, columns)) > first.size:
            return None  # a column follows from several features
        columns[0] = np.r_[columns[0], others]
        found = cls(trials, trees, columns, *_masks(trees, columns, prepared(donors.matrix)))
        sums, true = found.scores(found.masks, found.of_donors), trials.scores(donors.matrix)
        for link in trials.links if np.isfinite(true).all() and np.ptp(sums) else ():
            # Near 0 and 1, a probability has too few digits left to tell its log-odds.
            slope, intercept = np.polyfit(
                sums, to_sums(true, link), 1, w=true * (1 - true) if link else None
            )
            if agree(to_scores(slope * sums + intercept, link), true).all():
                return replace(found, is_logistic=link, line=(slope, intercept))
        return None

    def scores(self, masks: Cells, picks: Ints) -> Floats:
        sums, leaves = np.empty(len(picks)), self.trees.leaves
        sum_leaves(masks, picks, leaves, np.empty_like(masks[0]), sums)
        return self.score(sums)

    def score(self, sums: Floats) -> Floats:
        return to_scores(self.line[0] * sums + self.line[1], self.is_logistic)

    def game(self, facts: Records) -> Game:
        rows = _prepared(self.trials, self.trees, facts, facts.matrix, np.arange(len(facts)))
        masks, picks = _masks(self.trees, self.columns, rows)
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


def _prepared(
    trials: Trials, trees: BoostedTrees, records: Records, rows: Floats, owners: Ints
) -> Floats:
    box = trials.donors.engine.oracle.box
    with blaming(box, records, "a fact or a variation of it"):
        prepared = box.prepare(records.for_model(rows, owners))
    return trees.numbers(prepared)


def _masks(trees: BoostedTrees, columns: list[Ints], rows: Floats) -> tuple[Cells, Ints]:
    """The distinct masks of prepared rows, and per row and feature the position of its own."""
    tables, picks = list[Cells](), np.empty((len(rows), len(columns)), np.int32)
    for j, own in enumerate(columns):
        first, which = distinct(rows[:, own])
        masks = trees.masks(rows[first], own)
        kept, same = distinct(masks)
        picks[:, j] = sum(map(len, tables)) + same[which]
        tables.append(masks[kept])
    word = np.uint64 if trees.leaves[:, 32:].any() else np.uint32  # half the bits, half the work
    return np.ascontiguousarray(np.vstack(tables), word), picks
