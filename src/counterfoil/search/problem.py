"""The objective for one fact.

cost = mu x distance + sparsity x CHANGE x changed features + realism x alpha/2.5 x ODD x oddness
"""

import os
from typing import NamedTuple, Self

import numpy as np

from counterfoil._arrays import Flags, Floats
from counterfoil._jit import differs, inner, kernel
from counterfoil.density import Coherence, Gauge
from counterfoil.density.coherence import oddness
from counterfoil.distance.metric import distance, part
from counterfoil.moves import Moves, Space
from counterfoil.moves.legal import count_changes, is_legal

CHANGE = float(os.environ.get("CHANGE", 0.5))  # one more changed feature weighs like this many MADs
ODD = float(os.environ.get("ODD", 1.5))


class Problem(NamedTuple):
    moves: Moves
    gauge: Gauge
    per_distance: float
    per_change: float
    per_oddness: float

    @classmethod
    def of(cls, fact: Floats, space: Space, coherence: Coherence) -> Self:
        policy, tastes = space.settings.policy, space.settings.tastes
        per_oddness = tastes.realism * policy.alpha / 2.5 * ODD
        return cls(
            space.around(fact),
            coherence.gauge(fact),
            policy.mu,
            tastes.sparsity * CHANGE,
            per_oddness,
        )

    def assess(self, rows: Floats) -> tuple[Flags, Floats]:
        """Whether each row is legal, and how odd. Brings their derived features up to date."""
        legal, odd = np.empty(len(rows), bool), np.empty(len(rows))
        _assess(self, rows, legal, odd)
        return legal, odd


@inner
def effort(problem: Problem, row: Floats) -> float:
    """The cost without oddness, and so a lower bound that is quick to get."""
    changes = count_changes(problem.moves, row)
    return problem.per_distance * distance(problem.moves.ruler, row) + problem.per_change * changes


@inner
def effort_of(problem: Problem, j: int, x: float) -> float:
    """The effort of changing feature `j` alone."""
    if not differs(x, problem.moves.fact[j]):
        return 0.0
    size = part(problem.moves.ruler, j, x)
    return (
        problem.per_distance * (np.sqrt(size) if problem.moves.ruler.squared else size)
        + problem.per_change
    )  # type: ignore[no-any-return]


@inner
def cost(problem: Problem, row: Floats, enough: float) -> float:
    """It may stop early, at any value above `enough`."""
    total = effort(problem, row)
    if problem.per_oddness > 0 and total <= enough:
        total += problem.per_oddness * oddness(
            problem.gauge, row, (enough - total) / problem.per_oddness
        )
    return total


@kernel
def _assess(problem: Problem, rows: Floats, legal: Flags, odd: Floats) -> None:
    for i in range(len(rows)):
        legal[i] = is_legal(problem.moves, rows[i])
        odd[i] = oddness(problem.gauge, rows[i], np.inf) if legal[i] else np.inf
