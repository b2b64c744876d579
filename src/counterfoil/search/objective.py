"""What a row costs.

base cost = mu x distance + sparsity x 2 x (summed weights of the changed features)
cost      = base cost x (1 + realism x 2.6 x alpha/2.5 x added oddness)
in the end: cost + (cost + 4 mu) x the risk that it does not last

Oddness multiplies, so it means the same on any data: an odd foil must be several times smaller
than a plain one to win, and a small foil is not buried under changes that only make it plainer.

Where the policy has prices, a row costs its price, and the base cost only breaks ties.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from counterfoil._arrays import Flags, Floats
from counterfoil._jit import by_reference, differs, jit, jit_inner, stacked
from counterfoil.density import RealismScorer
from counterfoil.density.coherence import oddness
from counterfoil.distance.metric import combined, part
from counterfoil.moves import Moves
from counterfoil.moves.legal import is_legal, price
from counterfoil.settings import Settings

_PER_CHANGE = 2.0  # in MADs
_PER_ODDNESS = 2.6
_AT_STAKE = 4.0  # in MADs, beside its cost: even a small foil that fails is a refusal
_TIE = 1e-5  # what the base cost counts beside a price
_USUAL_ALPHA = 2.5
_AGAINST_TREND = 2.5  # in MADs; it keeps the search from building on such a change


@by_reference
class Objective(NamedTuple):
    moves: Moves
    scorer: RealismScorer
    per_distance: float
    per_change: float
    per_oddness: float
    per_price: float
    trends: Floats  # per choice, 1 or -1; a change the other way costs more

    @classmethod
    def of_each(
        cls,
        moves: Sequence[Moves],
        scorers: Sequence[RealismScorer],
        trends: Floats,
        settings: Settings,
        per_price: float,
    ) -> list[Self]:
        policy, tastes = settings.policy, settings.tastes
        per_oddness = tastes.realism * _PER_ODDNESS * policy.alpha / _USUAL_ALPHA
        return stacked(
            cls,
            {"moves": moves, "scorer": scorers, "trends": 0 * trends if per_price else trends},
            per_distance=_TIE if per_price else policy.mu,
            per_change=(_TIE if per_price else tastes.sparsity) * _PER_CHANGE,
            per_oddness=0.0 if per_price else per_oddness,
            per_price=per_price or 0.0,
        )

    def of_choice(self, j: int, values: Floats) -> Floats:
        """The base cost of each value alone."""
        _price_values(self, j, np.ascontiguousarray(values), costs := np.empty(len(values)))
        return costs

    def costs(self, rows: Floats) -> Floats:
        """Infinite for a row that is not legal. Applies the rows' choices."""
        _price_rows(self, rows, costs := np.empty(len(rows)))
        return costs

    def assess(self, rows: Floats) -> tuple[Flags, Floats]:
        """Whether each row is legal, and how odd. Applies the rows' choices."""
        legal, odd = np.empty(len(rows), bool), np.empty(len(rows))
        _assess(self, rows, legal, odd)
        return legal, odd


@jit_inner
def _fee(objective: Objective, j: int, x: float) -> float:
    """What a change costs beside its distance."""
    is_against = (x - objective.moves.fact[j]) * objective.trends[j] < 0
    fee = objective.per_change + _AGAINST_TREND * is_against
    moves = objective.moves
    paid = objective.per_price * price(moves, j, x) if objective.per_price else 0.0
    if moves.subjects[j] < 0:  # an action that a person calls hard counts as dearer
        return float((fee + paid) * moves.distance.weights[j])
    return float(fee * moves.distance.weights[j] + paid)


@jit_inner
def base_cost(objective: Objective, row: Floats) -> float:
    """The cost without oddness, and so a lower bound that is quick to get."""
    distance, parts, fees = objective.moves.distance, 0.0, 0.0
    for j in range(len(row)):
        if differs(row[j], distance.fact[j]):
            parts, fees = parts + part(distance, j, row[j]), fees + _fee(objective, j, row[j])
    return objective.per_distance * combined(distance, parts) + fees


@jit_inner
def change_cost(objective: Objective, j: int, x: float) -> float:
    """The base cost of changing feature `j` alone."""
    distance = objective.moves.distance
    if not differs(x, distance.fact[j]):
        return 0.0
    size = combined(distance, part(distance, j, x))
    return float(objective.per_distance * size + _fee(objective, j, x))


@jit_inner
def with_oddness(objective: Objective, row: Floats, base: float, enough: float) -> float:
    """A row's cost, given its base cost. It may stop early, at any value above `enough`."""
    weight = objective.per_oddness * base
    if weight > 0 and base <= enough:
        return base + weight * oddness(objective.scorer, row, (enough - base) / weight)
    return base


@jit_inner
def with_risk(objective: Objective, cost: float, risk: float) -> float:
    """What a valid row costs in the end, once the model has told how safe it is."""
    return cost + (cost + _AT_STAKE * objective.per_distance) * risk


@jit_inner
def without_risk(objective: Objective, cost: float, risk: float) -> float:
    """The inverse of `with_risk`."""
    return (cost - _AT_STAKE * objective.per_distance * risk) / (1 + risk)


@jit
def _assess(objective: Objective, rows: Floats, legal: Flags, odd: Floats) -> None:
    for i in range(len(rows)):
        legal[i] = is_legal(objective.moves, rows[i])
        odd[i] = oddness(objective.scorer, rows[i], np.inf) if legal[i] else np.inf


@jit
def _price_values(objective: Objective, j: int, values: Floats, costs: Floats) -> None:
    for i in range(len(values)):
        costs[i] = change_cost(objective, j, values[i])


@jit
def _price_rows(objective: Objective, rows: Floats, costs: Floats) -> None:
    for i in range(len(rows)):
        costs[i] = np.inf
        if is_legal(objective.moves, rows[i]):
            costs[i] = with_oddness(objective, rows[i], base_cost(objective, rows[i]), np.inf)
