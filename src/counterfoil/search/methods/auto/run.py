"""One fact's search as Python sees it: the steps that add rows, and asking the model about them."""

from functools import partial

import numpy as np

from counterfoil._arrays import Ints
from counterfoil.search.candidates import Candidates
from counterfoil.search.edits import add_all
from counterfoil.search.finish import rehearse_finishing
from counterfoil.search.lockstep import Asking
from counterfoil.search.methods.auto import proposals, sweeps
from counterfoil.search.methods.auto.curves import Curves
from counterfoil.search.methods.auto.state import State, absorb, is_sparse
from counterfoil.search.methods.auto.tuning import TUNING
from counterfoil.search.problem import Problem


class Run:
    """Keeps the compiled state in step with the candidates."""

    def __init__(self, problem: Problem) -> None:
        settings, moves, width = problem.settings, problem.moves, len(problem.fact)
        self.effort = settings.tastes.effort or (
            TUNING.closest_effort if settings.is_closest else 1
        )
        self.problem = problem
        self.candidates = Candidates(problem, 8 * min(width, 100) + 200 * self.effort)
        self.state, self._followed = State.of(self.candidates, self.effort), "leads"
        self.legal_rows = sweeps.count_rows(moves, np.zeros(width + 1), TUNING.exhaustible)
        self.movable = (moves.first < moves.stop).nonzero()[0]
        self.is_wide = len(self.movable) > 2 * TUNING.close_looks
        if problem.known is not None:
            add_all(self._with_room(len(problem.known)).archive, problem.known)

    @property
    def best_cost(self) -> float:
        """Infinite while no row is valid."""
        return float(self.state.shortlist.ratings[0])

    @property
    def has_foil(self) -> bool:
        return bool(self.state.shortlist.places[0])

    @property
    def has_sparse_foil(self) -> bool:
        best = self.state.archive.rows[self.state.shortlist.places[0]]
        return is_sparse(self.problem.moves, best)

    @property
    def can_exhaust(self) -> bool:
        is_worth_it = not (self.problem.is_hint or self.problem.validity.is_dear)
        is_settled = self.problem.is_content and self.has_foil
        return is_worth_it and self.legal_rows <= (
            TUNING.worth_exhausting if is_settled else TUNING.exhaustible
        )

    @property
    def scope(self) -> float:
        """The dearer the best foil, the more rows are cheaper, and the more it pays to look."""
        if not self.has_foil:
            return 0.3 if self.problem.is_hint else 2.0  # one that no single change gives is dear
        least, most = 1.0 if self.effort > 1 else 0.3, 1.0 if self.problem.is_hint else 4.0
        return min(max(self.best_cost / TUNING.usual_cost, least), most)

    def promising(self, most: int) -> Ints:
        """All features that can move; of a wide table, those that gain most for their cost."""
        if not self.is_wide:
            return self.movable
        curves = self.state.curves
        worth = (curves.gains / (curves.base_costs + 1e-9)).max(axis=1)[self.movable]
        return np.sort(self.movable[np.argsort(-worth, kind="stable")[:most]])

    def sweep(
        self,
        features: Ints,
        resolution: int,
        centre: int = 0,
        limit: float = np.inf,
        least: float = -np.inf,
    ) -> None:
        each = max(2 * TUNING.points, 3 * TUNING.levels // 2) * resolution + 2
        rows = max(each, TUNING.levels) * len(features) if least < np.inf else 0
        sweeps.sweep(self._with_room(rows), features, centre, resolution, limit, least)

    def propose(self) -> None:
        problem = self.problem
        quota = TUNING.durable_quota if problem.validity.durability else TUNING.quota
        quota *= self.effort * (1 + problem.n // 6)
        per_row = TUNING.content_tries if problem.is_content else TUNING.tries
        tries = int(quota * per_row * self.scope**0.75)
        # Beside its quota, it takes back and shrinks each change of each chosen row.
        proposals.propose(self._with_room(quota + 2 * problem.n * TUNING.sparse), quota, tries)

    def add_distant_rows(self, donors: int, strangers: int) -> None:
        sweeps.add_distant_rows(self._with_room(donors + strangers), donors, strangers)

    def add_all_legal_rows(self) -> None:
        cursor = np.empty(len(self.problem.fact), np.int64)
        sweeps.exhaust(self._with_room(int(self.legal_rows)), cursor)

    def ask(self) -> Asking[None]:
        """Have the model answer the rows that were added, if any, and learn from that."""
        problem, start, archive = self.problem, self.candidates.asked, self.state.archive
        if not (waiting := archive.size[0] - start):
            return
        # A round that cannot fill its quota may well bring nothing better.
        if (
            problem.foresight
            and waiting < TUNING.durable_quota * problem.n
            and self.has_sparse_foil
        ):
            best = archive.rows[self.state.shortlist.chosen()]
            problem.foresight.expect(partial(rehearse_finishing, problem, best))
        yield from self.candidates.ask()
        archive.leads[start:] = getattr(archive, self._followed)[start:]
        absorb(self.state, start, np.empty(self.candidates.asked))

    def follow_margin(self) -> None:
        """Forget the curves, and learn them of the margin itself in place of the lead."""
        # While no row gets the outcome, what a foil needs beyond it would only mislead.
        self._followed = "margins" if self.candidates.is_reachable else "plain_margins"
        self.state.archive.leads[:] = getattr(self.state.archive, self._followed)
        self.state = self.state._replace(curves=Curves.flat(self.problem.fact, self.effort))

    def _with_room(self, rows: int) -> State:
        """The state, for compiled code that adds up to this many rows."""
        if (archive := self.candidates.with_room(rows)) is not self.state.archive:
            self.state = self.state._replace(archive=archive)
        return self.state
