"""What it takes for a row to count as a foil. Searching, confirming and rechecking all ask here."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from counterfoil._arrays import Flags, Floats
from counterfoil.model import Answers, Goal
from counterfoil.model.oracle import refuse_gaps
from counterfoil.moves import Moves
from counterfoil.moves.constraints import with_derived
from counterfoil.search.engine import Engine
from counterfoil.search.lockstep import Asking, Call
from counterfoil.search.query import Query
from counterfoil.table import Records

_CORNERS = 4  # numbers whose errors are tried in every combination; further ones repeat their signs


@dataclass(frozen=True)
class Validity:
    """A row is valid if the model gives it the goal, also when its changed numbers slip."""

    goal: Goal
    fact_index: int  # in the batch
    fact_answers: Answers
    is_whole: Flags  # per feature
    robustness: float = 0.0  # the share of its change by which a number may slip
    exact: bool = False  # never take a shortcut to the model

    @classmethod
    def of(cls, engine: Engine, facts: Records, i: int, query: Query, exact: bool) -> Asking[Self]:
        """For fact `i`, whose own outcome the goal may depend on."""
        answers, *_ = yield Call(facts.matrix[i, None], i, exact)
        refuse_gaps(answers, facts, "the facts", np.array([i]))
        goal = Goal.of(query.target, engine.oracle.decision, answers)
        return cls(goal, i, answers, engine.is_whole, query.settings.tastes.robustness, exact)

    @property
    def is_plain(self) -> bool:
        """Whether it asks for nothing but the outcome. Only then can a search prove a negative."""
        return not self.robustness

    def weaker(self, fact: Floats) -> Self | None:
        """What to settle for if no row is valid."""
        return None

    def answers(self, rows: Floats) -> Asking[list[Answers]]:
        return (yield Call(rows, self.fact_index, self.exact))

    def rate_fact(self) -> tuple[Floats, Floats]:
        return self.goal.rate(self.fact_answers)

    def rate(self, moves: Moves, rows: Floats) -> Asking[tuple[Floats, Floats]]:
        """Each row's margin, which is positive if it is valid, and its lead."""
        if not self.robustness:
            return self.goal.rate((yield from self.answers(rows))[0])
        slipped, starts = self._slipped(moves, rows)
        margins, leads = self.goal.rate((yield from self.answers(slipped))[0])
        return np.minimum.reduceat(margins, starts), np.minimum.reduceat(leads, starts)

    def _slipped(self, moves: Moves, rows: Floats) -> tuple[Floats, np.ndarray]:
        """Each row, followed by itself with its numbers off either way; and where each starts."""
        is_number = ~(moves.is_category | moves.is_derived)
        slips = np.nan_to_num(rows - moves.fact) * self.robustness * is_number
        slips = np.where(self.is_whole, np.trunc(slips * (1 + 1e-9)), slips)
        ranks = np.cumsum(slips != 0, axis=1) - 1
        counts = np.where(ranks[:, -1] < 0, 1, 1 + 2 ** np.clip(ranks[:, -1] + 1, 0, _CORNERS))
        starts = np.cumsum(counts) - counts
        origins = np.repeat(np.arange(len(rows)), counts)
        corners = np.arange(len(origins)) - starts[origins] - 1  # -1 is the row itself
        signs = 2 * (corners[:, None] >> ranks[origins] % _CORNERS & 1) - 1
        slipped = rows[origins] + slips[origins] * signs * (corners >= 0)[:, None]
        # Overshooting stops at the limits, where the model is known to take the value.
        limited = np.clip(slipped, np.fmin(moves.low, moves.fact), np.fmax(moves.high, moves.fact))
        slipped = np.where(slips[origins] != 0, limited, slipped)
        with_derived(moves, slipped)
        return slipped, starts
