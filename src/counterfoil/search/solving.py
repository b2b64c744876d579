"""Answers the queries of a batch."""

from collections.abc import Sequence
from functools import cache

from counterfoil.search import closest, runner
from counterfoil.search.engine import Engine
from counterfoil.search.findings import Finding
from counterfoil.search.lockstep import Asking, drive, together
from counterfoil.search.method import Method
from counterfoil.search.methods import auto
from counterfoil.search.problem import Problem
from counterfoil.search.query import Query
from counterfoil.search.validity import Validity
from counterfoil.table import Records


def solve(
    engine: Engine, facts: Records, queries: Sequence[Query], deadline: float
) -> list[Finding]:
    """The finding for each fact and its query."""
    constraints, views = cache(engine.constraints), closest.views_of(engine, facts, queries)

    def pose(query: Query, validity: Validity) -> Problem:
        limits, effort = constraints(query.settings), query.settings.effort
        return closest.Shared(engine, facts, query, limits, validity, deadline, effort, views=views)

    def answer(i: int, query: Query, method: Method) -> Asking[Finding]:
        validity = yield from Validity.of(engine, facts, i, query, False)
        return (yield from closest.explain(pose(query, validity), method))

    if len(queries) == 1 and (query := queries[0]).method is auto.search:
        before = closest.opening(pose(query, auto.unknown_validity(engine, query)))
        foresight = auto.Foresight(before)
        return [drive(answer(0, query, foresight.search), foresight.answer)]
    searches = [answer(i, query, query.method) for i, query in enumerate(queries)]
    return runner.run(engine, facts, together(searches))
