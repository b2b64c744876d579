"""The rows that the last call asks about: each foil's steps, and what its roles and ranges need."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from counterfoil._arrays import Floats
from counterfoil.moves.kinds import kinds_of_each
from counterfoil.search import roles
from counterfoil.search.lockstep import joint
from counterfoil.search.method import Proposal
from counterfoil.search.problem import Problem
from counterfoil.search.ranges import Trial


class Draft(NamedTuple):
    """A foil that is still to be confirmed."""

    steps: Floats
    cost: float
    made: list[int]  # its choices' columns
    trials: list[Trial]
    reverts: Floats


@partial(joint, by=attrgetter("constraints"), is_last=True)
def draft_foils(problems: Sequence[Problem], proposals: Sequence[Proposal]) -> list[list[Draft]]:
    paths = [
        (problem, steps, cost)
        for problem, found in zip(problems, proposals, strict=True)
        for steps, cost in zip(found.steps or (), found.costs.tolist(), strict=True)
    ]
    drafts = _drafts(*zip(*paths, strict=True)) if paths else iter(())
    return [[*islice(drafts, len(found.costs))] for found in proposals]


def _drafts(
    problems: Sequence[Problem], steps: Sequence[Floats], costs: Sequence[float]
) -> Iterator[Draft]:
    """Each argument has an item for each foil."""
    moves = [problem.moves for problem in problems]
    foils = np.array([own[-1] for own in steps], float)
    is_made = kinds_of_each(moves, foils) != 0
    made = [[j for j, is_own in enumerate(own) if is_own] for own in is_made.tolist()]

    is_sized = is_made & ~moves[0].is_category
    is_sized[:, [*problems[0].constraints.choices.unsized]] = False
    owners, numbers = (own.tolist() for own in is_sized.nonzero())
    guides = [problems[i].validity.guide for i in owners]
    trials = iter(Trial.of_each([moves[i] for i in owners], guides, foils[owners], numbers))
    own_trials = ([*islice(trials, count)] for count in is_sized.sum(axis=1).tolist())
    return map(Draft, steps, costs, made, own_trials, roles.reverts(moves, foils, made))
