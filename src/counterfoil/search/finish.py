"""From any method's proposal to foils: within the limits, round, pruned, and with their steps."""

from typing import Any

import numpy as np

from counterfoil._arrays import Floats
from counterfoil.search.candidates import Candidates
from counterfoil.search.confirm import rehearse_confirming
from counterfoil.search.edits import add_all
from counterfoil.search.findings import Paths
from counterfoil.search.limits import Limits
from counterfoil.search.lockstep import Asking
from counterfoil.search.method import Proposal
from counterfoil.search.problem import Problem
from counterfoil.search.pruning import Pruning
from counterfoil.search.steps import plan
from counterfoil.table import changed

_CHOICES = 8  # of a method's valid rows per wanted foil, as pruning makes some of them alike
_SETBACK = 1.5  # times the cost that was proposed for its place, above which the search goes on


def finish(problem: Problem, proposal: Proposal) -> Asking[Paths]:
    paths = Paths(exhaustive=proposal.exhaustive, trace=proposal.trace)
    if (candidates := proposal.candidates) is None:
        rows, costs = _legal_rows(problem, proposal)
        paths = paths._replace(timed_out=problem.is_late)
        if not len(rows):
            return paths
        rating = yield from problem.validity.rate(problem.moves, rows)
        paths, margins = _with_reaching(paths, rows, rating.shares), rating.margins
        if margins.max() <= 0:
            is_nearer = problem.validity.rate_fact(problem.moves).margins[0] < margins.max()
            return paths._replace(nearest_miss=rows[margins.argmax()] if is_nearer else None)
        rows, costs = rows[margins > 0], costs[margins > 0]
        if problem.query.is_verbatim:
            return paths._replace(foils=_as_they_are(problem, rows, costs))
        candidates = Candidates(problem, len(rows := rows[: 1 + _CHOICES * (problem.n - 1)]) + 1)
        add_all(candidates.archive, rows)
        yield from candidates.ask(whole=True)
    pruning = Pruning(candidates)
    foils = yield from pruning.foils()
    places = zip(foils, sorted(proposal.costs), strict=False)
    if proposal.resume and any(cost > _SETBACK * proposed for (_, cost), proposed in places):
        yield from proposal.resume()  # what is left was only ever a stepping stone
        foils = max(foils, (yield from pruning.foils()), key=_worth)
    archive = candidates.archive
    paths = paths._replace(foils=foils, timed_out=paths.timed_out or candidates.timed_out)
    if foils:
        return paths
    miss = candidates.best_miss()
    paths = paths._replace(nearest_miss=archive.rows[miss].copy() if miss else None)
    return _with_reaching(paths, archive.rows, candidates.shares)


def _worth(foils: list[tuple[Floats, float]]) -> float:
    return sum(1 / (cost + 1e-9) for _, cost in foils)


def _with_reaching(paths: Paths, rows: Floats, shares: Floats) -> Paths:
    best = np.argsort(-shares, kind="stable")[:_CHOICES]
    return paths._replace(reaching=rows[best[shares[best] > 0]], reached=float(shares.max()))


def rehearse_finishing(problem: Problem, rows: Floats) -> list[Asking[Any]]:
    """What is to come if a method ends with these rows."""
    candidates = Candidates(problem, len(rows) + 1)
    add_all(candidates.archive, rows)
    examining = Pruning(candidates).examine([*range(1, len(rows) + 1)], polish=True)
    return [examining, *rehearse_confirming(problem, rows)]


def _legal_rows(problem: Problem, proposal: Proposal) -> tuple[Floats, Floats]:
    """The proposed rows that change something once they are within the limits, and their costs."""
    limits, rows = Limits(problem), np.array(proposal.rows, float, order="C")
    rows = limits.confined(rows) if problem.query.is_verbatim else limits.rounded(rows)
    usable = limits.repaired(rows, changed(rows, problem.fact))
    usable &= changed(rows, problem.fact).any(axis=1)
    return rows[usable], np.asarray(proposal.costs, float)[usable]


def _as_they_are(problem: Problem, rows: Floats, costs: Floats) -> list[tuple[Floats, float]]:
    foils: dict[bytes, tuple[Floats, float]] = {}
    for row, cost in zip(rows, costs, strict=True):
        if len(foils) < problem.n and (steps := plan(problem, row)) is not None:
            foils.setdefault(row.tobytes(), (steps, float(cost)))
    return list(foils.values())
