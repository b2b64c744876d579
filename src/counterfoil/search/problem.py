"""The objective for one fact.

effort = mu x distance + sparsity x 1.8 x (summed weights of the changed features)
cost   = effort x (1 + realism x 1.8 x alpha/2.5 x oddness)

Oddness multiplies, so it means the same on any data: an odd foil must be several times smaller
than a plain one to win, and a small foil is not buried under changes that only make it plainer.
"""

from typing import NamedTuple, Self

import numpy as np

from counterfoil._arrays import Flags, Floats
from counterfoil._jit import by_reference, differs, inner, kernel
from counterfoil.density import Coherence, Gauge
from counterfoil.density.coherence import oddness
from counterfoil.distance.metric import combined, part
from counterfoil.moves import Moves, Space
from counterfoil.moves.legal import is_legal

_PER_CHANGE = 1.8  # in MADs
_PER_ODDNESS = 1.8
_USUAL_ALPHA = 2.5


@by_reference
class Problem(NamedTuple):
    moves: Moves
    gauge: Gauge
    per_distance: float
    per_change: float
    per_oddness: float

    @classmethod
    def of(cls, fact: Floats, space: Space, coherence: Coherence) -> Self:
        policy, tastes = space.settings.policy, space.settings.tastes
        per_change = tastes.sparsity * _PER_CHANGE
        per_oddness = tastes.realism * _PER_ODDNESS * policy.alpha / _USUAL_ALPHA
        return cls(space.around(fact), coherence.gauge(fact), policy.mu, per_change, per_oddness)

    def assess(self, rows: Floats) -> tuple[Flags, Floats]:
        """Whether each row is legal, and how odd. Brings their derived features up to date."""
        legal, odd = np.empty(len(rows), bool), np.empty(len(rows))
        _assess(self, rows, legal, odd)
        return legal, odd


@inner
def effort(problem: Problem, row: Floats) -> float:
    """The cost without oddness, and so a lower bound that is quick to get."""
    ruler, parts, changes = problem.moves.ruler, 0.0, 0.0
    for j in range(len(row)):
        if differs(row[j], ruler.fact[j]):
            parts, changes = parts + part(ruler, j, row[j]), changes + ruler.weights[j]
    return problem.per_distance * combined(ruler, parts) + problem.per_change * changes


@inner
def effort_of(problem: Problem, j: int, x: float) -> float:
    """The effort of changing feature `j` alone."""
    ruler = problem.moves.ruler
    if not differs(x, ruler.fact[j]):
        return 0.0
    size = combined(ruler, part(ruler, j, x))
    return float(problem.per_distance * size + problem.per_change * ruler.weights[j])


@inner
def with_oddness(problem: Problem, row: Floats, spent: float, enough: float) -> float:
    """The cost of a row whose effort is `spent`. It may stop early, at any value above `enough`."""
    weight = problem.per_oddness * spent
    if weight > 0 and spent <= enough:
        return spent + weight * oddness(problem.gauge, row, (enough - spent) / weight)
    return spent


@kernel
def _assess(problem: Problem, rows: Floats, legal: Flags, odd: Floats) -> None:
    for i in range(len(rows)):
        legal[i] = is_legal(problem.moves, rows[i])
        odd[i] = oddness(problem.gauge, rows[i], np.inf) if legal[i] else np.inf
