"""One fact's search as Python sees it: the steps that add rows, and asking the model about them."""

from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter
from typing import TypeAlias

import numpy as np

from counterfoil._arrays import Ints
from counterfoil.moves.enumeration import FEW_ROWS, count_rows
from counterfoil.search.candidates import Candidates
from counterfoil.search.edits import add_all
from counterfoil.search.lockstep import Asking, joint
from counterfoil.search.methods.auto import proposals, sweeps
from counterfoil.search.methods.auto.curves import Curves
from counterfoil.search.methods.auto.state import State, absorb, is_sparse
from counterfoil.search.methods.auto.tuning import TUNING
from counterfoil.search.problem import Problem
from counterfoil.search.pruning import Path

Expect: TypeAlias = Callable[["Run"], None]


class Run:
    """Keeps the compiled state in step with the candidates.

    It tells `expect` when a round may leave the best row as it is.
    """

    def __init__(self, candidates: Candidates, state: State, expect: Expect | None) -> None:
        self.candidates, self.state, self._expect = candidates, state, expect
        self.problem = problem = candidates.problem
        moves, width, self.effort = problem.moves, len(problem.fact), _effort(problem)
        self.is_brief = problem.effort < 1  # any foil will do
        # A foil with a margin need not be pressed to the line, unless that saves money.
        self.is_priced = problem.objective.per_price > 0
        self.is_content = (
            self.effort == 1 and problem.validity.durability > 0 and not self.is_priced
        )
        self.least_polish = TUNING.worth_a_call * self.is_content
        self.paths: list[Path] = []
        self._followed = "leads"
        self._learnt = 1  # rows of the archive
        self.legal_rows = count_rows(moves, np.zeros(width + 1), FEW_ROWS)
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
        best = self.candidates.archive.rows[self.candidates.shortlist.best]
        return is_sparse(self.problem.moves, best)

    @property
    def can_exhaust(self) -> bool:
        is_settled = self.is_content and self.has_foil
        most = TUNING.worth_exhausting if is_settled else FEW_ROWS
        is_few = self.legal_rows * self.problem.validity.work <= most
        # Of many rows with prices, few may be cheaper than the best so far.
        return not self.is_brief and (is_few or (self.is_priced and self.has_foil))

    @property
    def scope(self) -> float:
        """The dearer the best foil, the more rows are cheaper, and the more it pays to look."""
        least, most = TUNING.scopes
        if not self.has_foil:  # one that no single change gives is dear
            return least if self.is_brief else most / 2
        least, most = 1.0 if self.effort > 1 else least, 1.0 if self.is_brief else most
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
    ) -> Asking[None]:
        each = max(2 * TUNING.points, 3 * TUNING.levels // 2) * resolution + 2
        rows = max(each, TUNING.levels) * len(features) if least < np.inf else 0
        return sweeps.sweep(self._with_room(rows), features, centre, resolution, limit, least)

    def propose(self) -> Asking[None]:
        quota = TUNING.durable_quota if self.problem.validity.durability else TUNING.quota
        quota *= self.effort
        per_row = TUNING.content_tries if self.is_content else TUNING.tries
        tries = int(quota * per_row * self.scope**TUNING.tries_by_scope)
        # Beside its quota, it takes back and shrinks each change of the best row.
        return proposals.propose(self._with_room(quota + 2 * TUNING.sparse), quota, tries)

    def add_distant_rows(self, donors: int, strangers: int) -> Asking[None]:
        return sweeps.add_distant_rows(self._with_room(donors + strangers), donors, strangers)

    def add_all_legal_rows(self) -> bool:
        """Those that could still win; or none, if they turn out too many."""
        most = int(
            min(self.legal_rows, max(FEW_ROWS / self.problem.validity.work, TUNING.few_rows))
        )
        state, cursor = self._with_room(most), np.empty(len(self.problem.fact), np.int64)
        size = state.archive.size[0]
        if not (is_done := sweeps.exhaust(state, cursor, most)):
            state.archive.size[0] = size
        return is_done

    def ask(self) -> Asking[None]:
        """Have the model answer the rows that were added, if any, and learn from that."""
        if not (waiting := self.candidates.archive.size[0] - self.candidates.asked):
            return
        # A round that cannot fill its quota may well bring nothing better.
        if self._expect and waiting < TUNING.durable_quota and self.has_sparse_foil:
            self._expect(self)
        yield from self.candidates.ask()
        yield from self.learn()

    def learn(self) -> Asking[None]:
        """Catch up with the candidates, which pruning adds to as well."""
        state, start, self._learnt = self._with_room(0), self._learnt, self.candidates.asked
        if self._followed != "leads":
            state.archive.leads[start:] = getattr(state.archive, self._followed)[start:]
        return absorb(state, start)

    def follow_margin(self) -> None:
        """Forget the curves, and learn them of the margin itself in place of the lead."""
        # While no row gets the outcome, what a foil needs beyond it would only mislead.
        self._followed = "margins" if self.candidates.is_reachable else "plain_margins"
        self.state.archive.leads[:] = getattr(self.state.archive, self._followed)
        (curves,) = Curves.flat(self.problem.fact[None], self.effort)
        self.state = self.state._replace(curves=curves)

    def _with_room(self, rows: int) -> State:
        """The state, for compiled code that adds up to this many rows."""
        archive, shortlist = self.candidates.with_room(rows), self.candidates.shortlist
        if archive is not self.state.archive or shortlist is not self.state.shortlist:
            self.state = self.state._replace(archive=archive, shortlist=shortlist)
        return self.state


@partial(joint, by=attrgetter("constraints", "effort"))
def start(problems: Sequence[Problem], expects: Sequence[Expect | None]) -> list[Run]:
    effort, width = _effort(problems[0]), len(problems[0].fact)
    candidates = Candidates.of_each(problems, 8 * min(width, 100) + 200 * effort)
    return [*map(Run, candidates, State.of_each(candidates, effort), expects)]


def _effort(problem: Problem) -> int:
    return max(int(problem.effort), 1)
