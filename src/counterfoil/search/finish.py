"""From any method's proposal to foils: within the limits, round, pruned, and with their steps."""

import numpy as np

from counterfoil._arrays import Floats
from counterfoil.search.candidates import Candidates
from counterfoil.search.edits import add_all
from counterfoil.search.limits import Limits
from counterfoil.search.lockstep import Asking
from counterfoil.search.method import Miss, Proposal
from counterfoil.search.problem import Problem
from counterfoil.search.pruning import Path, Pruning
from counterfoil.search.steps import plan
from counterfoil.table import changed

_CHOICES = 8  # of a method's valid rows per further foil, as pruning makes some of them alike


def finish(problem: Problem, proposal: Proposal) -> Asking[Proposal]:
    if proposal.steps is not None:
        return proposal
    rows, costs = _legal_rows(problem, proposal)
    if not len(rows):
        return proposal.finished([])
    rating = yield from problem.validity.rate(problem.moves, rows)
    if (margins := rating.margins).max() <= 0:
        is_nearer = problem.validity.rate_fact(problem.moves).margins[0] < margins.max()
        nearest = rows[margins.argmax()] if is_nearer else None
        return proposal.finished([], Miss.of(nearest, rows, rating.shares))
    if problem.query.is_verbatim:
        paths = _as_they_are(problem, rows[margins > 0], costs[margins > 0])
        return proposal.finished(paths, Miss.of(None, rows, rating.shares))
    (candidates,) = Candidates.of_each([problem], 1)
    pruning, paths = Pruning(candidates), []
    for k in range(problem.n):
        for count in (1 + _CHOICES * k, 4 * _CHOICES * (k + 1)):  # more, if pruning rejects all
            add_all(candidates.with_room(count), rows[margins > 0][:count])
            yield from candidates.ask(whole=True)
            if found := (yield from pruning.best()):
                break
        if not found:
            break
        paths.append(pruning.settle(*found))
    return proposal.finished(paths, None if paths else candidates.miss)


def _legal_rows(problem: Problem, proposal: Proposal) -> tuple[Floats, Floats]:
    """The proposed rows that change something once they are within the limits, and their costs."""
    limits, rows = Limits(problem), np.array(proposal.rows, float, order="C")
    rows = limits.confined(rows) if problem.query.is_verbatim else limits.rounded(rows)
    usable = limits.repaired(rows, changed(rows, problem.fact))
    usable &= changed(rows, problem.fact).any(axis=1)
    return rows[usable], np.asarray(proposal.costs, float)[usable]


def _as_they_are(problem: Problem, rows: Floats, costs: Floats) -> list[Path]:
    foils: dict[bytes, Path] = {}
    for row, cost in zip(rows, costs, strict=True):
        if len(foils) < problem.n and (steps := plan(problem, row)) is not None:
            foils.setdefault(row.tobytes(), Path(steps, float(cost)))
    return list(foils.values())
