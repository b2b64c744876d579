"""The order of the default search's work for one fact."""

from functools import partial
from math import inf, log

from counterfoil._arrays import Floats
from counterfoil.search.lockstep import Asking
from counterfoil.search.method import Proposal
from counterfoil.search.methods.auto.run import Run
from counterfoil.search.methods.auto.sweeps import GLANCE
from counterfoil.search.methods.auto.tuning import TUNING
from counterfoil.search.problem import Problem


def search(problem: Problem) -> Asking[Proposal]:
    run = Run(problem)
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
    resume = None if problem.is_hint else partial(_improve, run)
    return Proposal(rows, costs, exhaustive=exhaustive, candidates=run.candidates, resume=resume)


# Without a goal or a guide, its first call has all the rows that it would have with them.
search.starts_blind = True  # type: ignore[attr-defined]


def _explore(run: Run) -> Asking[None]:
    if run.is_wide:
        if len(run.movable) > TUNING.glances:  # the surrogate tells which to try
            run.sweep(run.movable, GLANCE, least=inf)
        run.sweep(run.promising(TUNING.glances), GLANCE)
        yield from run.ask()
    gap = -float(run.state.archive.leads[0])
    least = TUNING.useless * gap if run.problem.validity.with_trend else -inf
    run.sweep(run.promising(TUNING.close_looks), 1, least=least)
    yield from run.ask()
    if not run.has_sparse_foil:
        run.propose()
        # Where all gains together fall short, the proposals share the first rescue's call.
        if not run.problem.is_hint and run.state.curves.peaks.sum() >= gap:
            yield from run.ask()


def _rescue(run: Run) -> Asking[None]:
    """Climb from the nearest miss, and look further afield, until a sparse row is valid."""
    candidates, nearest, is_hint = run.candidates, -inf, run.problem.is_hint
    for turn in range(TUNING.hint_rescues if is_hint else TUNING.rescues):
        if run.has_sparse_foil or (run.has_foil and turn > 1) or candidates.is_late():
            return
        before, nearest = nearest, candidates.nearness
        is_climbing = nearest - before > abs(nearest) * TUNING.climb
        is_sure = turn < (1 if is_hint else TUNING.sure_rescues)
        if not (is_sure or is_climbing) or (turn and run.can_exhaust):
            return
        if turn == 1 and not (run.has_foil or is_hint):
            run.follow_margin()  # following the lead over the other classes found nothing
        elif turn:  # on the last turn's curves, in the same call
            run.propose()
        if not run.is_wide or turn == 2:
            features, resolution = run.promising(TUNING.close_looks), 1 + turn // 2
        elif turn == 1 and not run.has_foil:  # the surrogate may have missed what matters here
            features, resolution = run.movable, GLANCE
        else:
            features, resolution = run.promising(TUNING.glances), GLANCE
        run.sweep(features, resolution, centre=candidates.best_miss())
        if not run.has_foil:
            run.add_distant_rows(TUNING.donors // (1 if turn else 4), TUNING.strangers * turn)
        yield from run.ask()


def _improve(run: Run) -> Asking[None]:
    problem, stalls, is_durable = run.problem, 0, run.problem.validity.durability > 0
    ratings = run.state.shortlist.ratings[: problem.n]
    # Of many foils, one always gains a bit.
    enough = TUNING.progress ** (min(problem.n, 5) / run.effort)
    for turn in range(TUNING.rounds * run.effort):
        if run.candidates.is_late() or (turn and problem.is_hint and run.has_sparse_foil):
            return
        if turn == 1 and run.effort > 1:
            run.sweep(run.promising(TUNING.close_looks), run.effort, limit=run.best_cost)
        before, dearer = _quality(ratings), run.best_cost
        run.propose()
        yield from run.ask()
        if turn == 0 and run.best_cost > TUNING.far_fetched and not problem.is_hint:
            run.add_distant_rows(TUNING.donors // 4, 0)
            yield from run.ask()
            continue
        stalls = 0 if _quality(ratings) > before * enough else stalls + 1
        patience = 1 + run.effort // 2 + int(run.scope / 1.5) // problem.n
        # A foil with a margin need not be pressed to the line.
        if (turn > 0 or is_durable) and stalls >= patience:
            return
        if problem.is_content:
            promise = (run.best_cost - TUNING.usual_cost) * log(
                (dearer + 1e-9) / (run.best_cost + 1e-9)
            )
            if promise < TUNING.promise:
                return


def _exhaust(run: Run) -> Asking[bool]:
    """Try all that is left, where the legal rows are few."""
    if run.candidates.is_late():
        return False
    run.add_all_legal_rows()
    yield from run.ask()
    return not run.candidates.timed_out


def _quality(ratings: Floats) -> float:
    return sum(1 / (rating + 1e-9) for rating in ratings.tolist())  # an empty place counts as 0
