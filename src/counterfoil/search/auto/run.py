"""One fact's search as Python sees it: it has kernels add rows, and the model answer them."""

import numpy as np

from counterfoil.search.auto.curves import Curves
from counterfoil.search.auto.state import State, absorb, is_lean
from counterfoil.search.job import Job
from counterfoil.search.lockstep import Asking

_CLOSEST_EFFORT = 16
_ROWS_PER_LOOK = 1_000  # at the clock, where there is a time limit


class Run:
    def __init__(self, job: Job) -> None:
        tastes = job.space.settings.tastes
        # With nothing but distance to minimise, the closest foil is what counts, so look harder.
        is_closest = tastes.realism == tastes.sparsity == 0
        self.effort = tastes.effort or (_CLOSEST_EFFORT if is_closest else 1)
        self.job, self.state = job, State.begin(job, self.effort)
        self.asked = 1  # rows of the archive that have their answers
        self.timed_out = self._by_margin = False

    @property
    def has_foil(self) -> bool:
        return bool(self.state.shortlist.places[0])

    @property
    def has_lean_foil(self) -> bool:
        state = self.state
        return is_lean(state.problem.moves, state.archive.rows[state.shortlist.places[0]])

    def is_late(self) -> bool:
        self.timed_out |= self.job.is_late
        return self.timed_out

    def with_room(self, rows: int) -> State:
        """The state, for a kernel that adds up to this many rows."""
        if (archive := self.state.archive.with_room(rows)) is not self.state.archive:
            self.state = self.state._replace(archive=archive)
        return self.state

    def ask(self, whole: bool = False) -> Asking[None]:
        """Have the model answer the new rows.

        Of very many, those left when time is up are lost, unless they are needed `whole`.
        """
        archive = self.state.archive
        start, end = self.asked, int(archive.size[0])
        most = end if whole or self.job.deadline == np.inf else _ROWS_PER_LOOK
        while self.asked < end and (self.asked == start or not self.is_late()):
            new = slice(self.asked, min(self.asked + most, end))
            margins, leads = yield from self.job.rate(archive.rows[new])
            archive.margins[new] = margins
            archive.leads[new] = margins if self._by_margin else leads
            self.asked = new.stop
        if self.asked > start:
            archive.size[0] = self.asked
            absorb(self.state, start, np.empty(self.asked))

    def reject(self, rows: list[int]) -> None:
        """These must not be returned, so others take their places."""
        self.state.archive.costs[rows] = np.inf
        absorb(self.state, self.asked, np.empty(self.asked))

    def go_by_margin(self) -> None:
        """Forget the curves, and learn them of the margin itself in place of the lead."""
        self._by_margin, self.state.archive.leads[:] = True, self.state.archive.margins
        self.state = self.state._replace(curves=Curves.flat(self.job.fact, self.effort))

    def best_miss(self) -> int:
        """The cheapest of the rows that come nearest; the fact itself if none comes nearer."""
        archive = self.state.archive
        margins, costs = archive.margins[: self.asked], archive.costs[: self.asked]
        is_cheap = costs < self.state.shortlist.ratings[0] / 2
        margins = np.where(is_cheap & (margins < 0), margins, -np.inf)
        near = margins >= margins.max() - 0.02 * (margins.max() - margins[0])
        return int(np.where(near, costs, np.inf).argmin())
