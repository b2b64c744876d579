"""Shapley values of the game in which a player's absent features come from a background row."""

from dataclasses import dataclass, replace
from functools import cache
from math import comb

import numpy as np

from counterfoil._arrays import Flags, Floats, Ints
from counterfoil.disclosure.donors import FEWEST_ROWS, Donors, chunks
from counterfoil.table import MIN_ROWS, Records, changed

_MOST_PLAYERS_EXACT = 10
_HYBRIDS_EXACT, _HYBRIDS_SAMPLED = 1_000_000, 250_000  # the usual budgets
_ROWS_STEP = 10  # between two sizes of background


@dataclass(frozen=True)
class ShapleyGame:
    donors: Donors
    players: Flags  # the features of each; a feature of no player always comes from the background
    background: int  # the first rows of the donors
    budget: int | None = None  # about how many hybrids one fact may take

    @property
    def is_exact(self) -> bool:
        return len(self.players) <= _MOST_PLAYERS_EXACT

    def affordable(self) -> int:
        """The size of background that the budget allows. It is the same for every fact."""
        if not self.is_exact:
            return (self.budget or _HYBRIDS_SAMPLED) // (2 * len(self.players))
        rows = np.arange(self.background)
        differing = self._differs(self.donors.matrix[rows - 1], rows).sum(axis=1)
        return int((self.budget or _HYBRIDS_EXACT) / np.mean(2.0**differing))

    def with_background(self, most: int) -> "ShapleyGame":
        """With about `most` rows. No two sizes differ by so few rows that those would show."""
        rows, total = max(most - most % _ROWS_STEP, FEWEST_ROWS), len(self.donors.matrix)
        return replace(self, background=total if max(most, rows + MIN_ROWS - 1) >= total else rows)

    def solve(self, fact: Records, column: int) -> tuple[Floats, float]:
        """Each player's value, and the worth of the empty coalition."""
        if self.is_exact:
            return self._enumerated(fact, column)
        walks = max(self.affordable() // self.background, 1) * self.background
        return self._sampled(fact, column, walks)

    def _enumerated(self, fact: Records, column: int) -> tuple[Floats, float]:
        count = len(self.players)
        codes, worth = np.arange(2**count), np.zeros(2**count)
        coalitions = _members(codes, count) @ self.players
        for rows in chunks(self.background, coalitions.size):
            # A player whose values the row has anyway makes no new hybrid.
            differing = _code(self._differs(fact.matrix, rows))[:, None]
            givers, new = np.nonzero(codes & differing == codes)
            owners, scores = np.zeros(len(new), np.int64), np.empty((len(rows), len(codes)))
            asked = self.donors.scores(fact, owners, coalitions[new], rows[givers])
            scores[givers, new] = asked[:, column]
            worth = worth + self._weights[rows] @ np.take_along_axis(
                scores, codes & differing, axis=1
            )
        return _shapley_weights(count) @ worth, float(worth[0])

    def _sampled(self, fact: Records, column: int, walks: int) -> tuple[Floats, float]:
        """Estimates that add up exactly.

        A walk lets the players join in a random order and then leave in that order, against one
        background row.
        """
        count, rng = len(self.players), np.random.default_rng(self.donors.engine.seed)
        values, base = np.zeros(count), 0.0
        for walk in chunks(walks, 2 * count * self.players.shape[1]):
            orders = rng.permuted(np.tile(np.arange(count), (len(walk), 1)), axis=1)
            turns, rows = np.argsort(orders), walk % self.background
            moves = np.take_along_axis(self._differs(fact.matrix, rows), orders, 1)
            # Stop 0 is the background row and stop `count` the fact; repeats are not asked again.
            is_new = np.hstack([np.ones((len(walk), 1), bool), moves, moves[:, :-1]])
            which, stop = np.nonzero(is_new)
            present = (turns[which] < stop[:, None]) & (turns[which] >= stop[:, None] - count)
            own, owners = present @ self.players.astype(np.float32) > 0, np.zeros_like(which)
            scores = self.donors.scores(fact, owners, own, rows[which])[:, column]
            worth = scores[np.cumsum(is_new) - 1].reshape(is_new.shape)
            steps = np.diff(worth, append=worth[:, :1])
            gains = np.take_along_axis(steps[:, :count] - steps[:, count:], turns, 1) / 2
            weights = self._weights[rows] * self.background / walks
            values, base = values + weights @ gains, base + float(weights @ worth[:, 0])
        return values, base

    @property
    def _weights(self) -> Floats:
        weights = self.donors.weights[: self.background]
        return np.asarray(weights / weights.sum())

    def _differs(self, facts: Floats, rows: Ints) -> Flags:
        """By player. Two gaps may be spelled differently, so they count as differing."""
        donated = self.donors.matrix[rows]
        cells = changed(donated, facts) | ~changed(donated, self.donors.questionnaire.blank.matrix)
        return np.asarray(cells.astype(np.float32) @ self.players.T > 0)


def _members(codes: Ints, players: int) -> Flags:
    return np.asarray(codes[:, None] >> np.arange(players) & 1, bool)


def _code(members: Flags) -> Ints:
    return np.asarray(members @ (1 << np.arange(members.shape[1])))


@cache
def _shapley_weights(players: int) -> Floats:
    """What each coalition's worth adds to each of `players` values.

    A player gains worth(S + player) - worth(S) with the weight 1 / (n * C(n - 1, |S|)).
    """
    is_member = _members(np.arange(2**players), players).T
    by_size = np.array([1 / (players * comb(players - 1, size)) for size in range(players)])
    return np.asarray(by_size[is_member.sum(axis=0) - is_member] * np.where(is_member, 1, -1))
