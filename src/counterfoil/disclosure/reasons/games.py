"""Ways to score mixes of a fact and a donor, from the cheapest to the user's own model.

Every fact meets the same sequence of trials. A trial is a donor and a coalition: the features that
take the fact's value. So no result depends on the batch, or on the seed.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit, logit

from counterfoil._arrays import Flags, Floats, Ints
from counterfoil.disclosure.donors import Donors, chunks
from counterfoil.table import Records

MOST_TRIALS = 8_192
_TOLERANCE = 1e-6  # of a score; about what single precision holds
_PROOF_DONORS = 16


@dataclass(frozen=True)
class Trials:
    """Owen's sampling: each feature joins a coalition with a chance that is uniform over trials."""

    donors: Donors
    column: int  # of the score that is explained

    @cached_property
    def coalitions(self) -> Flags:
        from scipy.stats import qmc  # slow to import

        # Sobol points spread any first few trials evenly over the coalitions.
        points = qmc.Sobol(self.donors.matrix.shape[1] + 1, seed=0).random(MOST_TRIALS)
        return np.asarray(points[:, 1:] < points[:, :1])

    @cached_property
    def givers(self) -> Ints:
        return np.arange(MOST_TRIALS) % len(self.donors.matrix)


@dataclass(frozen=True)
class ModelGame:
    """Asks the model. With `quick`, through the shortcut past a pipeline's preprocessing."""

    trials: Trials
    facts: Records
    quick: bool = False

    def worth(self, owners: Ints, own: Flags, givers: Ints) -> Floats:
        """The score of each hybrid: the owner's values where `own`, else the giver's."""
        scores = self.trials.donors.scores(self.facts, owners, own, givers, self.quick)
        return scores[:, self.trials.column]

    def gains(self, owners: Ints, features: Ints, trials: Ints, differs: Flags) -> Floats:
        """Per owner's feature and trial, what the owner's value adds. Only asked where it differs.

        An owner's features share one hybrid per trial, and take one more each.
        """
        pair, trial = np.nonzero(differs)
        bases, base = np.unique(owners[pair] * MOST_TRIALS + trials[trial], return_inverse=True)
        base_owners, base_trials = np.divmod(bases, MOST_TRIALS)
        asked = np.r_[base_trials, trials[trial]]
        own, toggled = self.trials.coalitions[asked], (len(bases) + np.arange(len(pair)))
        own[toggled, features[pair]] ^= True
        worth = self.worth(np.r_[base_owners, owners[pair]], own, self.trials.givers[asked])
        gains = np.zeros(differs.shape)
        gains[differs] = (worth[toggled] - worth[base]) * (2 * own[toggled, features[pair]] - 1)
        return gains


@dataclass(frozen=True)
class Effects:
    """A score that is a sum of one effect per feature, or whose log-odds are.

    Linear and logistic regressions, scorecards and additive models are found so, whatever their
    library. An effect is measured by putting one value into the first donor's row.
    """

    trials: Trials
    is_logistic: bool
    origin: float  # the first donor's score, or its log-odds
    of_donors: Floats

    @classmethod
    def find(cls, trials: Trials) -> Self | None:
        """None unless the sum gives the model's own score for every donor."""
        donors = trials.donors

        def scores(rows: Floats) -> Floats:
            owners, own = np.zeros(len(rows), np.int64), np.zeros(rows.shape, bool)
            return donors.score(donors.filler, owners, own, rows).scores[:, trials.column]

        def one_by_one(rows: Floats) -> Floats:
            found = np.empty(rows.shape)
            for j, column in enumerate(rows.T):
                values, which = np.unique(column, return_inverse=True)
                probes = np.tile(donors.matrix[0], (len(values), 1))
                probes[:, j] = values
                found[:, j] = scores(probes)[which]
            return found

        links = [False, True] if donors.decision.kind == "probability" else [False]
        for rows in (donors.matrix[:_PROOF_DONORS], donors.matrix):  # most models fail on a few
            parts = chunks(len(rows), rows.shape[1])
            whole, single = np.concatenate([scores(rows[some]) for some in parts]), one_by_one(rows)
            fits = [cls._from(trials, link, whole[0], single) for link in links]
            fits = [f for f in fits if agree(f.score(f.of_donors.sum(axis=1)), whole).all()]
            if not (links := [fit.is_logistic for fit in fits]):
                return None
        return fits[0]

    @classmethod
    def _from(cls, trials: Trials, is_logistic: bool, first: float, scores: Floats) -> Self:
        origin = float(_link(np.array(first), is_logistic))
        return cls(trials, is_logistic, origin, _link(scores, is_logistic) - origin)

    def score(self, sums: Floats) -> Floats:
        return np.asarray(expit(self.origin + sums) if self.is_logistic else self.origin + sums)

    def game(self, facts: Records) -> "AdditiveGame":
        count, features = facts.matrix.shape
        model, found = ModelGame(self.trials, facts), []
        for some in chunks(count * features, features):
            owners, feature = np.divmod(some, features)
            own = feature[:, None] == np.arange(features)
            found.append(model.worth(owners, own, np.zeros(len(some), np.int64)))
        scores = np.concatenate(found).reshape(count, features)
        return AdditiveGame(self, _link(scores, self.is_logistic) - self.origin)


@dataclass(frozen=True)
class AdditiveGame:
    """Adds effects up, which is far cheaper than asking the model."""

    effects: Effects
    of_facts: Floats

    @property
    def trials(self) -> Trials:
        return self.effects.trials

    def worth(self, owners: Ints, own: Flags, givers: Ints) -> Floats:
        effects = np.where(own, self.of_facts[owners], self.effects.of_donors[givers])
        return self.effects.score(effects.sum(axis=1))

    def gains(self, owners: Ints, features: Ints, trials: Ints, differs: Flags) -> Floats:
        own = self.trials.coalitions[trials]
        donated = self.effects.of_donors[self.trials.givers[trials]]
        people, person = np.unique(owners, return_inverse=True)
        sums = (self.of_facts[people] @ own.T + (donated * ~own).sum(axis=1))[person]
        step = self.of_facts[owners, features, None] - donated.T[features]
        without = sums - step * own.T[features]
        return self.effects.score(without + step) - self.effects.score(without)

    def exact_values(self) -> Floats | None:
        """Without the logistic curve, a Shapley value is an effect less the donors' mean effect."""
        if self.effects.is_logistic:
            return None
        weights = self.trials.donors.weights
        return np.asarray(self.of_facts - np.average(self.effects.of_donors, 0, weights))


Game = ModelGame | AdditiveGame


def agree(scores: Floats, true: Floats) -> Flags:
    """Bar round-off, which grows with the largest score in each row."""
    size = np.maximum(np.abs(true).max(axis=-1, keepdims=True), 1)
    return np.asarray(np.abs(scores - true) <= _TOLERANCE * size)


def _link(scores: Floats, is_logistic: bool) -> Floats:
    """A probability of 0 or 1 gets finite log-odds, and then fails the proof if it matters."""
    return np.asarray(logit(np.clip(scores, 1e-300, 1 - 1e-16)) if is_logistic else scores)
