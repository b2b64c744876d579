"""The order of the default search's work for one fact."""

import time
from operator import itemgetter

import numpy as np

from counterfoil._arrays import Floats
from counterfoil.search.auto.curves import Curves
from counterfoil.search.auto.proposals import propose
from counterfoil.search.auto.state import DONORS, State, absorb
from counterfoil.search.auto.sweeps import (
    LEVELS,
    POINTS,
    count_rows,
    exhaust,
    leap,
    reverts,
    sweep,
)
from counterfoil.search.job import Job, Outcome
from counterfoil.search.lockstep import Asking
from counterfoil.search.steps import plan
from counterfoil.table import changed

_QUOTA = 44  # rows per round
_TRIES = 3  # proposals per row of the quota
_ROUNDS = 8
_CLOSEST_EFFORT = 12
_PROGRESS = 1.02  # a round that gains less than this has stalled
_RESCUES = 6
_EXHAUSTIBLE = 20_000  # rows


def search(job: Job) -> Asking[Outcome]:
    run = _Run(job)
    yield from run.explore()
    yield from run.rescue()
    if run.has_foil:
        yield from run.improve()
    exhausted = yield from run.exhaust()
    paths = yield from run.prune()
    miss = None if paths else run.nearest_miss()
    # A row may reach the goal and yet not be robust, so then nothing is proved.
    is_proof = exhausted and job.space.is_complete and not job.space.settings.tastes.robustness
    return Outcome(paths, miss, is_proof, run.timed_out)


def _quality(ratings: Floats) -> float:
    return float((1 / (ratings + 1e-9)).sum())  # an empty place counts as 0


class _Run:
    def __init__(self, job: Job) -> None:
        self.job, self.timed_out, self.by_margin = job, False, False
        tastes = job.space.settings.tastes
        # With nothing but distance to minimise, the closest foil is what counts, so look harder.
        self.effort = tastes.effort or (
            _CLOSEST_EFFORT if tastes.realism == tastes.sparsity == 0 else 1
        )
        self.quota = _QUOTA * self.effort * (1 + job.n // 6)
        self.state = State.begin(job, self.quota, self.effort)
        self.asked, self.surcharge = 1, 0.0

    @property
    def has_foil(self) -> bool:
        return bool(self.state.shortlist.places[0])

    def explore(self) -> Asking[None]:
        self._sweep(0, 1, np.inf)
        leap(self._room(3), 3, 0)
        yield from self._ask()
        if not self.has_foil:
            yield from self._round()

    def rescue(self) -> Asking[None]:
        """Climb from the nearest miss, and look further afield, until any row is valid."""
        for turn in range(_RESCUES):
            if self.has_foil or self._is_late():
                return
            archive = self.state.archive
            if turn == 1:  # the lead has misled, so go by the margin itself
                self.by_margin, archive.leads[:] = True, archive.margins
                self.state = self.state._replace(curves=Curves.flat(archive.rows[0], self.effort))
            self._sweep(self._best_miss(), 1 + turn // 2, np.inf)
            strangers = 100 * turn
            leap(self._room(DONORS + strangers), DONORS if turn else DONORS // 4, strangers)
            yield from self._ask()
            if not self.has_foil:
                yield from self._round()

    def improve(self) -> Asking[None]:
        stalls = 0
        for turn in range(_ROUNDS * self.effort):
            if self._is_late():
                return
            ratings = self.state.shortlist.ratings[: self.state.shortlist.wanted]
            if turn == 1 and self.effort > 1:
                self._sweep(0, self.effort, ratings[0])
            before = _quality(ratings)
            yield from self._round()
            stalls = (
                0 if _quality(ratings) > before * _PROGRESS ** (1 / self.effort) else stalls + 1
            )
            # An odd foil is where more work pays: a plain one may lie in quite another direction.
            patience = 1 + self.effort // 2 + 2 * (self.surcharge > 0.5) // self.job.n
            if stalls >= patience and turn > 0:
                return

    def exhaust(self) -> Asking[bool]:
        """Try all that is left, where the legal rows are few."""
        features = len(self.job.problem.moves.fact)
        rows = count_rows(self.state, np.zeros(features + 1))
        if rows > _EXHAUSTIBLE or self._is_late():
            return False
        exhaust(self._room(int(rows)), np.empty(features, np.int64))
        yield from self._ask()
        return True

    def prune(self) -> Asking[list[tuple[Floats, float]]]:
        """The chosen foils' steps and costs, once each is known to have no needless change."""
        while True:
            chosen = self.state.shortlist.chosen()
            reverted = [self._reverts(i) for i in chosen]
            yield from self._ask()
            if chosen != self.state.shortlist.chosen():
                continue
            archive = self.state.archive
            rejected = self._redundant(chosen, reverted)
            paths = [] if rejected else [plan(self.job, archive.rows[i]) for i in chosen]
            rejected += [i for i, steps in zip(chosen, paths, strict=False) if steps is None]
            if not rejected:
                found = zip(paths, archive.costs[chosen].tolist(), strict=True)
                return sorted(((s, cost) for s, cost in found if s is not None), key=itemgetter(1))
            archive.costs[rejected] = np.inf
            absorb(self.state, self.asked, np.empty(self.asked))

    def _redundant(self, chosen: list[int], reverted: list[dict[int, int]]) -> list[int]:
        """A chosen row that has a needless change or repeats an option, and all rows like it."""
        archive, moves, options = self.state.archive, self.job.problem.moves, []
        for place, (i, positions) in enumerate(zip(chosen, reverted, strict=True)):
            spare = [j for j, k in positions.items() if archive.margins[k] > 0]
            needless = any(archive.costs[positions[j]] <= archive.costs[i] for j in spare)
            is_varied = self.state.shortlist.diversity > 0
            options.append(option := self.job.kinds(archive.rows[i], spare))
            if needless or (is_varied and option in options[:-1]):
                alike = np.full(self.asked, is_varied and bool(option))
                for j, kind in option:
                    values = archive.rows[: self.asked, j]
                    moved = changed(values, moves.fact[j])
                    alike &= moved & (
                        (values if moves.is_category[j] else values > moves.fact[j]) == kind
                    )
                alike[chosen[:place]], alike[i] = False, True
                return np.flatnonzero(alike).tolist()
        return []

    def nearest_miss(self) -> Floats | None:
        best = self._best_miss()
        return self.state.archive.rows[best].copy() if best else None

    def _best_miss(self) -> int:
        """The cheapest of the rows that come nearest."""
        archive = self.state.archive
        margins, costs = archive.margins[: self.asked], archive.costs[: self.asked]
        margins = np.where(np.isfinite(costs) & (margins < 0), margins, -np.inf)
        near = margins >= margins.max() - 0.02 * (margins.max() - margins[0])
        return int(np.where(near, costs, np.inf).argmin())

    def _round(self) -> Asking[None]:
        room = self.quota + 2 * self.job.n * len(self.state.strides)
        propose(self._room(room), self.quota, self.quota * _TRIES)
        yield from self._ask()

    def _sweep(self, centre: int, density: int, limit: float) -> None:
        most = len(self.state.strides) * (max(2 * POINTS, 3 * LEVELS // 2) * density + 2)
        sweep(self._room(most), centre, density, limit)

    def _reverts(self, parent: int) -> dict[int, int]:
        positions = np.empty(len(self.state.strides), np.int64)
        reverts(self._room(len(positions)), parent, positions)
        return {j: k for j, k in enumerate(positions.tolist()) if k >= 0}

    def _ask(self) -> Asking[None]:
        archive = self.state.archive
        start, self.asked = self.asked, int(archive.size[0])
        if start < self.asked:
            new = slice(start, self.asked)
            margins, leads = yield from self.job.rate(archive.rows[new])
            archive.margins[new], archive.leads[new] = margins, margins if self.by_margin else leads
            self.surcharge = absorb(self.state, start, np.empty(self.asked))

    def _room(self, more: int) -> State:
        if (archive := self.state.archive.with_room(more)) is not self.state.archive:
            self.state = self.state._replace(archive=archive)
        return self.state

    def _is_late(self) -> bool:
        self.timed_out |= time.monotonic() > self.job.deadline
        return self.timed_out
