"""The last call: the user's own model confirms each foil, and says how firm its changes are."""

from dataclasses import replace
from itertools import accumulate, islice, pairwise, takewhile
from typing import NamedTuple

import numpy as np

from counterfoil._arrays import Floats
from counterfoil._jit import copy, first_at_least, jit
from counterfoil.density import Coherence
from counterfoil.model import Answers
from counterfoil.moves import Moves
from counterfoil.moves.legal import derive, is_legal
from counterfoil.search.findings import Finding, Foil, Paths, Point, Status, ValidRange
from counterfoil.search.lockstep import Asking
from counterfoil.search.problem import Problem

# Where a changed number is tried again: shares of the grid between it and the fact, or the far end.
_INWARD = np.array([0.0, 0.25, 0.6])
_OUTWARD = np.array([0.0, 0.03, 0.08, 0.18, 0.35, 0.55, 0.8, 1.0])
_NOTICEABLE = 0.01  # a difference in oddness


class _Trial(NamedTuple):
    """A foil with one change taken back, then set further in, then further out."""

    feature: int
    rows: Floats
    inward: int  # how many rows are further in


def confirm(problem: Problem, found: Paths) -> Asking[Finding | None]:
    """None if the model disagrees with what the search was told."""
    moves, paths = problem.moves, [steps for steps, _ in found.foils]
    misses = [] if found.nearest_miss is None else [found.nearest_miss[None]]
    rows = np.concatenate([moves.fact[None], *paths, *misses])
    trials = [[_trial(moves, steps[-1], j) for j in problem.changes(steps[-1])] for steps in paths]
    validity, coherence = replace(problem.validity, exact=True), problem.engine.coherence
    tried = [trial.rows for some in trials for trial in some]
    answers, *_ = yield from validity.answers(np.concatenate([rows, *tried]))

    met = validity.goal.is_met(answers).tolist()
    ends = list(accumulate(map(len, paths), initial=1))  # of the fact, then of each path
    is_same_fact = validity.fact_answers.agree(answers.take(slice(1)))
    is_same_fact &= answers.decided[0] == validity.fact_answers.decided[0]
    is_same_fact &= met[0] == validity.goal.is_met(validity.fact_answers)[0]
    if not (is_same_fact and all(met[end - 1] for end in ends[1:])):
        return None

    points, distances = locate(rows, answers, coherence, problem), moves.distance.to(rows).tolist()
    foils, verdicts = [], iter(met[len(rows) :])
    for (start, end), (_, cost), some in zip(pairwise(ends), found.foils, trials, strict=True):
        decisive, holds = set(), {}
        for trial in some:
            j, (without, *others) = trial.feature, islice(verdicts, len(trial.rows))
            if not without:
                decisive.add(j)
            if not moves.is_category[j]:
                holds[j] = _valid_range(problem, rows[end - 1], trial, others)
        foils.append(Foil(points[start:end], distances[end - 1], cost, frozenset(decisive), holds))
    miss = Foil(points[-1:], distances[-1]) if misses and not met[len(rows) - 1] else None
    status = Status.FOUND if foils else Status.ALREADY if met[0] else _failure(problem, found)
    broken = [] if foils or met[0] else problem.constraints.violations(moves, moves.fact)[1]
    return Finding(
        problem.query,
        status,
        validity.goal,
        points[0],
        foils,
        miss,
        found.timed_out,
        broken,
        found.trace,
        found.verbatim,
    )


def locate(
    rows: Floats, answers: Answers, coherence: Coherence, problem: Problem | None = None
) -> list[Point]:
    measures = coherence.measure(rows, problem.objective.scorer if problem else None)
    typicality = coherence.typicality(measures).tolist()
    densities = coherence.kde.log_density(rows).tolist()
    own = answers.take(np.arange(len(rows)))  # a copy, which lets go of the whole batch's answers
    return [
        Point(row, own.take(slice(i, i + 1)), typicality[i], densities[i])
        for i, row in enumerate(rows)
    ]


def _failure(problem: Problem, found: Paths) -> Status:
    if found.exhaustive and problem.constraints.is_complete and problem.validity.is_plain:
        return Status.IMPOSSIBLE
    return Status.TIMED_OUT if found.timed_out else Status.NOT_FOUND


def _valid_range(problem: Problem, foil: Floats, trial: _Trial, met: list[bool]) -> ValidRange:
    j, tried, inward = trial.feature, trial.rows[1:], trial.inward
    nearest = [foil, *(tried[i] for i in takewhile(met.__getitem__, range(inward)))][-1]
    furthest = [foil, *(tried[i] for i in takewhile(met.__getitem__, range(inward, len(met))))][-1]
    is_odder = False
    if nearest is not foil and not np.isnan(problem.fact[j]):
        own, smaller = problem.objective.assess(np.array([foil, nearest]))[1]
        is_odder = bool(smaller > own + _NOTICEABLE)
    low, high = sorted([float(nearest[j]), float(furthest[j])])
    return ValidRange(low, high, all(met[inward:]), is_odder)


def _trial(moves: Moves, foil: Floats, j: int) -> _Trial:
    rows = np.empty((1 + len(_INWARD) + len(_OUTWARD), len(foil)))
    count, inward = _fill(moves, foil, j, _INWARD, _OUTWARD, rows)
    return _Trial(j, rows[:count], inward)


@jit
def _fill(
    moves: Moves, foil: Floats, j: int, inward: Floats, outward: Floats, rows: Floats
) -> tuple[int, int]:
    own, first, stop = moves.fact[j], moves.first[j], moves.stop[j]
    copy(foil, rows[0])
    rows[0, j] = own
    derive(moves, rows[0])
    if moves.is_category[j]:
        return 1, 0
    count, inner, out = 1, 0, -1 if foil[j] < own else 1
    for side in (-out, out):
        beyond = np.nextafter(foil[j], side * np.inf)
        near = first_at_least(moves.grid, first, stop, beyond if side > 0 else foil[j]) - (side < 0)
        far = stop - 1 if side > 0 else first
        if side != out and own == own:
            edge = own if side > 0 else np.nextafter(own, np.inf)
            far = first_at_least(moves.grid, first, stop, edge) - (side > 0)
        last = -1
        for share in outward if side == out else inward:
            at = near + int(share * (far - near))
            if (far - near) * side < 0 or at == last:
                continue
            copy(foil, rows[count])
            rows[count, j], last = moves.grid[at], at
            if not is_legal(moves, rows[count]):
                break
            count += 1
        inner = inner if side == out else count - 1
    return count, inner
