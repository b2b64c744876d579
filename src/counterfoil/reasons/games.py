"""Scores of hybrids, which mix a fact's values with a donor's, and what each value adds to them.

Every fact meets the same sequence of trials. A trial is a donor and a coalition: the features that
take the fact's value. So no result depends on the batch, or on the seed.

This is Owen's sampling, on Sobol points. Hybrids are scored the cheapest way that fits: by adding
effects, from a boosted model's masks, from a forest's trees, by a pipeline's last step, or by the
whole model. The first two must give the model's own score for every row of the baseline, and the
next two for 100 of them. All four must give it for each fact and seven of its hybrids.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from counterfoil._arrays import Flags, Floats, Ints
from counterfoil.disclosure.donors import Donors, chunks
from counterfoil.model.blame import blaming
from counterfoil.model.structure.links import Curve
from counterfoil.model.structure.preparation import Preparation, Probes
from counterfoil.model.structure.structure import is_ordinary
from counterfoil.table import Records, changed

MOST_TRIALS = 8_192
_MOST_CELLS = 20_000_000  # of the donors, once they are prepared
_CELLS_AT_ONCE = 490_000  # of hybrids: what one call of the model takes
_PROBED_NUMBERS = 64  # per feature, to see which columns follow from it
_TOLERANCE = 1e-5  # of a score; a sum in single precision is no better


@dataclass(frozen=True)
class Trials:
    """Owen's sampling: each feature joins a coalition with a chance that is uniform over trials.

    Sobol points spread any first few trials evenly, over the coalitions and over the donors in the
    order of the feature that is tried. They lie closer at both ends of that order, where a few
    donors can have large effects, and their `weights` make up for that.
    """

    donors: Donors
    mix: tuple[float, ...]  # what each of the model's scores counts in the one that is explained

    def mixed(self, scores: Floats) -> Floats:
        return np.asarray(scores @ self.mix)

    @property
    def coalitions(self) -> Flags:
        return self._drawn[1]

    @cached_property
    def givers(self) -> Ints:
        """Per feature that is tried, each trial's donor."""
        donors, places = self.donors, (1 - np.cos(np.pi * self._drawn[0])) / 2
        scores, givers = self.mixed(donors.answers.scores).astype(np.float32), []
        for values in donors.matrix.T:
            order = np.lexsort((scores, values))
            shares = np.cumsum(donors.weights[order])
            givers.append(order[np.searchsorted(shares / shares[-1], places)])
        return np.array(givers, np.int32)

    @cached_property
    def weights(self) -> Floats:
        return np.asarray(np.pi / 2 * np.sin(np.pi * self._drawn[0]))

    @cached_property
    def _drawn(self) -> tuple[Floats, Flags]:
        return draw(self.donors.matrix.shape[1], MOST_TRIALS)

    @property
    def curves(self) -> list[Curve]:
        """Those that could lead from a sum inside the model to the score."""
        is_probability = self.donors.decision.kind == "probability"
        return ["identity", "logistic"] if is_probability else ["identity"]

    def scores(self, rows: Floats) -> Floats:
        """The model's, for rows that hold donors' values only."""
        return self.mixed(self.donors.score_donated(rows).scores)


@dataclass(frozen=True)
class Game(ABC):
    """Scores the hybrids of some facts."""

    trials: Trials
    asks_model: ClassVar[bool] = False

    @abstractmethod
    def worth(self, owners: Ints, own: Flags, givers: Ints) -> Floats:
        """The score of each hybrid: the owner's values where `own`, else the giver's."""

    @abstractmethod
    def gains(self, owners: Ints, features: Ints, trials: slice, differs: Flags) -> Floats:
        """Per pair of an owner and a feature, and per trial, what the owner's value adds.

        That is 0 unless the donor's value `differs`.
        """

    @property
    def room(self) -> int:
        """How many gains it is worth working out on the chance that they save a call."""
        return 0

    def exact_values(self) -> Floats | None:
        """Each fact's Shapley values, if a formula gives them."""
        return None


@dataclass(frozen=True)
class ModelGame(Game):
    """Asks the whole model."""

    asks_model = True
    facts: Records

    @property
    def room(self) -> int:
        return self.trials.donors.engine.oracle.cheap_rows

    def worth(self, owners: Ints, own: Flags, givers: Ints) -> Floats:
        return self.trials.mixed(self.trials.donors.scores(self.facts, owners, own, givers))

    def gains(self, owners: Ints, features: Ints, trials: slice, differs: Flags) -> Floats:
        gains = np.zeros(differs.shape)
        pairs, steps = np.nonzero(differs)
        for some in chunks(len(pairs), 2 * self.facts.matrix.shape[1], _CELLS_AT_ONCE):
            pair, trial = np.tile(pairs[some], 2), np.tile(steps[some], 2) + trials.start
            own, rows = self.trials.coalitions[trial], np.arange(len(pair))
            own[rows, features[pair]] = rows < len(some)
            worth = self.worth(owners[pair], own, self.trials.givers[features[pair], trial])
            gains[pairs[some], steps[some]] = np.subtract(*np.split(worth, 2))
        return gains


def draw(features: int, count: int) -> tuple[Floats, Flags]:
    """Per trial, its place from 0 to 1 among the donors, and its coalition."""
    from scipy.stats import qmc  # slow to import

    points = qmc.Sobol(features + 2, seed=0).random(count)
    return points[:, 0].copy(), points[:, 2:] < points[:, 1:2]


def prepared_donors(
    donors: Donors, numbers: Callable[[Any], Floats]
) -> tuple[Preparation, Floats] | None:
    """The model's preparation, if it is column-wise, and the donors after it."""
    box, probes = donors.engine.oracle.box, Probes.of(donors.matrix)
    for j in np.flatnonzero(~donors.questionnaire.schema.is_category):
        ends = np.linspace(0, len(own := probes.values[j]) - 1, _PROBED_NUMBERS).astype(int)
        probes.values[j] = own[np.unique(ends)]
    with blaming(box, donors.filler, "a fact or a variation of it"):
        found = Preparation.find(box, numbers, probes, donors.as_records)
        if not found or len(found.features) * len(donors.matrix) > _MOST_CELLS:
            return None
        rows = found.of(*donors.as_records(donors.matrix))
    if changed(rows, rows[0])[:, found.features < 0].any():
        return None
    # A column that no donor varies goes with the first feature.
    return replace(found, features=np.maximum(found.features, 0)), rows


def prepared_facts(donors: Donors, preparation: Preparation, facts: Records) -> Floats:
    """By the shortcut where it has all cells. Each fact's scores are checked later."""
    if not (shortcut := donors.engine.oracle.shortcut) or not is_ordinary(facts).all():
        return preparation.of(facts)
    return preparation.numbers(shortcut.preparation.shaped(shortcut.start(facts).prepared))


def agree(scores: Floats, true: Floats) -> Flags:
    """Bar round-off, which grows with the largest score in each row."""
    size = np.abs(true).max(axis=-1, keepdims=True)
    return np.asarray(np.abs(scores - true) <= _TOLERANCE * size)
