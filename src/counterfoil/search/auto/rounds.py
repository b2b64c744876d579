"""The order of the default search's work for one fact."""

import numpy as np

from counterfoil._arrays import Floats, Ints
from counterfoil.search.auto.proposals import propose
from counterfoil.search.auto.pruning import prune
from counterfoil.search.auto.run import Run
from counterfoil.search.auto.state import DONORS
from counterfoil.search.auto.sweeps import GLANCE, LEVELS, POINTS, count_rows, exhaust, leap, sweep
from counterfoil.search.job import Job, Outcome
from counterfoil.search.lockstep import Asking

_QUOTA = 36  # rows per round
_TRIES = 2.6  # proposals per row of the quota, for a foil of the usual cost
_USUAL_COST = 5.0
_ROUNDS = 8
_PROGRESS = 1.005  # a round that gains less than this has stalled
_RESCUES = 6
_EXHAUSTIBLE = 20_000  # rows
_CLOSE_LOOKS = 32  # features of a wide table that get a whole sweep


def search(job: Job) -> Asking[Outcome]:
    run = Run(job)
    yield from _explore(run)
    yield from _rescue(run)
    if run.has_foil:
        yield from _improve(run)
    exhausted = yield from _exhaust(run)
    paths = yield from prune(run)
    miss = 0 if paths else run.best_miss()
    # A row may reach the goal and yet not be robust, so then nothing is proved.
    is_proof = exhausted and job.space.is_complete and not job.space.settings.tastes.robustness
    nearest = run.state.archive.rows[miss].copy() if miss else None
    return Outcome(paths, nearest, is_proof, run.timed_out)


def _explore(run: Run) -> Asking[None]:
    if _is_wide(run):
        _sweep(run, _movable(run), GLANCE)
        yield from run.ask()
    _sweep(run, _promising(run), 1)
    leap(run.with_room(3), 3, 0)
    yield from run.ask()
    if not run.has_lean_foil:
        yield from _round(run)


def _rescue(run: Run) -> Asking[None]:
    """Climb from the nearest miss, and look further afield, until a lean row is valid."""
    for turn in range(_RESCUES):
        if run.has_lean_foil or (run.has_foil and turn > 1) or run.is_late():
            return
        if turn == 1 and not run.has_foil:  # the lead has misled
            run.go_by_margin()
        density = GLANCE if _is_wide(run) and turn != 2 else 1 + turn // 2
        _sweep(run, _movable(run), density, centre=run.best_miss())
        if not run.has_foil:
            strangers = 100 * turn
            leap(run.with_room(DONORS + strangers), DONORS if turn else DONORS // 4, strangers)
        yield from run.ask()
        if not run.has_lean_foil:
            yield from _round(run)


def _improve(run: Run) -> Asking[None]:
    stalls, shortlist = 0, run.state.shortlist
    ratings = shortlist.ratings[: shortlist.wanted]
    enough = _PROGRESS ** (min(run.job.n, 5) / run.effort)  # of many foils, one always gains a bit
    for turn in range(_ROUNDS * run.effort):
        if run.is_late():
            return
        if turn == 1 and run.effort > 1:
            _sweep(run, _promising(run), run.effort, limit=ratings[0])
        before = _quality(ratings)
        yield from _round(run)
        stalls = 0 if _quality(ratings) > before * enough else stalls + 1
        patience = 1 + run.effort // 2 + int(_scope(run) / 1.5) // run.job.n
        if turn > 0 and stalls >= patience:
            return


def _exhaust(run: Run) -> Asking[bool]:
    """Try all that is left, where the legal rows are few."""
    features = len(run.job.fact)
    rows = count_rows(run.state, np.zeros(features + 1), _EXHAUSTIBLE)
    if rows > _EXHAUSTIBLE or run.is_late():
        return False
    exhaust(run.with_room(int(rows)), np.empty(features, np.int64))
    yield from run.ask()
    return not run.timed_out


def _round(run: Run) -> Asking[None]:
    job = run.job
    quota = _QUOTA * run.effort * (1 + job.n // 6)
    tries = int(quota * _TRIES * _scope(run) ** 0.75)
    propose(run.with_room(quota + 2 * job.n * len(job.fact)), quota, tries)
    yield from run.ask()


def _scope(run: Run) -> float:
    """The dearer the best foil, the more rows are cheaper, and the more it pays to look."""
    best = float(run.state.shortlist.ratings[0])
    if best == np.inf:
        return 0.5
    least = 1.0 if run.effort > 1 else 0.3
    return min(max(best / _USUAL_COST, least), 4.0)


def _sweep(run: Run, features: Ints, density: int, centre: int = 0, limit: float = np.inf) -> None:
    each = max(2 * POINTS, 3 * LEVELS // 2) * density + 2 if density != GLANCE else LEVELS
    sweep(run.with_room(each * len(features)), features, centre, density, limit)


def _movable(run: Run) -> Ints:
    moves = run.job.problem.moves
    return np.flatnonzero(moves.first < moves.stop)


def _is_wide(run: Run) -> bool:
    return len(run.job.fact) > 2 * _CLOSE_LOOKS and len(_movable(run)) > 2 * _CLOSE_LOOKS


def _promising(run: Run) -> Ints:
    """All features that can move; of a wide table, those that gained most for their effort."""
    if not _is_wide(run):
        return _movable(run)
    curves, features = run.state.curves, _movable(run)
    worth = (curves.gains / (curves.efforts + 1e-9)).max(axis=1)[features]
    return np.sort(features[np.argsort(-worth, kind="stable")[:_CLOSE_LOOKS]])


def _quality(ratings: Floats) -> float:
    return sum(1 / (rating + 1e-9) for rating in ratings.tolist())  # an empty place counts as 0
