"""Changes to one row that the curves recommend.

`biases` scale each feature's cost at random, so that repeated tries differ; infinity bans one.
"""

import numpy as np

from counterfoil._arrays import Floats
from counterfoil._jit import differs, jit_inner
from counterfoil.moves.legal import NONE, count_changes, snap
from counterfoil.search.methods.auto.curves import gain, oddness_cost
from counterfoil.search.methods.auto.state import State, pick, uniform
from counterfoil.search.methods.auto.tuning import TUNING
from counterfoil.search.objective import base_cost, change_cost


@jit_inner
def _crossing(state: State, j: int, k: int, needed: float, caution: float) -> tuple[float, int]:
    """On the way from the fact's value to knot `k`, where the gain should become `needed`.

    Returns the share of the way from the knot before, and that knot; a share of 0 if it is earlier.
    `caution` moves it from the predicted crossing (0) to knot `k` (1), or back (-1).
    """
    own, curves = state.objective.moves.fact[j], state.curves
    if state.objective.moves.is_category[j] or not abs(curves.values[j, k] - own) > 0:
        return 1.0, k
    before = k - 1 if curves.values[j, k] > own else k + 1
    if curves.gains[j, before] >= needed:
        return 0.0, before
    share = (needed - curves.gains[j, before]) / (curves.gains[j, k] - curves.gains[j, before])
    return max(share + caution * (1 - share if caution > 0 else share), 1e-6), before


@jit_inner
def _cheapest(state: State, j: int, needed: float, caution: float, most: float) -> float:
    """The cheapest value of a feature whose gain should be `needed` or more.

    It is NaN if there is none with a base cost below `most`.
    """
    curves, best = state.curves, np.nan
    for k in range(curves.counts[j]):
        if curves.gains[j, k] < needed:
            continue
        share, before = _crossing(state, j, k, needed, caution)
        x, start, price = curves.values[j, k], curves.values[j, before], curves.base_costs[j, k]
        if share == 0 or (before != k and curves.base_costs[j, before] >= most):
            continue
        if before != k:
            wish = start + share * (x - start)
            if change_cost(state.objective, j, wish) >= most:  # rounding takes longer than this
                continue
            x = snap(state.objective.moves, j, wish, 1 if x > start else -1)
            price = change_cost(state.objective, j, x)
        if price < most:
            best, most = x, price
    return best


@jit_inner
def _offer(
    state: State,
    j: int,
    now: float,
    need: float,
    least: float,
    caution: float,
    oddness_weight: float,
    to_beat: float,
) -> tuple[float, float]:
    """The best next value of one feature, and its worth: gain up to `need` per added cost.

    A gain below `least` is too small for the few changes that are left.
    """
    objective, curves = state.objective, state.curves
    has = paid = was_odd = 0.0
    if differs(now, objective.moves.fact[j]):
        has, paid = gain(objective, curves, j, now), change_cost(objective, j, now)
        was_odd = oddness_cost(objective, curves, j, now) if oddness_weight else 0.0
    best, highest, suffices = now, to_beat, False
    for k in range(curves.counts[j]):
        more, price = curves.gains[j, k] - has, curves.base_costs[j, k] - paid
        if more >= need:
            suffices = True
        elif more > 0:
            worth = _worth(more, price, oddness_weight * (curves.oddness_costs[j, k] - was_odd))
            worth *= 1.0 if more >= least else (more / least) ** 3
            if worth > highest:
                best, highest = curves.values[j, k], worth
    # A change that makes the row plainer is worth more than its price says.
    most = paid + need / highest / (TUNING.least_share if oddness_weight * was_odd > 0 else 1.0)
    x = _cheapest(state, j, has + need, caution, most) if suffices else np.nan
    if x == x:
        odder = oddness_cost(objective, curves, j, x) - was_odd if oddness_weight else 0.0
        worth = _worth(need, change_cost(objective, j, x) - paid, oddness_weight * odder)
        if worth > highest:
            best, highest = x, worth
    return best, highest


@jit_inner
def _worth(more: float, price: float, odder: float) -> float:
    return more / max(price + odder, TUNING.least_share * price, 1e-3)


@jit_inner
def advance(
    state: State, row: Floats, need: float, biases: Floats, caution: float, limit: float
) -> tuple[int, float]:
    """Make the worthiest changes until `need` is met or `limit` is spent.

    Returns the last feature changed, and the gain of them all.
    """
    objective, moves, curves = state.objective, state.objective.moves, state.curves
    oddness_weight = max(
        1.6 * uniform(state) - 0.7, 0.0
    )  # mostly 0, as an odd change may be mended later
    last, left = NONE, need
    for _ in range(len(row) + 2):
        spare = limit - base_cost(objective, row) if left > 0 else 0.0
        if spare <= 0:
            break
        slots = moves.max_changes - count_changes(moves, row)
        best, best_value, highest = NONE, 0.0, 0.0
        for j in range(len(row)):
            is_new = not differs(row[j], moves.fact[j])
            fee = objective.per_change * moves.distance.weights[j] if is_new else 0.0
            is_open = biases[j] < np.inf and fee < spare and (slots > 0 or not is_new)
            to_beat = highest * biases[j]
            is_beaten = curves.bargains[j] <= to_beat or left <= to_beat * fee
            if not is_open or (is_new and is_beaten):
                continue
            least = left / slots if is_new else 0.0
            x, worth = _offer(state, j, row[j], left, least, caution, oddness_weight, to_beat)
            if worth > to_beat:
                best, best_value, highest = j, x, worth / biases[j]
        if best == NONE:
            break
        has = gain(objective, curves, best, best_value)
        left -= has - gain(objective, curves, best, row[best])
        last, row[best] = best, best_value
        if caution < 0 < left and curves.peaks[best] >= has + left:
            break  # it stopped short on purpose
    return last, need - left


@jit_inner
def trim(state: State, row: Floats, surplus: float, kept: int, caution: float) -> tuple[int, float]:
    """Take back or shrink changes, in random order, while `surplus` lasts.

    Returns the last one, and the surplus that is left.
    """
    objective, moves = state.objective, state.objective.moves
    last, offset, way = NONE, pick(state, len(row)), 1 - 2 * pick(state, 2)
    for turn in range(len(row)):
        j = (offset + way * turn) % len(row)
        if j == kept or moves.follows[j] or not differs(row[j], moves.fact[j]):
            continue
        has = gain(objective, state.curves, j, row[j])
        paid = change_cost(objective, j, row[j])
        x = moves.fact[j] if has < surplus else _cheapest(state, j, has - surplus, caution, paid)
        if paid > 0 and (has < surplus or x == x):
            last, row[j] = j, x
            surplus -= has - gain(objective, state.curves, j, x)
            if surplus <= 0:
                break
    return last, surplus
