"""What a search method is given for one fact, and what it gives back."""

import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from counterfoil._arrays import Flags, Floats, Frame
from counterfoil.density import KDE
from counterfoil.model import Answers, Goal
from counterfoil.moves import Space
from counterfoil.moves.space import with_derived
from counterfoil.search.findings import Trace
from counterfoil.search.lockstep import Asking
from counterfoil.search.problem import Problem
from counterfoil.table import Records, changed

_CORNERS = 4  # numbers whose errors are tried in every combination; further ones repeat their signs


class Outcome(NamedTuple):
    paths: list[tuple[Floats, float]]  # per foil: the rows of its steps, ending in it, and its cost
    nearest_miss: Floats | None
    exhausted: bool  # every legal row was tried
    timed_out: bool
    trace: Trace | None = None


@dataclass(frozen=True)
class Job:
    problem: Problem
    space: Space
    goal: Goal
    answers: Answers  # for the fact
    n: int
    shown: Floats
    seed: int
    deadline: float
    strides: Floats  # per number, the size of an exploring step
    is_whole: Flags
    sample: Floats
    sample_answers: Answers
    kde: KDE
    facts: Records  # the whole batch
    position: int  # of this fact in it

    @property
    def fact(self) -> Floats:
        return self.problem.moves.fact

    @property
    def is_late(self) -> bool:
        return time.monotonic() >= self.deadline

    def frame(self, rows: Floats) -> Frame:
        """Rows of the matrix in the data's own columns and dtypes."""
        return self.facts.for_user(rows, np.full(len(rows), self.position))

    def changes(self, row: Floats) -> list[int]:
        """The features that `row` changes, bar those that only follow."""
        moves = self.problem.moves
        return np.flatnonzero(changed(row, moves.fact) & ~moves.is_derived).tolist()

    def rate(self, rows: Floats) -> Asking[tuple[Floats, Floats]]:
        """Margins and leads; with `robustness`, the worst when changed numbers are a little off."""
        if not (error := self.space.settings.tastes.robustness):
            return self.goal.rate((yield rows))
        moves = self.problem.moves
        slips = np.nan_to_num(rows - moves.fact) * error * ~(moves.is_category | moves.is_derived)
        slips = np.where(self.is_whole, np.trunc(slips * (1 + 1e-9)), slips)
        ranks = np.cumsum(slips != 0, axis=1) - 1
        counts = np.where(ranks[:, -1] < 0, 1, 1 + 2 ** np.clip(ranks[:, -1] + 1, 0, _CORNERS))
        starts = np.cumsum(counts) - counts
        owners = np.repeat(np.arange(len(rows)), counts)
        corners = np.arange(len(owners)) - starts[owners] - 1  # -1 is the row itself
        signs = 2 * (corners[:, None] >> ranks[owners] % _CORNERS & 1) - 1
        shaken = rows[owners] + slips[owners] * signs * (corners >= 0)[:, None]
        # Overshooting stops at the limits, where the model is known to take the value.
        shaken = np.where(
            slips[owners] != 0,
            np.clip(shaken, np.fmin(moves.low, moves.fact), np.fmax(moves.high, moves.fact)),
            shaken,
        )
        with_derived(moves, shaken)
        margins, leads = self.goal.rate((yield shaken))
        return np.minimum.reduceat(margins, starts), np.minimum.reduceat(leads, starts)
