"""Answers the queries of a batch."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from counterfoil.model import Answers
from counterfoil.model.oracle import refuse_gaps
from counterfoil.search import closest, runner
from counterfoil.search.engine import Engine
from counterfoil.search.findings import Finding
from counterfoil.search.lockstep import Asking, Call, drive, together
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

    def answer(i: int, query: Query, method: Method, own: Answers) -> Asking[Finding]:
        return closest.explain(pose(query, Validity.given(engine, i, query, own, False)), method)

    def answer_all(methods: list[Method]) -> Asking[list[Finding]]:
        everyone = np.arange(len(facts))
        answers, *_ = yield Call(facts.matrix, everyone if len(facts) > 1 else 0, False)
        refuse_gaps(answers, facts, "the facts", everyone)
        searches = [
            answer(i, query, method, answers.take(slice(i, i + 1)))
            for i, (query, method) in enumerate(zip(queries, methods, strict=True))
        ]
        return (yield from together(searches))

    if len(queries) == 1 and (query := queries[0]).method is auto.search:
        before = closest.opening(pose(query, auto.unknown_validity(engine, query)))
        foresight = auto.Foresight(before)
        return drive(answer_all([foresight.search]), foresight.answer)
    return runner.run(engine, facts, answer_all([query.method for query in queries]))
