"""Any other pipeline: only its last step is asked, about mixes of rows that are prepared once."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from counterfoil._arrays import Flags, Floats, Ints
from counterfoil.disclosure.donors import chunks, finite
from counterfoil.model.blame import blaming
from counterfoil.model.structure.preparation import Preparation, dense
from counterfoil.reasons.games import Game, Trials, agree, prepared_donors, prepared_facts
from counterfoil.reasons.loops import mix_both_ways
from counterfoil.table import Records

_CELLS_PER_CALL = 150_000  # more leave the processor's cache, which halves a network's speed
_LEAST_ROWS = 2_000  # or the calls themselves would take the time
_PROOF = 100  # donors
_REBUILT = np.ndarray | pd.DataFrame | sparse.spmatrix | sparse.sparray  # by `shaped`


@dataclass(frozen=True)
class LastStep:
    trials: Trials
    preparation: Preparation
    of_donors: Floats

    @classmethod
    def find(cls, trials: Trials) -> Self | None:
        """None unless the last step takes plain numbers, and then gives the model's own scores."""
        donors = trials.donors
        prepared = donors.engine.oracle.box.is_pipeline and prepared_donors(donors, dense)
        if not prepared or not isinstance(prepared[0].like, _REBUILT):
            return None
        return cls(trials, *prepared).proved()

    def proved(self) -> Self | None:
        try:
            scores = self.scores(self.of_donors[:_PROOF].copy())
        except Exception:  # such as a step that needs its categories as such
            return None
        true = self.trials.scores(self.trials.donors.matrix[:_PROOF])
        return self if agree(scores, true).all() else None

    def scores(self, rows: Floats) -> Floats:
        """Of prepared rows, which the model may edit."""
        output = self.preparation.box.finish(self.preparation.shaped(rows), False, quick=True)
        return self.trials.mixed(self.trials.donors.decision.answers(output).scores)

    def game(self, facts: Records) -> Game:
        of_facts = prepared_facts(self.trials.donors, self.preparation, facts)
        return LastStepGame(self.trials, self, facts, of_facts)


@dataclass(frozen=True)
class LastStepGame(Game):
    asks_model = True
    step: LastStep
    facts: Records
    of_facts: Floats

    def worth(self, owners: Ints, own: Flags, givers: Ints) -> Floats:
        own = own[:, self.step.preparation.features]
        return self._scores(np.where(own, self.of_facts[owners], self.step.of_donors[givers]))

    def gains(self, owners: Ints, features: Ints, trials: slice, differs: Flags) -> Floats:
        known, gains = self.step.preparation, np.zeros(differs.shape)
        width = len(known.features)
        coalitions = np.ascontiguousarray(self.trials.coalitions[trials][:, known.features])
        pairs, steps = np.nonzero(differs)
        for some in chunks(len(pairs), 2 * width, max(_CELLS_PER_CALL, _LEAST_ROWS * width)):
            pair, step, rows = pairs[some], steps[some], np.empty((2, len(some), width))
            givers = self.trials.givers[features[pair], step + trials.start]
            mix_both_ways(
                self.of_facts,
                self.step.of_donors,
                known.features,
                coalitions,
                np.column_stack([owners[pair], givers, features[pair], step]),
                rows,
            )
            scores = finite(self._scores(rows.reshape(-1, width)))
            gains[pair, step] = scores[: len(some)] - scores[len(some) :]
        return gains

    def _scores(self, rows: Floats) -> Floats:
        with blaming(self.step.preparation.box, self.facts, "a fact or a variation of it"):
            return self.step.scores(rows)
