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
from counterfoil.search.lockstep import Asking, Call, Result, together, until
from counterfoil.search.method import Proposal, propose
from counterfoil.search.problem import Problem
from counterfoil.search.query import Query
from counterfoil.search.validity import Validity
from counterfoil.settings import Limit, own_limits
from counterfoil.table import Records, changed

_MOST_LIMITS_TRIED_ALONE = 40
_PATIENCE = 8  # calls, once another limit is known to help; what takes more has next to no margin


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
    settled, paths = yield from _search(problem)
    confirming = _confirm(settled, paths)
    if paths.foils or paths.timed_out or problem.validity.is_fact_met:
        finding = yield from confirming
        relaxations = (yield from _relaxations(problem, paths)) if finding.is_failure else ()
    else:  # their last call is then the same one
        finding, relaxations = yield from together([confirming, _relaxations(problem, paths)])
    return replace(finding, relaxations=relaxations) if finding.is_failure else finding


def _search(problem: Problem) -> Asking[tuple[Problem, Paths]]:
    """Also returns the problem that it has settled for."""
    if problem.validity.is_fact_met:
        return problem, Paths()
    paths = yield from finish(problem, (yield from propose(problem.query.method, problem)))
    if not paths.foils and (weaker := problem.validity.weaker(paths.reached)):
        return (yield from _search(replace(problem, validity=weaker, known=paths.reaching)))
    return problem, paths


def _confirm(problem: Problem, paths: Paths) -> Asking[Finding]:
    if finding := (yield from confirm(problem, paths)):
        return finding
    if problem.validity.exact:  # the model disagrees with itself, and not just with its shortcut
        raise ModelError(BY_CHANCE)
    exact = yield from problem.validity.exactly(problem.engine, problem.facts, problem.query)
    return (yield from _confirm(*(yield from _search(replace(problem, validity=exact)))))


def _relaxations(problem: Problem, failed: Paths) -> Asking[list[tuple[list[Limit], Finding]]]:
    """Limits whose removal gives a foil: each one that does so alone, else a few together."""
    known = None if failed.nearest_miss is None else failed.nearest_miss[None]
    hint = replace(problem, known=known, is_hint=True, foresight=None)
    helpful: list[list[Limit]] = []

    def without(limits: list[Limit]) -> Problem:
        constraints = problem.constraints.without(limits)
        query = replace(problem.query, settings=constraints.settings, n=1)
        return replace(hint, query=query, constraints=constraints)

    def foil_without(limits: list[Limit], patience: int = _PATIENCE) -> Asking[Finding | None]:
        search = _search(without(limits))
        ended = yield from until(search, lambda calls: calls >= patience and bool(helpful))
        if ended is None or not ended[1].foils:
            return None
        helpful.append(limits)
        finding = yield from _confirm(*ended)
        return finding if finding.foils else None

    if not (limits := own_limits(problem.settings.preferences)):
        return []
    tried = [[limit] for limit in limits[:_MOST_LIMITS_TRIED_ALONE] if len(limits) > 1]
    *alone, free = yield from together([*map(foil_without, tried), foil_without(limits, 0)])
    if found := [(some, own) for some, own in zip(tried, alone, strict=True) if own]:
        return sorted(found, key=lambda pair: _rank(pair[1].foils[0]))
    if not free:
        return []
    needed = [limit for limit in limits if _is_crossed(problem, limit, free.foils[0])]
    return [(needed, replace(free, query=without(needed).query))] if needed else []


def _rank(foil: Foil) -> tuple[bool, float]:
    return foil.is_durable is False, foil.cost or 0


def _is_crossed(problem: Problem, limit: Limit, foil: Foil) -> bool:
    """Whether a limit binds a feature that the foil changes, or is broken by one of its steps."""
    row = foil.point.row
    if limit.feature is not None:
        return bool(changed(row, problem.fact)[problem.facts.schema.position(limit.feature, "")])
    if limit.key == "max_changes":
        return bool(len(problem.changes(row)) > limit.value)
    broken = (problem.constraints.violations(problem.moves, step.row)[1] for step in foil.steps)
    return any(limit.value in rules for rules in broken)
