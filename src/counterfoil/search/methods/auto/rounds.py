"""The order of the default search's work for one fact."""

from math import inf, log

from counterfoil.search.attempts import nothing
from counterfoil.search.lockstep import Asking
from counterfoil.search.method import Proposal
from counterfoil.search.methods.auto.run import Run, start
from counterfoil.search.methods.auto.sweeps import GLANCE
from counterfoil.search.methods.auto.tuning import TUNING
from counterfoil.search.problem import Problem
from counterfoil.search.pruning import Pruning


def search(problem: Problem) -> Asking[Proposal]:
    run = yield from start(problem, None)
    return (yield from search_with(run, Pruning(run.candidates, run.least_polish)))


search.settled = True  # type: ignore[attr-defined]


def search_with(run: Run, pruning: Pruning) -> Asking[Proposal]:
    """One foil after another. Nothing but the number of turns depends on how many are wanted."""
    problem, candidates = run.problem, run.candidates
    has_all = run.legal_rows <= TUNING.few_rows and (yield from _exhaust(run))
    exhaustive = has_all or (yield from _find_first(run))
    bound = run.best_cost if exhaustive and run.has_foil and problem.is_complete else 0.0
    for turn in range(problem.n):
        if turn and not has_all:
            yield from run.learn()
            yield from _improve(run)
            if run.can_exhaust:
                yield from _exhaust(run)
        proposed = candidates.archive.costs[candidates.shortlist.best]
        found = yield from pruning.best()
        has_run_out = turn > 0 and not candidates.shortlist.best
        is_setback = found[1].cost > TUNING.setback * proposed if found else has_run_out
        if is_setback and not (run.is_brief or has_all):
            yield from run.learn()
            yield from _improve(run)  # what is left, if any, was only ever a stepping stone
            found = (yield from pruning.best()) or found
        if not found:
            break
        run.paths.append(pruning.settle(*found))
    proposal = nothing(problem)._replace(exhaustive=exhaustive, bound=bound)
    return proposal.finished(run.paths, None if run.paths else candidates.miss)


def _find_first(run: Run) -> Asking[bool]:
    """Whether every row that could be the first foil has been tried."""
    yield from _explore(run)
    known = run.problem.known
    # An earlier search, for more margin, may have looked further afield and reached the outcome.
    if not (run.problem.validity.is_weakened and known is not None and len(known)):
        yield from _rescue(run)
    yield from run.ask()
    if run.has_foil:
        yield from _improve(run)
    return run.can_exhaust and (yield from _exhaust(run))


def _explore(run: Run) -> Asking[None]:
    if run.is_wide:
        if len(run.movable) > TUNING.glances:  # the surrogate tells which to try
            yield from run.sweep(run.movable, GLANCE, least=inf)
        yield from run.sweep(run.promising(TUNING.glances), GLANCE)
        yield from run.ask()
    gap = -float(run.state.archive.leads[0])
    least = TUNING.useless * gap if run.problem.validity.with_trend else -inf
    yield from run.sweep(run.promising(TUNING.close_looks), 1, least=least)
    yield from run.ask()
    if not run.has_sparse_foil:
        yield from run.propose()
        # Where all gains together fall short, the proposals share the first rescue's call.
        if not run.is_brief and run.state.curves.peaks.sum() >= gap:
            yield from run.ask()


def _rescue(run: Run) -> Asking[None]:
    """Climb from the nearest miss, and look further afield, until a sparse row is valid."""
    candidates, nearest, is_brief = run.candidates, -inf, run.is_brief
    for turn in range(TUNING.brief_rescues if is_brief else TUNING.rescues):
        if run.has_sparse_foil or (run.has_foil and turn > 1) or run.problem.is_late:
            return
        before, nearest = nearest, candidates.nearness
        is_climbing = nearest - before > abs(nearest) * TUNING.climb
        is_sure = turn < (1 if is_brief else TUNING.sure_rescues)
        if not (is_sure or is_climbing) or (turn and run.can_exhaust):
            return
        if turn == 1 and not (run.has_foil or is_brief):
            run.follow_margin()  # following the lead over the other classes found nothing
        elif turn:  # on the last turn's curves, in the same call
            yield from run.propose()
        if not run.is_wide or turn == 2:
            features, resolution = run.promising(TUNING.close_looks), 1 + turn // 2
        elif turn == 1 and not run.has_foil:  # the surrogate may have missed what matters here
            features, resolution = run.movable, GLANCE
        else:
            features, resolution = run.promising(TUNING.glances), GLANCE
        yield from run.sweep(features, resolution, centre=candidates.best_miss())
        if not run.has_foil:
            yield from run.add_distant_rows(
                TUNING.donors // (1 if turn else 4), TUNING.strangers * turn
            )
        yield from run.ask()


def _improve(run: Run) -> Asking[None]:
    stalls, is_durable = 0, run.problem.validity.durability > 0
    for turn in range(TUNING.rounds * run.effort):
        if run.problem.is_late or (turn and run.is_brief and run.has_sparse_foil):
            return
        if turn == 1 and run.effort > 1:
            yield from run.sweep(run.promising(TUNING.close_looks), run.effort, limit=run.best_cost)
        dearer = run.best_cost
        yield from run.propose()
        yield from run.ask()
        if turn == 0 and TUNING.far_fetched < run.best_cost and not (run.is_brief or run.paths):
            yield from run.add_distant_rows(TUNING.donors // 4, 0)
            yield from run.ask()
            continue
        stalls = 0 if run.best_cost * TUNING.progress ** (1 / run.effort) < dearer else stalls + 1
        patience = 1 + run.effort // 2 + int(run.scope / TUNING.scope_per_stall)
        if (turn > 0 or is_durable) and stalls >= patience:
            return
        if run.is_content and run.has_foil:
            promise = (run.best_cost - TUNING.usual_cost) * log(
                (dearer + 1e-9) / (run.best_cost + 1e-9)
            )
            if promise < TUNING.promise or (run.paths and dearer < inf):
                return


def _exhaust(run: Run) -> Asking[bool]:
    """Try all that is left, where the legal rows are few."""
    if run.problem.is_late or not run.add_all_legal_rows():
        return False
    yield from run.ask()
    margins = run.candidates.archive.plain_margins[: run.candidates.asked]
    return not run.problem.is_late and bool(margins.min() > -inf)  # or a row had no answer
