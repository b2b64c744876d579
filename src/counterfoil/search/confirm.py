"""The last call: the user's own model confirms each foil, its roles and its ranges."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise
from math import inf
from operator import attrgetter

import numpy as np

from counterfoil._arrays import Floats
from counterfoil._jit import Parts
from counterfoil.distance.metric import distances_to
from counterfoil.model import Answers
from counterfoil.model.targets import rate_each
from counterfoil.moves.legal import total_price
from counterfoil.search import roles
from counterfoil.search.drafts import draft_foils
from counterfoil.search.findings import Finding, Foil, Status
from counterfoil.search.hindrances import in_the_way
from counterfoil.search.lockstep import Asking, joint
from counterfoil.search.method import Proposal
from counterfoil.search.points import Point, locate
from counterfoil.search.problem import Problem
from counterfoil.search.rating import Rating


def confirm(problem: Problem, found: Proposal) -> Asking[Finding | None]:
    """None if the model disagrees with what the search was told."""
    validity, moves = replace(problem.validity, exact=True), problem.moves
    goal, is_met = validity.goal, problem.validity.is_fact_met
    is_late, miss = problem.is_late and not is_met, found.miss.nearest
    drafts = yield from draft_foils(problem, found)
    others = [row[None] for row in (problem.fact, miss) if row is not None]
    told = np.concatenate([*others, *(draft.steps for draft in drafts)])
    tried = np.concatenate([told, *(trial.rows for draft in drafts for trial in draft.trials)])
    reverts = roles.feasible(problem, np.concatenate([told[:0], *(d.reverts for d in drafts)]))
    rating, (answers, *rivals) = yield from validity.rate_beside(moves, reverts, tried)
    is_same_fact, margins, points, distances = yield from _read(problem, told, answers)
    edges = pairwise([0, *accumulate(len(draft.reverts) for draft in drafts)])
    ratings = [Rating(*[part[start:stop] for part in rating]) for start, stop in edges]
    if not is_same_fact or (margins[0] > 0) != is_met or any(r.margins[-1] <= 0 for r in ratings):
        return None

    ends = [*accumulate([len(others), *(len(draft.steps) for draft in drafts)])]
    points, held = (yield from validity.told(points, ends)), [*map(goal.is_met, rivals)]
    foils: list[Foil] = []
    of_trials = iter(margins[len(told) :])
    for draft, rating, end in zip(drafts, ratings, ends[1:], strict=True):
        last = end - 1
        foil = Foil(
            steps=points[end - len(draft.steps) : end],
            distance=distances[last],
            cost=draft.cost,
            purposes=roles.purposes(problem, draft.made, draft.reverts, rating),
            ranges={t.feature: t.range(told[last], margins[last], of_trials) for t in draft.trials},
            is_durable=False if validity.is_weakened else True if validity.durability else None,
            rivals_held=sum(bool(each[last]) for each in held),
            price=price_of(problem, told[last]),
            bound=0.0 if foils or not _has_plain_cost(problem) else found.bound,
        )
        foils.append(foil)
    is_miss = miss is not None and not goal.is_met(points[1].answers)[0]
    status, is_failure = _status(problem, found, is_late), not (foils or is_met)
    return Finding(
        query=problem.query,
        status=status,
        goal=goal,
        choices=problem.constraints.choices,
        fact=points[0],
        foils=foils,
        nearest_miss=Foil(points[1:2], distances[1]) if is_miss else None,
        timed_out=is_late,
        broken_rules=problem.constraints.violations(moves, moves.fact).rules if is_failure else [],
        trace=found.trace,
        in_the_way=in_the_way(problem) if status == Status.IMPOSSIBLE else (),
    )


def _status(problem: Problem, found: Proposal, is_late: bool) -> Status:
    if found.steps:
        return Status.FOUND
    if problem.validity.is_fact_met:
        return Status.ALREADY
    if is_proved(problem, found):
        return Status.IMPOSSIBLE
    return Status.TIMED_OUT if is_late else Status.NOT_FOUND


@partial(joint, by=attrgetter("constraints"))
def _read(
    problems: Sequence[Problem], told: Sequence[Floats], answers: Sequence[Answers]
) -> list[tuple[bool, list[float], list[Point], list[float]]]:
    """Per fact: whether its answer is as before, all margins, and the told rows and distances."""
    whole, rows = Answers.joined(answers), Parts.of(told)
    margins = Parts(np.empty(len(whole.decided)), [len(own.decided) for own in answers])
    goals, leads = [problem.validity.goal for problem in problems], np.empty_like(margins.whole)
    rate_each(goals, *map(margins.like, whole), margins, margins.like(leads))
    starts = np.array(margins.edges[:-1])
    before, now = Answers.joined(p.validity.fact_answers for p in problems), whole.take(starts)
    is_same = ~before.differ(now) & (before.decided == now.decided)

    at = np.arange(len(rows.whole)) + (starts - rows.edges[:-1]).repeat([*map(len, told)])
    scorers = [problem.objective.scorer for problem in problems]
    points = locate(problems[0].engine.coherence, scorers, rows, whole.take(at))
    distances = distances_to([problem.moves.distance for problem in problems], rows)
    return [*zip(is_same.tolist(), margins.lists(), points, distances.lists(), strict=True)]


def price_of(problem: Problem, row: Floats) -> float | None:
    """None where the policy has no prices."""
    if not problem.constraints.space.offers.is_priced:
        return None
    return price if (price := round(total_price(problem.moves, row), 9)) < inf else None


def _has_plain_cost(problem: Problem) -> bool:
    """Whether the least cost means what it seems to: with prices, the lowest price."""
    actions = [*problem.constraints.choices.effects]
    is_weighted = (
        problem.objective.per_price and (problem.moves.distance.weights[actions] != 1).any()
    )
    return not (is_weighted or problem.query.is_verbatim)


def is_proved(problem: Problem, found: Proposal) -> bool:
    """A row that gets the outcome disproves it, even if it is no foil, unless it was excluded."""
    is_reached = found.miss.share > 0 and not len(problem.shown)
    has_tried_all = found.exhaustive and problem.validity.can_prove and problem.is_complete
    return (found.bound == inf or has_tried_all) and not is_reached
