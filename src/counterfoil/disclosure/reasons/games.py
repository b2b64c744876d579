"""Scores of hybrids, which mix a fact's values with a donor's, and what each value adds to them.

Every fact meets the same sequence of trials. A trial is a donor and a coalition: the features that
take the fact's value. So no result depends on the batch, or on the seed.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from counterfoil._arrays import Flags, Floats, Ints
from counterfoil.disclosure.donors import Donors
from counterfoil.table import Records

MOST_TRIALS = 8_192
_TOLERANCE = 1e-5  # of a score; a sum in single precision is no better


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

    @property
    def links(self) -> list[bool]:
        """Whether a sum inside the model could be the score's log-odds, rather than the score."""
        return [False, True] if self.donors.decision.kind == "probability" else [False]

    def scores(self, rows: Floats) -> Floats:
        """The model's, for rows that hold donors' values only."""
        return self.donors.score_donated(rows).scores[:, self.column]


@dataclass(frozen=True)
class Game(ABC):
    """Scores the hybrids of some facts."""

    trials: Trials

    @abstractmethod
    def worth(self, owners: Ints, own: Flags, givers: Ints) -> Floats:
        """The score of each hybrid: the owner's values where `own`, else the giver's."""

    def gains(self, owners: Ints, features: Ints, trials: Ints, differs: Flags) -> Floats:
        """Per owner's feature and trial, what the owner's value adds. Only asked where it differs.

        An owner's features share one hybrid per trial, and take one more each.
        """
        (pair, trial), (people, person) = (
            np.nonzero(differs),
            np.unique(owners, return_inverse=True),
        )
        is_base = np.zeros((len(people), len(trials)), bool)
        is_base[person[pair], trial] = True
        base = np.cumsum(is_base).reshape(is_base.shape)[person[pair], trial] - 1
        base_people, base_trials = np.nonzero(is_base)
        asked = trials[np.r_[base_trials, trial]]
        own, toggled = self.trials.coalitions[asked], len(base_trials) + np.arange(len(pair))
        own[toggled, features[pair]] ^= True
        worth = self.worth(np.r_[people[base_people], owners[pair]], own, self.trials.givers[asked])
        gains = np.zeros(differs.shape)
        gains[differs] = (worth[toggled] - worth[base]) * (2 * own[toggled, features[pair]] - 1)
        return gains

    def exact_values(self) -> Floats | None:
        """Each fact's Shapley values, if a formula gives them."""
        return None


@dataclass(frozen=True)
class ModelGame(Game):
    """Asks the model. With `quick`, through the shortcut past a pipeline's preprocessing."""

    facts: Records
    quick: bool = False

    def worth(self, owners: Ints, own: Flags, givers: Ints) -> Floats:
        scores = self.trials.donors.scores(self.facts, owners, own, givers, self.quick)
        return scores[:, self.trials.column]


def agree(scores: Floats, true: Floats) -> Flags:
    """Bar round-off, which grows with the largest score in each row."""
    size = np.abs(true).max(axis=-1, keepdims=True)
    return np.asarray(np.abs(scores - true) <= _TOLERANCE * size)


def to_sums(scores: Floats, is_logistic: bool) -> Floats:
    """A probability of 0 or 1 gets finite log-odds, and then fails the proof if it matters."""
    return np.asarray(logit(np.clip(scores, 1e-300, 1 - 1e-16)) if is_logistic else scores)


def to_scores(sums: Floats, is_logistic: bool) -> Floats:
    return np.asarray(expit(sums) if is_logistic else sums)
