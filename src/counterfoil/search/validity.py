"""What it takes for a row to count as a foil. Searching, confirming and rechecking all ask here."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from counterfoil._arrays import Flags, Floats, Ints
from counterfoil._jit import jit
from counterfoil.model import Answers, Goal
from counterfoil.model.decision import NO_LABEL
from counterfoil.model.oracle import refuse_gaps
from counterfoil.moves import Moves
from counterfoil.moves.legal import apply_all
from counterfoil.search.durability import Guide, further
from counterfoil.search.engine import Engine
from counterfoil.search.lockstep import Asking, Call
from counterfoil.search.margin import Margin
from counterfoil.search.points import Point
from counterfoil.search.query import Query
from counterfoil.search.rating import Rating, judge
from counterfoil.table import Records

_CORNERS = 4  # numbers whose errors are tried in every combination; further ones repeat their signs
_NO_MARGIN = Margin()
_NO_RIVALS = np.empty((0, 2, 0))
_SETTLE_FOR = 0.3  # of the margin, where no row has all of it


@dataclass(frozen=True)
class Validity:
    """A row is valid if the model gives it the goal, and it passes whatever else is asked for."""

    goal: Goal
    fact_index: int  # in the batch
    fact_answers: Answers
    guide: Guide
    exact: bool = False  # never take a shortcut to the model
    robustness: float = 0.0  # also when each number slips by this share of its change
    durability: float = 0.0  # with this many usual margins, and when its numbers go further
    margin: Margin = _NO_MARGIN  # which that comes to
    under_rivals: bool = False  # also under each other version of the model
    with_trend: bool = False  # with no needed change against the model's overall trend
    is_weakened: bool = False  # it asks for less than the user did

    @classmethod
    def of(cls, engine: Engine, facts: Records, i: int, query: Query, exact: bool) -> Asking[Self]:
        """For fact `i`, whose own outcome the goal may depend on."""
        answers, *_ = yield Call(facts.matrix[i, None], i, exact)
        refuse_gaps(answers, facts, "the facts", np.array([i]))
        return cls.given(engine, i, query, answers, exact)

    @classmethod
    def given(cls, engine: Engine, i: int, query: Query, answers: Answers, exact: bool) -> Self:
        """For a fact with these answers."""
        goal, tastes = Goal.of(query.target, engine.oracle.decision, answers), query.settings.tastes
        guide = engine.noise.guide(goal, answers)
        if query.is_verbatim:
            return cls(goal, i, answers, guide, exact, tastes.robustness)
        durability = query.settings.durability
        buys = query.is_settled and not engine.base.space.offers.is_priced
        is_one_way = goal.label == NO_LABEL or np.count_nonzero(goal.accepted) < 2
        return cls(
            *(goal, i, answers, guide, exact, tastes.robustness, durability),
            margin=Margin.of(guide, durability, buys),
            under_rivals=bool(engine.rivals),
            with_trend=bool(durability > 0 and is_one_way),
        )

    @cached_property
    def of_fact(self) -> tuple[float, float]:
        """The fact's own margin and lead."""
        margins, leads = self.goal.rate(self.fact_answers)
        return margins.item(), leads.item()

    @property
    def is_fact_met(self) -> bool:
        """Whether the fact itself has the outcome."""
        return self.of_fact[0] > 0

    @property
    def can_prove(self) -> bool:
        """Whether a row that it never settles for is sure to miss the outcome."""
        return not self.robustness

    @property
    def is_plain(self) -> bool:
        """Whether a row is judged by the model's answer for that very row."""
        return self.work == 1

    @property
    def work(self) -> int:
        """About how many rows the model has to answer to judge one."""
        return 1

    def exactly(self, engine: Engine, facts: Records, query: Query) -> Asking[Self]:
        """What to start again with, if the model disagrees with its shortcut."""
        return self.of(engine, facts, self.fact_index, query, exact=True)

    def weaker(self, reached: float) -> Self | None:
        """What to settle for if no row is valid, given the best row's `Rating.shares`."""
        if not reached:
            return None
        if self.durability and not self.is_weakened and reached >= _SETTLE_FOR:
            less = self.durability * _SETTLE_FOR
            margin = Margin.of(self.guide, less, buys=self.margin.near_stake > 0)
            return replace(self, durability=less, margin=margin, is_weakened=True)
        if self.durability or self.under_rivals:
            return replace(self.weakest(), with_trend=self.with_trend)
        return replace(self, with_trend=False) if self.with_trend else None

    def weakest(self) -> Self:
        """The last that it would settle for."""
        is_less = bool(self.durability or self.under_rivals or self.is_weakened)
        plain = replace(self, durability=0.0, margin=_NO_MARGIN, under_rivals=False)
        return replace(plain, with_trend=False, is_weakened=is_less)

    def answers(self, rows: Floats) -> Asking[list[Answers]]:
        """The model's answers, then each rival's."""
        answers: list[Answers] = yield Call(rows, self.fact_index, self.exact)
        return answers

    def told(self, points: list[Point], ends: list[int]) -> Asking[list[Point]]:
        """The points as people are told of them. They part at `ends`: fact and miss, then foils."""
        yield from ()
        return points

    def rate_fact(self, moves: Moves) -> Rating:
        return self.judge(moves, moves.fact[None], [self.fact_answers])

    def rate(self, moves: Moves, rows: Floats) -> Asking[Rating]:
        tried, starts = self._slipped(moves, rows) if self.robustness else (rows, None)
        return self._rating(moves, rows, starts, (yield from self.answers(features(moves, tried))))

    def rate_beside(
        self, moves: Moves, rows: Floats, others: Floats
    ) -> Asking[tuple[Rating, list[Answers]]]:
        """Also gets the plain answers for some other rows, in the same call."""
        tried, starts = self._slipped(moves, rows) if self.robustness else (rows, None)
        answers = yield from self.answers(features(moves, np.concatenate([others, tried])))
        own, plain = slice(len(others), None), slice(len(others))
        rating = self._rating(moves, rows, starts, [each.take(own) for each in answers])
        return rating, [each.take(plain) for each in answers]

    def is_firm(self, moves: Moves, row: Floats) -> Asking[bool]:
        """Whether a row keeps its lead when its numbers go further. Asked of chosen rows alone."""
        if not self.durability:
            return True
        answers, *_ = yield from self.answers(features(moves, further([moves], row[None])[0]))
        return self.keeps_lead(answers)

    def keeps_lead(self, answers: Answers) -> bool:
        """Given the answers for a row that goes `further`."""
        return all(lead > 0 for lead in self.goal.rate(answers)[1].tolist())

    def trends(self, moves: Moves) -> Floats:
        """Per column, 1 or -1 for a lever that the model on the whole wants higher or lower."""
        _trends(moves, self.guide.surrogate.trends, trends := np.empty(len(moves.fact)))
        return trends

    @property
    def least_lead(self) -> float:
        """That any valid row has."""
        return min(self.margin.least, self.margin.most)

    def judge(self, moves: Moves, rows: Floats, answers: list[Answers]) -> Rating:
        (own, *others), rivals, rating = answers, _NO_RIVALS, np.empty((4, len(rows)))
        if self.under_rivals and others:
            rivals = np.array([*map(self.goal.rate, others)])
        judge(self.goal, self.guide, self.margin, moves, rows, *own, rivals, rating)
        return Rating(*rating)

    def _rating(
        self, moves: Moves, rows: Floats, starts: Ints | None, answers: list[Answers]
    ) -> Rating:
        if starts is None:
            return self.judge(moves, rows, answers)
        own = self.judge(moves, rows, [each.take(starts) for each in answers])
        margins, leads = (np.minimum.reduceat(each, starts) for each in self.goal.rate(answers[0]))
        return own._replace(
            margins=np.minimum(own.margins, margins), leads=np.minimum(own.leads, leads)
        )

    def _slipped(self, moves: Moves, rows: Floats) -> tuple[Floats, Ints]:
        """Each row, followed by itself with its numbers off either way; and where each starts."""
        is_number = ~(moves.is_category | moves.follows)
        slips = np.nan_to_num(rows - moves.fact) * self.robustness * is_number
        slips = np.where(moves.is_whole, np.trunc(slips * (1 + 1e-9)), slips)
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
        apply_all(moves, slipped)
        return slipped, starts


@jit
def _trends(moves: Moves, of_features: Floats, trends: Floats) -> None:
    for j, subject in enumerate(moves.subjects):
        trends[j] = of_features[subject] if subject >= 0 and not moves.follows[j] else 0.0


def against_trend(moves: Moves, trends: Floats, rows: Floats) -> Flags:
    return np.asarray((rows - moves.fact) * trends < 0)


def features(moves: Moves, rows: Floats) -> Floats:
    """The part of each row that the model gets."""
    return np.ascontiguousarray(rows[:, : moves.features])
