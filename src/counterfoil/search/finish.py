"""From any method's proposal to foils: within the limits, round, pruned, and with their steps."""

from itertools import count
from operator import itemgetter

import numpy as np

from counterfoil._arrays import Floats
from counterfoil.moves.kinds import kinds, repeats
from counterfoil.search.candidates import Candidates
from counterfoil.search.edits import SHARES, add_all, revert_each, revert_many
from counterfoil.search.findings import Paths
from counterfoil.search.limits import Limits
from counterfoil.search.lockstep import Asking
from counterfoil.search.method import Proposal
from counterfoil.search.problem import Problem
from counterfoil.search.steps import plan
from counterfoil.table import changed

_POLISHES = 2  # calls of the model that may go into making the numbers smaller
_MANY = 4  # spare changes, from which they are taken back in bulk
_CHOICES = 8  # of a method's valid rows per wanted foil, as pruning makes some of them alike


def finish(problem: Problem, proposal: Proposal) -> Asking[Paths]:
    candidates, miss = proposal.candidates, None
    if candidates is None:
        rows, costs, miss = yield from _valid_rows(problem, proposal)
        if proposal.verbatim or not len(rows):
            foils = _as_they_are(problem, rows, costs)
            return Paths(foils, miss, proposal.exhaustive, problem.is_late, proposal.trace, True)
        candidates = Candidates(problem, len(rows := rows[: 1 + _CHOICES * (problem.n - 1)]) + 1)
        add_all(candidates.archive, rows)
        yield from candidates.ask(whole=True)
        candidates.is_late()
    if not (foils := (yield from _prune(candidates))) and (nearest := candidates.best_miss()):
        miss = candidates.archive.rows[nearest].copy()
    return Paths(foils, miss, proposal.exhaustive, candidates.timed_out, proposal.trace)


def _valid_rows(
    problem: Problem, proposal: Proposal
) -> Asking[tuple[Floats, Floats, Floats | None]]:
    """The proposed rows that are valid once they are legal, their costs, and the nearest miss."""
    limits, rows = Limits(problem), np.array(proposal.rows, float, order="C")
    rows = limits.confined(rows) if proposal.verbatim else limits.rounded(rows)
    usable = limits.repaired(rows, changed(rows, problem.fact))
    usable &= changed(rows, problem.fact).any(axis=1)
    rows, costs = rows[usable], np.asarray(proposal.costs, float)[usable]
    if not len(rows):
        return rows, costs, None
    margins, _ = yield from problem.rate(rows)
    is_nearer = problem.validity.rate_fact()[0][0] < margins.max() <= 0
    return rows[margins > 0], costs[margins > 0], rows[margins.argmax()] if is_nearer else None


def _as_they_are(problem: Problem, rows: Floats, costs: Floats) -> list[tuple[Floats, float]]:
    foils: dict[bytes, tuple[Floats, float]] = {}
    for row, cost in zip(rows, costs, strict=True):
        if len(foils) < problem.n and (steps := plan(problem, row)) is not None:
            foils.setdefault(row.tobytes(), (steps, float(cost)))
    return list(foils.values())


def _prune(candidates: Candidates) -> Asking[list[tuple[Floats, float]]]:
    """The best rows, once none has a needless change or repeats another. The cheapest is first."""
    turns = count()
    known: dict[int, dict[int, int]] = {}  # the reverts of each row that was ever chosen
    while True:
        polish = next(turns) < _POLISHES and not candidates.is_late()
        chosen = candidates.shortlist.chosen()
        new = {i: _reverts(candidates, i, polish) for i in chosen if i not in known}
        known |= new
        yield from candidates.ask(whole=True)  # their positions are kept, and their answers read
        for i, without in new.items():
            _thin(candidates, i, without)
        yield from candidates.ask()
        if chosen != candidates.shortlist.chosen():
            continue
        if redundant := _redundant(candidates, chosen, [known[i] for i in chosen]):
            candidates.reject(redundant)
            continue
        archive = candidates.archive
        paths = {i: plan(candidates.problem, archive.rows[i]) for i in chosen}
        found = [
            (steps, float(archive.costs[i])) for i, steps in paths.items() if steps is not None
        ]
        if len(found) == len(chosen):
            return sorted(found, key=itemgetter(1))
        candidates.reject([i for i in chosen if paths[i] is None])


def _reverts(candidates: Candidates, parent: int, polish: bool) -> dict[int, int]:
    """By feature, the row of the archive that is `parent` with that change taken back."""
    moves = candidates.problem.moves
    positions = np.empty(len(moves.fact), np.int64)
    archive = candidates.with_room((2 + len(SHARES)) * len(positions))
    revert_each(moves, archive, parent, polish, positions)
    return {j: k for j, k in enumerate(positions.tolist()) if k >= 0}


def _thin(candidates: Candidates, parent: int, without: dict[int, int]) -> None:
    """Take back ever more spare changes at once, or each one would cost a call of the model."""
    margins = candidates.archive.margins
    spare = [j for j, k in without.items() if margins[k] > 0]
    if len(spare) >= _MANY:
        spare.sort(key=lambda j: -margins[without[j]])
        archive = candidates.with_room(len(spare))
        revert_many(candidates.problem.moves, archive, parent, np.array(spare))


def _redundant(
    candidates: Candidates, chosen: list[int], reverted: list[dict[int, int]]
) -> list[int]:
    """A chosen row that has a needless change or repeats an option, and all rows like it."""
    archive, problem = candidates.archive, candidates.problem
    is_varied = candidates.shortlist.diversity > 0
    options = kinds(problem.moves, archive.rows[chosen])
    for place, (i, without) in enumerate(zip(chosen, reverted, strict=True)):
        spare = [j for j, k in without.items() if archive.margins[k] > 0]
        if problem.objective.scorer.independent_features[spare].any():
            return [i]  # it would only pull an unrelated value towards the average
        option = options[place]
        option[spare] = 0  # an option is its decisive changes
        is_needless = any(archive.costs[without[j]] <= archive.costs[i] for j in spare)
        is_repeat = is_varied and place > 0 and (options[:place] == option).all(axis=1).any()
        if not (is_needless or is_repeat):
            continue
        alike = repeats(problem.moves, archive.rows[: candidates.asked], option)
        alike &= is_varied and option.any()
        alike[chosen[:place]], alike[i] = False, True
        return np.flatnonzero(alike).tolist()
    return []
