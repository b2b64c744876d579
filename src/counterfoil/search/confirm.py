"""The last call: the user's own model confirms each foil, its roles and its ranges."""

from dataclasses import replace
from itertools import accumulate
from math import inf
from typing import NamedTuple, Self

import numpy as np

from counterfoil._arrays import Floats
from counterfoil.density import RealismScorer
from counterfoil.model import Answers
from counterfoil.moves.legal import total_price
from counterfoil.search import roles
from counterfoil.search.findings import Finding, Foil, Point, Status
from counterfoil.search.hindrances import in_the_way
from counterfoil.search.lockstep import Asking, together
from counterfoil.search.method import Proposal
from counterfoil.search.problem import Problem
from counterfoil.search.ranges import Trial
from counterfoil.search.validity import features


def confirm(problem: Problem, found: Proposal) -> Asking[Finding | None]:
    """None if the model disagrees with what the search was told."""
    validity, moves = replace(problem.validity, exact=True), problem.moves
    goal, is_met = validity.goal, problem.validity.is_fact_met
    is_late, miss = problem.is_late and not is_met, found.miss.nearest
    ends = np.array([problem.fact, *([] if miss is None else [miss])])
    paths = zip(found.steps or (), found.costs.tolist(), strict=True)
    drafts = [_Draft.of(problem, steps, cost) for steps, cost in paths]
    told = np.concatenate([ends, *(draft.steps for draft in drafts)])
    tried = np.concatenate([told, *(trial.rows for draft in drafts for trial in draft.trials)])
    (answers, *rivals), *ratings = yield from together(
        [
            validity.answers(features(moves, tried)),
            *(validity.rate(moves, roles.feasible(problem, draft.reverts)) for draft in drafts),
        ]
    )
    margins, before = goal.rate(answers)[0].tolist(), validity.fact_answers
    is_same_fact = before.agree(answers.take(slice(1))) and answers.decided[0] == before.decided[0]
    if not is_same_fact or (margins[0] > 0) != is_met:
        return None
    if any(rating.margins[-1] <= 0 for rating in ratings):
        return None

    points = locate(problem, told, answers, problem.objective.scorer)
    points = yield from validity.told(
        points, [*accumulate([len(ends), *(len(d.steps) for d in drafts)])]
    )
    distances, held = moves.distance.to(told).tolist(), [*map(goal.is_met, rivals)]
    foils: list[Foil] = []
    last, of_trials = len(ends) - 1, iter(margins[len(told) :])
    for draft, rating in zip(drafts, ratings, strict=True):
        first, last = last + 1, last + len(draft.steps)
        foil = Foil(
            steps=points[first : last + 1],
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


class _Draft(NamedTuple):
    """A foil, with the rows that its ranges and roles rest on."""

    steps: Floats
    cost: float
    made: list[int]  # its choices' columns
    trials: list[Trial]
    reverts: Floats

    @classmethod
    def of(cls, problem: Problem, steps: Floats, cost: float) -> Self:
        moves, guide, row = problem.moves, problem.validity.guide, steps[-1]
        unsized = problem.constraints.choices.unsized
        made = problem.changes(row)
        numbers = [j for j in made if not (moves.is_category[j] or j in unsized)]
        trials = [Trial.of(moves, guide, row, j) for j in numbers]
        return cls(steps, cost, made, trials, roles.reverts(moves, row, made))


def locate(
    problem: Problem, chosen: Floats, answers: Answers, scorer: RealismScorer
) -> list[Point]:
    rows, coherence = features(problem.moves, chosen), problem.engine.coherence
    # A whole percent, so that the bump around one lone row of the sample does not show.
    typicality = np.floor(coherence.typicality(rows, scorer)).tolist()
    densities = coherence.kde.log_density(rows).tolist()
    own = answers.take(np.arange(len(rows)))  # a copy, which lets go of the whole batch's answers
    return [
        Point(row, chosen[i], own.take(slice(i, i + 1)), typicality[i], densities[i])
        for i, row in enumerate(rows)
    ]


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
