"""Answers queries: a search for each fact, and for the limits to relax where it finds nothing."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from counterfoil.errors import ModelError
from counterfoil.model import Answers
from counterfoil.model.oracle import BY_CHANCE
from counterfoil.moves import Constraints
from counterfoil.search.confirm import confirm
from counterfoil.search.engine import Engine
from counterfoil.search.findings import Finding, Foil, Paths
from counterfoil.search.finish import finish
from counterfoil.search.foresight import Foresight
from counterfoil.search.lockstep import Asking, Call, Result, together
from counterfoil.search.method import Proposal, propose
from counterfoil.search.problem import Problem
from counterfoil.search.query import Query
from counterfoil.search.validity import Validity
from counterfoil.settings import Limit, own_limits
from counterfoil.table import Records, changed

_MOST_LIMITS_TRIED_ALONE = 40


def solve(
    engine: Engine, facts: Records, queries: Sequence[Query], deadline: float
) -> list[Finding]:
    """The finding for each fact and its query."""
    constraints = cache(engine.constraints)
    foresight = Foresight([engine.oracle, *engine.rivals]) if len(queries) == 1 else None

    def answer(i: int, query: Query) -> Asking[Finding]:
        limits = constraints(query.settings)
        if foresight:
            foresight.expect(lambda: _rehearse_start(engine, facts, query, limits))
        validity = yield from Validity.of(engine, facts, i, query, False)
        problem = Problem(engine, facts, query, limits, validity, deadline, foresight=foresight)
        return (yield from explain(problem))

    searches = [answer(i, query) for i, query in enumerate(queries)]
    return run(engine, facts, together(searches), foresight)


def run(
    engine: Engine, facts: Records, search: Asking[Result], foresight: Foresight | None = None
) -> Result:
    """Give a search the model's answers until it ends."""
    models = cache(lambda exact: engine.models(facts, exact))

    def ask(call: Call) -> list[Answers]:
        rows, fact_index, exact = call
        return [model(rows, np.full(len(rows), fact_index)) for model in models(exact)]

    answers = None
    while True:
        try:
            call = search.send(answers)  # type: ignore[arg-type]
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        answers = foresight.answer(call, ask) if foresight else ask(call)


def _rehearse_start(
    engine: Engine, facts: Records, query: Query, constraints: Constraints
) -> list[Asking[Proposal]]:
    """The search before the fact's outcome is known, if its first rows do not depend on that."""
    if not getattr(query.method, "starts_blind", False):
        return []
    validity = Validity.blind(engine, query)
    return [propose(query.method, Problem(engine, facts, query, constraints, validity))]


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
        is_reachable = paths.reaching is not None and len(paths.reaching) > 0
        if not paths.foils and (weaker := validity.weaker(problem.fact, is_reachable)):
            return (yield from _search(replace(problem, validity=weaker, known=paths.reaching)))
    if finding := (yield from confirm(problem, paths)):
        return finding
    if validity.exact:  # the model disagrees with itself, and not just with its shortcut
        raise ModelError(BY_CHANCE)
    exact = yield from validity.exactly(problem.engine, problem.facts, problem.query)
    return (yield from _search(replace(problem, validity=exact)))


def _relaxations(problem: Problem) -> Asking[list[tuple[list[Limit], Finding]]]:
    """Limits whose removal gives a foil: each one that does so alone, else a few together."""

    def without(limits: list[Limit]) -> Problem:
        constraints = problem.constraints.without(limits)
        query = replace(problem.query, settings=constraints.settings, n=1)
        return replace(problem, query=query, constraints=constraints, is_hint=True, foresight=None)

    limits = own_limits(problem.settings.preferences)
    tried = [[limit] for limit in limits[:_MOST_LIMITS_TRIED_ALONE] if len(limits) > 1]
    *alone, free = yield from together([_search(without(some)) for some in [*tried, limits]])
    if found := [pair for pair in zip(tried, alone, strict=True) if pair[1].foils]:
        return sorted(found, key=lambda pair: pair[1].foils[0].cost or 0)
    if not free.foils:
        return []
    needed = [limit for limit in limits if _is_crossed(problem, limit, free.foils[0])]
    return [(needed, replace(free, query=without(needed).query))] if needed else []


def _is_crossed(problem: Problem, limit: Limit, foil: Foil) -> bool:
    """Whether a limit binds a feature that the foil changes, or is broken by one of its steps."""
    row = foil.point.row
    if limit.feature is not None:
        return bool(changed(row, problem.fact)[problem.facts.schema.position(limit.feature, "")])
    if limit.key == "max_changes":
        return bool(len(problem.changes(row)) > limit.value)
    broken = (problem.constraints.violations(problem.moves, step.row)[1] for step in foil.steps)
    return any(limit.value in rules for rules in broken)
