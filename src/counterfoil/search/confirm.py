"""The last call: the user's own model confirms each foil, its roles and its ranges."""

from dataclasses import replace

import numpy as np

from counterfoil._arrays import Floats
from counterfoil.density import Coherence, RealismScorer
from counterfoil.model import Answers
from counterfoil.search import roles
from counterfoil.search.findings import Finding, Foil, Paths, Point, Status
from counterfoil.search.lockstep import Asking, together
from counterfoil.search.problem import Problem
from counterfoil.search.ranges import Trial
from counterfoil.search.steps import plan
from counterfoil.search.validity import Validity


def confirm(problem: Problem, found: Paths) -> Asking[Finding | None]:
    """None if the model disagrees with what the search was told."""
    validity, moves = replace(problem.validity, exact=True), problem.moves
    ends = np.array([problem.fact, *([] if found.nearest_miss is None else [found.nearest_miss])])
    checks = [_foil(problem, validity, steps, cost) for steps, cost in found.foils]
    (answers, *_), *foils = yield from together([validity.answers(ends), *checks])

    met, told = validity.goal.is_met(answers).tolist(), validity.fact_answers
    is_same_fact = told.agree(answers.take(slice(1))) and answers.decided[0] == told.decided[0]
    if not is_same_fact or met[0] != validity.is_fact_met or None in foils:
        return None
    fact, *missed = locate(ends, answers, problem.engine.coherence, problem.objective.scorer)
    is_failure = not (foils or met[0])
    return Finding(
        query=problem.query,
        status=_failure(problem, found)
        if is_failure
        else Status.FOUND
        if foils
        else Status.ALREADY,
        goal=validity.goal,
        fact=fact,
        foils=foils,
        nearest_miss=Foil(missed, moves.distance.to(ends)[1]) if missed and not met[1] else None,
        timed_out=found.timed_out,
        broken_rules=problem.constraints.violations(moves, moves.fact)[1] if is_failure else [],
        trace=found.trace,
    )


def rehearse_confirming(problem: Problem, rows: Floats) -> list[Asking[Finding | None]]:
    """What is to come if these rows are the foils."""
    paths = [(steps, 0.0) for row in rows if (steps := plan(problem, row)) is not None]
    return [confirm(problem, Paths(paths))]


def _foil(problem: Problem, validity: Validity, steps: Floats, cost: float) -> Asking[Foil | None]:
    moves, row, goal = problem.moves, steps[-1], validity.goal
    numbers = [j for j in problem.changes(row) if not moves.is_category[j]]
    trials = [Trial.of(moves, validity.guide, row, j) for j in numbers]
    tried, reverts = np.concatenate([steps, *(t.rows for t in trials)]), roles.reverts(problem, row)
    (answers, *rivals), rating = yield from together(
        [validity.answers(tried), validity.rate(moves, np.vstack([reverts, row]))]
    )
    if rating.margins[-1] <= 0:
        return None
    margins, ranges, start = goal.rate(answers)[0].tolist(), {}, len(steps)
    for trial in trials:
        own = margins[start : (start := start + len(trial.rows))]
        ranges[trial.feature] = trial.range(row[trial.feature], margins[len(steps) - 1], own)
    at_foil = slice(len(steps) - 1, len(steps))
    return Foil(
        steps=locate(steps, answers, problem.engine.coherence, problem.objective.scorer),
        distance=float(moves.distance.to(row[None])[0]),
        cost=cost,
        purposes=roles.purposes(problem, row, reverts, rating._make(part[:-1] for part in rating)),
        ranges=ranges,
        is_durable=False if validity.is_weakened else True if validity.durability else None,
        rivals_held=sum(bool(goal.is_met(rival.take(at_foil))[0]) for rival in rivals),
    )


def locate(
    rows: Floats, answers: Answers, coherence: Coherence, scorer: RealismScorer | None = None
) -> list[Point]:
    # A whole percent, so that the bump around one lone row of the sample does not show.
    typicality = np.floor(coherence.typicality(coherence.measure(rows, scorer))).tolist()
    densities = coherence.kde.log_density(rows).tolist()
    own = answers.take(np.arange(len(rows)))  # a copy, which lets go of the whole batch's answers
    return [
        Point(row, own.take(slice(i, i + 1)), typicality[i], densities[i])
        for i, row in enumerate(rows)
    ]


def _failure(problem: Problem, found: Paths) -> Status:
    if found.exhaustive and problem.constraints.is_complete and problem.validity.can_prove:
        return Status.IMPOSSIBLE
    return Status.TIMED_OUT if found.timed_out else Status.NOT_FOUND
