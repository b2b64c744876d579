"""The rows of one search as Python sees them: compiled code adds them, and the model answers."""

from collections.abc import Callable, Sequence
from typing import Self

import numpy as np

from counterfoil._arrays import Floats
from counterfoil._jit import jit_each
from counterfoil.model import Answers
from counterfoil.search.archive import Archive
from counterfoil.search.lockstep import Asking, joint
from counterfoil.search.method import Miss
from counterfoil.search.problem import Problem
from counterfoil.search.rating import Rating
from counterfoil.search.shortlist import Shortlist, rank

_ROWS_PER_LOOK = 1_000  # at the clock, where there is a time limit
_rank: Callable[..., Asking[None]] = joint(jit_each(rank))


class Candidates:
    """An archive of rows with their costs and margins, and a shortlist of the best valid ones."""

    def __init__(self, problem: Problem, archive: Archive, shortlist: Shortlist) -> None:
        self.problem, self.archive, self.shortlist = problem, archive, shortlist
        self._keep(slice(1), problem.validity.rate_fact(problem.moves))
        self.asked = 1  # rows of the archive that have their answers

    @classmethod
    def of_each(cls, problems: Sequence[Problem], capacity: int) -> list[Self]:
        archives = Archive.of_each(np.array([problem.fact for problem in problems]), capacity)
        return [*map(cls, problems, archives, Shortlist.empty([own.shown for own in problems]))]

    @property
    def is_reachable(self) -> bool:
        """Whether any row gets the outcome, valid or not."""
        return bool(self.archive.plain_margins[: self.asked].max() > 0)

    @property
    def nearness(self) -> float:
        """How near the best row is to the outcome; or, once one has that, to being valid."""
        return float(self._followed.max())

    @property
    def miss(self) -> Miss:
        """How near the rows came. A rejected one counts for next to nothing."""
        archive, asked, nearest = self.archive, slice(self.asked), self.best_miss()
        rating = Rating(*(getattr(archive, part)[asked] for part in Rating._fields))
        shares = np.where(archive.costs[asked] < np.inf, rating.shares, 1e-9 * rating.shares)
        return Miss.of(archive.rows[nearest].copy() if nearest else None, archive.rows, shares)

    def with_room(self, rows: int) -> Archive:
        """The archive, for compiled code that adds up to this many rows."""
        self.archive = self.archive.with_room(rows)
        return self.archive

    def ask(self, whole: bool = False) -> Asking[None]:
        """Have the model answer the new rows.

        Of very many, those left when time is up are lost, unless they are needed `whole`.
        """
        archive = self.archive
        start, end = self.asked, int(archive.size[0])
        most = end if whole or self.problem.deadline == np.inf else _ROWS_PER_LOOK
        while self.asked < end and (self.asked == start or not self.problem.is_late):
            new = slice(self.asked, min(self.asked + most, end))
            rating = yield from self.problem.validity.rate(self.problem.moves, archive.rows[new])
            self._keep(new, rating)
            self.asked = new.stop
        if self.asked > start:
            archive.size[0] = self.asked
            yield from _rank(self.problem.objective, archive, self.shortlist, start, self.asked)

    def ask_beside(self, others: Floats) -> Asking[Answers]:
        """Have the model answer all new rows, and in the same call some that are no candidates."""
        problem, archive, start = self.problem, self.archive, self.asked
        new = slice(start, int(archive.size[0]))
        rating, answers = yield from problem.validity.rate_beside(
            problem.moves, archive.rows[new], others
        )
        self._keep(new, rating)
        self.asked = new.stop
        yield from _rank(problem.objective, archive, self.shortlist, start, self.asked)
        return answers[0]

    def reject(self, rows: list[int]) -> None:
        """These must not be returned, so others take their places."""
        self.archive.costs[rows] = np.inf
        rank(self.problem.objective, self.archive, self.shortlist, self.asked, self.asked)

    def settle(self, i: int) -> None:
        """Take a row for a foil. The shortlist is then for the next one."""
        diversity = self.problem.settings.tastes.diversity
        if self.problem.objective.per_price:  # options still differ, but come cheapest first
            diversity *= 1e-9
        self.shortlist = self.shortlist.after(self.archive.rows[i], diversity)
        self.reject([i])

    def best_miss(self) -> int:
        """The cheapest of the rows that come nearest; the fact itself if none comes nearer."""
        margins, costs = self._followed, self.archive.costs[: self.asked]
        is_cheap = costs < self.shortlist.ratings[0] / 2
        margins = np.where(is_cheap & (margins < 0), margins, -np.inf)
        if margins.max() == -np.inf:
            return 0
        near = margins >= margins.max() - 0.02 * (margins.max() - margins[0])
        return int(np.where(near, costs, np.inf).argmin())

    @property
    def _followed(self) -> Floats:
        margins = self.archive.margins if self.is_reachable else self.archive.plain_margins
        return margins[: self.asked]

    def _keep(self, rows: slice, rating: Rating) -> None:
        own = self.archive
        own.margins[rows], own.leads[rows], own.plain_margins[rows], own.risks[rows] = rating
