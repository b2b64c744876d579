"""One fact from its problem to its finding: advice, else limits to relax, else hindsight."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from math import inf
from typing import cast

import numpy as np

from counterfoil.model import Answers
from counterfoil.moves import review
from counterfoil.search import exact
from counterfoil.search.attempts import attempt, confirmed, nothing
from counterfoil.search.engine import Engine
from counterfoil.search.findings import Finding, Status
from counterfoil.search.hindrances import seems_hopeless
from counterfoil.search.lockstep import Asking, Call, Result, drive, together
from counterfoil.search.method import Method
from counterfoil.search.problem import Problem, prepare
from counterfoil.search.relaxations import relaxations
from counterfoil.search.settling import cheapest, conclude
from counterfoil.settings import own_limits
from counterfoil.table import Records


def asking(engine: Engine, facts: Records) -> Callable[[Call], list[Answers]]:
    """A function that has the model and its rivals answer a call."""
    models = cache(lambda exact: engine.models(facts, exact))

    def ask(call: Call) -> list[Answers]:
        rows, fact_index, exact = call
        return [model(rows, np.full(len(rows), fact_index)) for model in models(exact)]

    return ask


def run(engine: Engine, facts: Records, search: Asking[Result]) -> Result:
    """Give a search the model's answers until it ends."""
    return drive(search, asking(engine, facts))


def explain(problem: Problem, method: Method) -> Asking[Finding]:
    """Foils; else the user's own limits that stand in the way of one; else foils in hindsight."""
    finding = yield from _advise(problem, method)
    is_quirk = problem.leans and any(
        problem.constraints.violations(problem.moves, foil.point.choices)
        for foil in finding.foils[:1]
    )
    past, limits = problem.constraints.in_hindsight, problem.constraints
    if not (past and (finding.is_failure or is_quirk)) or finding.relaxations or problem.is_late:
        return finding
    # Someone who has turned advice down must not be told that there is none.
    if not all(review(limits, problem.fact, own).violations for own in problem.query.shown):
        return finding
    found = yield from attempt(replace(problem, constraints=past), method)
    if not (found[1].steps and (hindsight := (yield from confirmed(*found, method))).foils):
        return finding
    failure = replace(finding, status=Status.NOT_FOUND, foils=[]) if is_quirk else finding
    return replace(hindsight, advice=failure)


def _advise(problem: Problem, method: Method) -> Asking[Finding]:
    yield from prepare(problem)
    is_open = problem.query.is_settled and not problem.validity.is_fact_met
    if (
        is_open
        and problem.validity.is_plain
        and seems_hopeless(problem)
        and exact.is_hopeless(problem)
    ):
        settled, found = problem, nothing(problem)._replace(bound=inf)
    else:
        settled, found = yield from attempt(problem, method)
    if problem.is_late or problem.validity.is_fact_met:
        return (yield from confirmed(settled, found, method))
    if found.steps:
        return (yield from confirmed(*(yield from cheapest(settled, found, method)), method))
    known = None if found.miss.nearest is None else found.miss.nearest[None]
    limits = own_limits(problem.settings.preferences)
    relaxing = relaxations(replace(problem, known=known), method, limits)
    finding, ways = yield from together([conclude(problem, settled, found, method), relaxing])
    keys = {"relaxations": ways, "timed_out": problem.is_late} if finding.is_failure else {}
    return cast(Finding, replace(finding, **keys))
