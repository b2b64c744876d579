"""Answers queries: a search for each fact, and for the limits to relax where it finds nothing."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from counterfoil.errors import ModelError
from counterfoil.model.oracle import BY_CHANCE
from counterfoil.search.confirm import confirm
from counterfoil.search.engine import Engine
from counterfoil.search.findings import Finding, Paths
from counterfoil.search.finish import finish
from counterfoil.search.lockstep import Asking, Result, together
from counterfoil.search.method import propose
from counterfoil.search.problem import Problem
from counterfoil.search.query import Query
from counterfoil.search.validity import Validity
from counterfoil.settings import Limit, own_limits
from counterfoil.table import Records

_MOST_LIMITS_TRIED_ALONE = 40


def solve(
    engine: Engine, facts: Records, queries: Sequence[Query], deadline: float
) -> list[Finding]:
    """The finding for each fact and its query."""
    constraints = cache(engine.constraints)

    def answer(i: int, query: Query) -> Asking[Finding]:
        limits = constraints(query.settings)
        validity = yield from Validity.of(engine, facts, i, query, False)
        problem = Problem(engine, facts, query, limits, validity, deadline)
        return (yield from explain(problem))

    return run(engine, facts, together([answer(i, query) for i, query in enumerate(queries)]))


def run(engine: Engine, facts: Records, search: Asking[Result]) -> Result:
    """Give a search the model's answers until it ends."""
    models = cache(lambda exact: engine.models(facts, exact))
    answers = None
    while True:
        try:
            rows, fact_index, exact = search.send(answers)  # type: ignore[arg-type]
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        answers = [ask(rows, np.full(len(rows), fact_index)) for ask in models(exact)]


def explain(problem: Problem) -> Asking[Finding]:
    """Foils; else the user's own limits that stand in the way of one."""
    finding = yield from _search(problem)
    if finding.is_failure and own_limits(problem.settings.preferences):
        return replace(finding, relaxations=(yield from _relaxations(problem)))
    return finding


def _search(problem: Problem) -> Asking[Finding]:
    method, validity, paths = problem.query.method, problem.validity, Paths()
    if not validity.goal.is_met(validity.fact_answers)[0]:
        paths = yield from finish(problem, (yield from propose(method, problem)))
        if not paths.foils and (weaker := validity.weaker(problem.fact, paths)):
            return (yield from _search(replace(problem, validity=weaker)))
    if finding := (yield from confirm(problem, paths)):
        return finding
    if validity.exact:  # the model disagrees with itself, and not just with its shortcut
        raise ModelError(BY_CHANCE)
    engine, facts, query = problem.engine, problem.facts, problem.query
    exact = yield from Validity.of(engine, facts, validity.fact_index, query, exact=True)
    return (yield from _search(replace(problem, validity=exact)))


def _relaxations(problem: Problem) -> Asking[list[tuple[list[Limit], Finding]]]:
    """Limits whose removal gives a foil: each one that does so alone, else a few together."""

    def search_without(limits: list[Limit]) -> Asking[Finding]:
        constraints = problem.constraints.without(limits)
        query = replace(problem.query, settings=constraints.settings, n=1)
        return _search(replace(problem, query=query, constraints=constraints))

    dropped = own_limits(problem.settings.preferences)
    if not (best := (yield from search_without(dropped))).foils:
        return []
    tried = dropped[:_MOST_LIMITS_TRIED_ALONE] if len(dropped) > 1 else []
    findings = yield from together([search_without([limit]) for limit in tried])
    alone = [([limit], found) for limit, found in zip(tried, findings, strict=True) if found.foils]
    if alone:
        return sorted(alone, key=lambda pair: pair[1].foils[0].cost or 0)
    for limit in tried:  # put back each limit that a foil can live with
        others = [other for other in dropped if other != limit]
        if others and (found := (yield from search_without(others))).foils:
            dropped, best = others, found
    return [(dropped, best)]
