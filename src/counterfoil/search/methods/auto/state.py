"""All that one search knows, in a form that compiled code can take."""

from collections.abc import Sequence
from itertools import repeat
from typing import NamedTuple, Self

import numpy as np

from counterfoil._arrays import Floats, Ints
from counterfoil._jit import Parts, by_reference, jit, jit_each, jit_inner, stacked
from counterfoil.density import RealismScorer
from counterfoil.density.kde import log_terms
from counterfoil.model.targets import Goal, meets
from counterfoil.moves.legal import Moves, count_changes
from counterfoil.search.archive import Archive, mix
from counterfoil.search.candidates import Candidates
from counterfoil.search.lockstep import joint
from counterfoil.search.margin import Margin
from counterfoil.search.methods.auto.curves import Curves, learn
from counterfoil.search.methods.auto.tuning import TUNING
from counterfoil.search.objective import Objective
from counterfoil.search.problem import Problem
from counterfoil.search.shortlist import Shortlist, cost_cutoff
from counterfoil.search.surrogate import Surrogate


@by_reference
class State(NamedTuple):
    objective: Objective
    archive: Archive
    curves: Curves
    surrogate: Surrogate
    margin: Margin
    shortlist: Shortlist
    misses: Ints  # cheap rows that nearly reach the goal; 0 for an empty place
    sample: Floats
    donors: Ints  # the sample's nearest rows that reach the goal
    strides: Floats  # per number, the size of an exploring step
    random: Ints  # of one element
    tried: Ints  # a lossy set of the keys of proposals, so that none is priced twice

    @classmethod
    def of_each(cls, candidates: Sequence[Candidates], effort: int) -> list[Self]:
        """For problems with the same constraints."""
        problems = [own.problem for own in candidates]
        return stacked(
            cls,
            {
                "objective": [problem.objective for problem in problems],
                "archive": [own.archive for own in candidates],
                "curves": Curves.flat(np.array([problem.fact for problem in problems]), effort),
                "surrogate": [problem.validity.guide.surrogate for problem in problems],
                "margin": [problem.validity.margin for problem in problems],
                "shortlist": [own.shortlist for own in candidates],
                "misses": np.zeros((len(problems), TUNING.misses), np.int64),
                "donors": _donors(problems),
                "random": np.array([[problem.seed] for problem in problems]),
                "tried": np.zeros((len(problems), 1_024 * effort), np.int64),
            },
            sample=problems[0].sample,
            strides=problems[0].strides,
        )


def _donors(problems: Sequence[Problem]) -> Parts:
    scores, _, decided = problems[0].engine.answers
    found = np.full((len(problems), TUNING.donors), -1)
    scorers, goals = [p.objective.scorer for p in problems], [p.validity.goal for p in problems]
    shared = map(repeat, (scores, decided, np.empty_like(scorers[0].points.log_weights)))
    _nearest(scorers, goals, found, *shared)
    return Parts(found[found >= 0], (found >= 0).sum(axis=1).tolist())


@jit
def is_sparse(moves: Moves, row: Floats) -> bool:
    """Whether a row has changes, but not so many that it must be a real row, borrowed whole."""
    return 0 < count_changes(moves, row) <= TUNING.sparse


@jit_inner
def uniform(state: State) -> float:
    state.random[0] += 0x1E3779B97F4A7C15
    return (mix(state.random[0]) & 0xFFFFFFFFFFFF) / 2.0**48


@jit_inner
def pick(state: State, count: int) -> int:
    return int(uniform(state) * count)


@joint
@jit_each
def absorb(state: State, start: int) -> None:
    """Learn from the model's answers for the archive's rows from `start` on."""
    objective, archive, shortlist = state.objective, state.archive, state.shortlist
    learn(objective, state.curves, archive, start, shortlist.ratings[0])

    # A miss is as good as the cost of going on in the same way until the goal is reached.
    moves, gap, penalties = objective.moves, -archive.margins[0], archive.penalties
    for i in range(archive.size[0]):
        progress = 1 + archive.margins[i] / gap
        is_miss = TUNING.near < progress <= 1
        is_miss = is_miss and archive.costs[i] < cost_cutoff(moves, shortlist, archive.rows[i])
        penalties[i] = -archive.costs[i] / progress**2 if is_miss else -np.inf
    _highest(penalties[: archive.size[0]], state.misses)


@jit_inner
def _highest(values: Floats, positions: Ints) -> None:
    """Fill `positions` with those of the highest finite values, then with 0. Uses up `values`."""
    for place in range(len(positions)):
        best = 0
        for i in range(len(values)):
            if values[i] > values[best]:
                best = i
        positions[place] = best if values[best] > -np.inf else 0
        values[best] = -np.inf


@jit_each
def _nearest(
    scorer: RealismScorer,
    goal: Goal,
    positions: Ints,
    scores: Floats,
    decided: Ints,
    similarity: Floats,
) -> None:
    """Fill `positions` with the most similar rows that meet the goal. `similarity` is scratch."""
    log_terms(scorer.points, scorer.fact, 0, similarity)
    count, worst = 0, -np.inf
    for i in range(len(similarity)):  # apart, as few rows then pass the test below
        similarity[i] = similarity[i] if meets(goal, scores[i], decided[i]) else -np.inf
    for i in range(len(similarity)):
        if similarity[i] > worst:
            count = min(count + 1, len(positions))
            at = count - 1
            while at > 0 and similarity[positions[at - 1]] < similarity[i]:
                positions[at] = positions[at - 1]
                at -= 1
            positions[at] = i
            worst = similarity[positions[count - 1]] if count == len(positions) else worst
