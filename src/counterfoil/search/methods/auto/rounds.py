"""The order of the default search's work for one fact."""

from functools import partial

import numpy as np

from counterfoil._arrays import Floats, Ints
from counterfoil.search.candidates import Candidates
from counterfoil.search.edits import add_all
from counterfoil.search.finish import rehearse_finishing
from counterfoil.search.lockstep import Asking
from counterfoil.search.method import Proposal
from counterfoil.search.methods.auto.curves import Curves
from counterfoil.search.methods.auto.proposals import propose
from counterfoil.search.methods.auto.state import State, absorb, is_sparse
from counterfoil.search.methods.auto.sweeps import (
    GLANCE,
    add_distant_rows,
    count_rows,
    exhaust,
    sweep,
)
from counterfoil.search.methods.auto.tuning import TUNING
from counterfoil.search.problem import Problem


class _Search:
    """Keeps the compiled state in step with the candidates."""

    def __init__(self, problem: Problem) -> None:
        settings = problem.settings
        self.effort = settings.tastes.effort or (
            TUNING.closest_effort if settings.is_closest else 1
        )
        capacity = 8 * min(len(problem.fact), 100) + 200 * self.effort
        self.problem, self.candidates = problem, Candidates(problem, capacity)
        self.state, self._followed = State.of(self.candidates, self.effort), "leads"
        self.legal_rows = count_rows(
            problem.moves, np.zeros(len(problem.fact) + 1), TUNING.exhaustible
        )

    @property
    def can_exhaust(self) -> bool:
        is_worth_it = not (self.problem.is_hint or self.problem.validity.is_dear)
        return is_worth_it and self.legal_rows <= TUNING.exhaustible

    @property
    def has_foil(self) -> bool:
        return bool(self.state.shortlist.places[0])

    @property
    def has_sparse_foil(self) -> bool:
        best = self.state.archive.rows[self.state.shortlist.places[0]]
        return is_sparse(self.problem.moves, best)

    @property
    def may_be_done(self) -> bool:
        """Whether the rows that wait for their answers may well bring nothing better."""
        waiting = self.state.archive.size[0] - self.candidates.asked
        return waiting < TUNING.durable_quota * self.problem.n and self.has_sparse_foil

    def with_room(self, rows: int) -> State:
        """The state, for compiled code that adds up to this many rows."""
        if (archive := self.candidates.with_room(rows)) is not self.state.archive:
            self.state = self.state._replace(archive=archive)
        return self.state

    def ask(self) -> Asking[None]:
        start, archive = self.candidates.asked, self.state.archive
        if archive.size[0] == start:
            return
        if self.problem.foresight and self.may_be_done:
            best = archive.rows[self.state.shortlist.chosen()]
            self.problem.foresight.expect(partial(rehearse_finishing, self.problem, best))
        yield from self.candidates.ask()
        archive.leads[start:] = getattr(archive, self._followed)[start:]
        absorb(self.state, start, np.empty(self.candidates.asked))

    def follow_margin(self) -> None:
        """Forget the curves, and learn them of the margin itself in place of the lead."""
        # While no row gets the outcome, what a foil needs beyond it would only mislead.
        self._followed = "margins" if self.candidates.is_reachable else "plain_margins"
        self.state.archive.leads[:] = getattr(self.state.archive, self._followed)
        self.state = self.state._replace(curves=Curves.flat(self.problem.fact, self.effort))


def search(problem: Problem) -> Asking[Proposal]:
    run = _Search(problem)
    if problem.known is not None:
        add_all(run.with_room(len(problem.known)).archive, problem.known)
    if not (exhaustive := run.legal_rows <= TUNING.few_rows and (yield from _exhaust(run))):
        yield from _explore(run)
        if not problem.validity.is_weakened:  # else an earlier search has looked further afield
            yield from _rescue(run)
        yield from run.ask()
        if run.has_foil:
            yield from _improve(run)
        exhaustive = run.can_exhaust and (yield from _exhaust(run))
    archive, chosen = run.state.archive, run.state.shortlist.chosen()
    rows, costs = archive.rows[chosen], archive.costs[chosen]
    return Proposal(rows, costs, exhaustive=exhaustive, candidates=run.candidates)


search.starts_blind = True  # type: ignore[attr-defined]


def _explore(run: _Search) -> Asking[None]:
    if _is_wide(run):
        if len(movable := _movable(run)) > TUNING.glances:  # the surrogate tells which to try
            _sweep(run, movable, GLANCE, least=np.inf)
        _sweep(run, _promising(run, TUNING.glances), GLANCE)
        yield from run.ask()
    is_guided, gap = run.problem.validity.with_trend, -float(run.state.archive.leads[0])
    _sweep(
        run,
        _promising(run, TUNING.close_looks),
        1,
        least=TUNING.useless * gap if is_guided else -np.inf,
    )
    yield from run.ask()
    # Where all gains together fall short, the proposals share the first rescue's call.
    if not run.has_sparse_foil:
        _propose(run)
        if not run.problem.is_hint and run.state.curves.peaks.sum() >= gap:
            yield from run.ask()


def _rescue(run: _Search) -> Asking[None]:
    """Climb from the nearest miss, and look further afield, until a sparse row is valid."""
    candidates, nearest, is_hint = run.candidates, -np.inf, run.problem.is_hint
    for turn in range(TUNING.hint_rescues if is_hint else TUNING.rescues):
        if run.has_sparse_foil or (run.has_foil and turn > 1) or candidates.is_late():
            return
        before, nearest = nearest, candidates.nearness
        is_climbing = nearest - before > abs(nearest) * TUNING.climb
        if turn >= (1 if is_hint else TUNING.sure_rescues) and not is_climbing:
            return
        if turn and run.can_exhaust:
            return
        if turn == 1 and not (run.has_foil or is_hint):
            run.follow_margin()  # following the lead over the other classes found nothing
        elif turn:  # on the last turn's curves, in the same call
            _propose(run)
        features, resolution = _movable(run), 1 + turn // 2
        if _is_wide(run) and turn == 3:
            features = _promising(run, TUNING.close_looks)
        elif _is_wide(run):  # at all features once, as the surrogate may have missed some
            is_lost = turn == 1 and not run.has_foil
            features, resolution = features if is_lost else _promising(run, TUNING.glances), GLANCE
        _sweep(run, features, resolution, centre=candidates.best_miss())
        if not run.has_foil:
            donors, strangers = TUNING.donors // (1 if turn else 4), TUNING.strangers * turn
            add_distant_rows(run.with_room(donors + strangers), donors, strangers)
        yield from run.ask()


def _improve(run: _Search) -> Asking[None]:
    stalls, shortlist = 0, run.state.shortlist
    ratings = shortlist.ratings[: shortlist.wanted]
    # Of many foils, one always gains a bit.
    enough = TUNING.progress ** (min(run.problem.n, 5) / run.effort)
    for turn in range(TUNING.rounds * run.effort):
        if run.candidates.is_late() or (turn and run.problem.is_hint and run.has_sparse_foil):
            return
        if turn == 1 and run.effort > 1:
            _sweep(run, _promising(run, TUNING.close_looks), run.effort, limit=ratings[0])
        before, dearer = _quality(ratings), float(ratings[0])
        _propose(run)
        yield from run.ask()
        stalls = 0 if _quality(ratings) > before * enough else stalls + 1
        patience = 1 + run.effort // 2 + int(_scope(run) / 1.5) // run.problem.n
        # A foil with a margin need not be pressed to the line, so one idle round ends its search.
        if (turn > 0 or run.problem.validity.durability) and stalls >= patience:
            return
        if run.problem.validity.durability and run.problem.n == run.effort == 1:
            best = float(ratings[0])
            if (best - TUNING.usual_cost) * np.log(dearer / best) < TUNING.promise:
                return


def _exhaust(run: _Search) -> Asking[bool]:
    """Try all that is left, where the legal rows are few."""
    if run.candidates.is_late():
        return False
    exhaust(run.with_room(int(run.legal_rows)), np.empty(len(run.problem.fact), np.int64))
    yield from run.ask()
    return not run.candidates.timed_out


def _propose(run: _Search) -> None:
    problem = run.problem
    quota = TUNING.durable_quota if problem.validity.durability else TUNING.quota
    quota *= run.effort * (1 + problem.n // 6)
    tries = int(quota * TUNING.tries * _scope(run) ** 0.75)
    propose(run.with_room(quota + 2 * problem.n * len(problem.fact)), quota, tries)


def _scope(run: _Search) -> float:
    """The dearer the best foil, the more rows are cheaper, and the more it pays to look."""
    best = float(run.state.shortlist.ratings[0])
    if best == np.inf:
        return 0.3 if run.problem.is_hint else 2.0  # one that no single change gives is dear
    least = 1.0 if run.effort > 1 else 0.3
    return min(max(best / TUNING.usual_cost, least), 1.0 if run.problem.is_hint else 4.0)


def _sweep(
    run: _Search,
    features: Ints,
    resolution: int,
    centre: int = 0,
    limit: float = np.inf,
    least: float = -np.inf,
) -> None:
    each = (
        max(2 * TUNING.points, 3 * TUNING.levels // 2) * resolution + 2
        if resolution != GLANCE
        else TUNING.levels
    )
    sweep(
        run.with_room(each * len(features) * (least < np.inf)),
        features,
        centre,
        resolution,
        limit,
        least,
    )


def _movable(run: _Search) -> Ints:
    moves = run.problem.objective.moves
    return np.flatnonzero(moves.first < moves.stop)


def _is_wide(run: _Search) -> bool:
    return (
        len(run.problem.fact) > 2 * TUNING.close_looks
        and len(_movable(run)) > 2 * TUNING.close_looks
    )


def _promising(run: _Search, most: int) -> Ints:
    """All features that can move; of a wide table, those that gain most for their cost."""
    if not _is_wide(run):
        return _movable(run)
    curves, features = run.state.curves, _movable(run)
    worth = (curves.gains / (curves.base_costs + 1e-9)).max(axis=1)[features]
    return np.sort(features[np.argsort(-worth, kind="stable")[:most]])


def _quality(ratings: Floats) -> float:
    return sum(1 / (rating + 1e-9) for rating in ratings.tolist())  # an empty place counts as 0
