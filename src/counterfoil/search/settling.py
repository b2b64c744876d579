"""The last word after a search: a foil after all, or a proof of none, or of none cheaper."""

from dataclasses import replace
from math import inf

import numpy as np

from counterfoil._arrays import Floats
from counterfoil.moves.enumeration import legal_values
from counterfoil.search import exact
from counterfoil.search.attempts import attempt, confirmed
from counterfoil.search.confirm import is_proved
from counterfoil.search.findings import Finding
from counterfoil.search.limits import Limits
from counterfoil.search.lockstep import Asking
from counterfoil.search.method import Method, Proposal
from counterfoil.search.problem import Problem
from counterfoil.search.query import Query
from counterfoil.table import changed


def conclude(problem: Problem, last: Problem, found: Proposal, method: Method) -> Asking[Finding]:
    """Where the search has found nothing: a proof, or a foil after all, or neither."""
    free = replace(problem, validity=replace(last.validity, with_trend=False))
    if found.bound < inf and problem.query.is_settled and not problem.query.shown:
        verdict = exact.settle(problem) if problem.validity.is_plain else exact.Verdict([])
        found = found._replace(bound=verdict.bound) if verdict.bound == inf else found
        if len(known := _legal(free, verdict.rows)):
            last, found = yield from attempt(_starting_from(free, known), method)
    if not found.steps and found.bound < inf and not is_proved(last, found):
        values = (
            legal_values(problem.constraints, problem.fact) if problem.query.is_settled else None
        )
        plain = replace(free, validity=last.validity.weakest(), known=found.miss.reaching)
        if values is not None and (every := replace(plain, values=values)).is_small:
            last, found = yield from attempt(every, method)
        elif last.leans:  # so far, it has looked only where advice lies
            last, found = yield from attempt(plain, method)
    return (yield from confirmed(last, found, method))


def cheapest(problem: Problem, found: Proposal, method: Method) -> Asking[tuple[Problem, Proposal]]:
    """Where the cost is a price or a plain distance, proves the first foil cheapest if it can."""
    query, cost = problem.query, found.costs[0]
    is_priced = problem.objective.per_price and query.is_settled and not query.shown
    is_wanted = is_priced or wants_closest(query)
    if not (is_wanted and problem.validity.is_plain) or cost <= found.bound * (1 + 1e-9):
        return problem, found
    verdict = exact.cheapest(problem, cost)
    known = _legal(problem, verdict.rows)
    start = _starting_from(replace(problem, effort=1), known)
    if (start.cost(known) < cost * (1 - 1e-9)).any():
        better, again = yield from attempt(start, method)
        if again.steps and better.validity is problem.validity and again.costs[0] < cost:
            problem, found = better, again
    return problem, found._replace(bound=max(found.bound, verdict.bound))


def wants_closest(query: Query) -> bool:
    """Whether it asks for the least of a distance that is a sum over the changes."""
    is_sum = query.settings.is_closest and query.settings.tastes.distance != "euclidean"
    return is_sum and query.is_settled and not query.shown


def _legal(problem: Problem, rows: list[Floats]) -> Floats:
    known = np.array(rows).reshape(-1, len(problem.fact))
    return known[Limits(problem).repaired(known, changed(known, problem.fact))]


def _starting_from(problem: Problem, known: Floats) -> Problem:
    """With these rows as `known`, and their values on the grid."""
    moves = problem.moves
    values = {
        k: np.union1d(moves.grid[moves.first[k] : moves.stop[k]], own[changed(own, moves.fact[k])])
        for k, own in enumerate(known.T)
        if not moves.follows[k] and changed(own, moves.fact[k]).any()
    }
    return replace(problem, known=known, values=values)
