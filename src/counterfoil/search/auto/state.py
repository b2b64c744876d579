"""All that one search knows, in a form that its kernels can take."""

from typing import NamedTuple, Self

import numpy as np

from counterfoil._arrays import Floats, Ints
from counterfoil._jit import by_reference, inner, kernel
from counterfoil.model.targets import Goal, meets
from counterfoil.moves.legal import Moves, count_changes
from counterfoil.search.auto.archive import Archive, mix
from counterfoil.search.auto.curves import Curves, learn
from counterfoil.search.auto.shortlist import Shortlist, refill, was_shown
from counterfoil.search.job import Job
from counterfoil.search.problem import Problem, effort, with_oddness

DONORS = 32
_FEW = 12  # changes


@by_reference
class State(NamedTuple):
    problem: Problem
    archive: Archive
    curves: Curves
    shortlist: Shortlist
    misses: Ints  # cheap rows that nearly reach the goal; 0 for an empty place
    sample: Floats
    donors: Ints  # the sample's nearest rows that reach the goal
    strides: Floats  # per number, the size of an exploring step
    random: Ints  # of one element
    tried: Ints  # a lossy set of the keys of proposals, so that none is priced twice
    scratch: Floats  # a few rows

    @classmethod
    def begin(cls, job: Job, effort: int) -> Self:
        fact = job.problem.moves.fact
        archive = Archive.empty(8 * min(len(fact), 100) + 200 * effort, len(fact))
        archive.rows[0], archive.keys[0], archive.costs[0], archive.size[0] = fact, 0, 0.0, 1
        archive.margins[:1], archive.leads[:1] = job.goal.rate(job.answers)
        donors, (scores, _, decided) = np.empty(DONORS, np.int64), job.sample_answers
        count = _nearest(job.problem.gauge.fact_terms, job.goal, scores, decided, donors)
        return cls(
            problem=job.problem,
            archive=archive,
            curves=Curves.flat(fact, effort),
            shortlist=Shortlist.empty(job.n, job.space.settings.tastes.diversity, job.shown),
            misses=np.zeros(4, np.int64),
            sample=job.sample,
            donors=donors[:count],
            strides=job.strides,
            random=np.array([job.seed]),
            tried=np.zeros(1_024 * effort, np.int64),
            scratch=np.empty((3, len(fact))),
        )


@kernel
def is_lean(moves: Moves, row: Floats) -> bool:
    """Whether a row has changes, but not so many that it must be a real row, borrowed whole."""
    return 0 < count_changes(moves, row) <= _FEW


@inner
def uniform(state: State) -> float:
    state.random[0] += 0x1E3779B97F4A7C15
    return (mix(state.random[0]) & 0xFFFFFFFFFFFF) / 2.0**48


@inner
def pick(state: State, count: int) -> int:
    return int(uniform(state) * count)


@kernel
def absorb(state: State, start: int, penalties: Floats) -> None:
    """Take in the model's answers for the archive's rows from `start` on."""
    problem, archive, shortlist = state.problem, state.archive, state.shortlist
    for i in range(start, archive.size[0]):
        row, valid = archive.rows[i], archive.margins[i] > 0
        if was_shown(problem.moves, shortlist, row):
            archive.costs[i] = np.inf
        elif np.isnan(archive.costs[i]):
            least = effort(problem, row)
            archive.costs[i] = with_oddness(problem, row, least, np.inf) if valid else least
    learn(problem, state.curves, archive, start, state.scratch[0])
    refill(problem.moves, archive, shortlist, penalties)

    # A miss is as good as the cost of going on in the same way until the goal is reached.
    limit, gap = shortlist.ratings[shortlist.wanted - 1], -archive.margins[0]
    for i in range(archive.size[0]):
        progress = 1 + archive.margins[i] / gap
        is_miss = 0.3 < progress <= 1 and archive.costs[i] < limit
        penalties[i] = -archive.costs[i] / progress**2 if is_miss else -np.inf
    _highest(penalties[: archive.size[0]], state.misses)


@inner
def _highest(values: Floats, positions: Ints) -> None:
    """Fill `positions` with those of the highest finite values, then with 0. Uses up `values`."""
    for place in range(len(positions)):
        best = 0
        for i in range(len(values)):
            if values[i] > values[best]:
                best = i
        positions[place] = best if values[best] > -np.inf else 0
        values[best] = -np.inf


@kernel
def _nearest(similarity: Floats, goal: Goal, scores: Floats, decided: Ints, positions: Ints) -> int:
    """Fill `positions` with the most similar rows that meet the goal. Returns their number."""
    count, worst = 0, -np.inf
    for i in range(len(similarity)):
        if similarity[i] > worst and meets(goal, scores[i], decided[i]):
            count = min(count + 1, len(positions))
            at = count - 1
            while at > 0 and similarity[positions[at - 1]] < similarity[i]:
                positions[at] = positions[at - 1]
                at -= 1
            positions[at] = i
            worst = similarity[positions[count - 1]] if count == len(positions) else worst
    return count
