"""Changes to one row that the curves recommend.

`biases` scale each feature's effort at random, so that repeated tries differ; infinity bans one.
"""

import numpy as np

from counterfoil._arrays import Floats
from counterfoil._jit import differs, inner
from counterfoil.moves.legal import NONE, count_changes, snap
from counterfoil.search.auto.curves import gain, odd
from counterfoil.search.auto.state import State, pick, uniform
from counterfoil.search.problem import effort, effort_of


@inner
def _cheapest(state: State, j: int, needed: float, caution: float) -> float:
    """The cheapest value of a feature whose gain should be `needed` or more, or NaN.

    `caution` moves a number from the predicted crossing (0) to the next knot (1), or back (-1).
    """
    moves, curves = state.problem.moves, state.curves
    values, gains, efforts = curves.values[j], curves.gains[j], curves.efforts[j]
    best, lowest = np.nan, np.inf
    for k in range(curves.counts[j]):
        if gains[k] < needed:
            continue
        x, side = values[k], 1 if values[k] > moves.fact[j] else -1
        if not moves.is_category[j] and moves.fact[j] == moves.fact[j] and x != moves.fact[j]:
            if efforts[k - side] >= lowest or gains[k - side] >= needed:
                continue
            share = (needed - gains[k - side]) / (gains[k] - gains[k - side])
            share += caution * (1 - share if caution > 0 else share)
            x = snap(moves, j, values[k - side] + max(share, 1e-6) * (x - values[k - side]), side)
        price = efforts[k] if x == values[k] else effort_of(state.problem, j, x)
        if price < lowest:
            best, lowest = x, price
    return best


@inner
def _offer(
    state: State, j: int, now: float, need: float, least: float, caution: float, fussy: float
) -> tuple[float, float]:
    """The best next value of one feature, and its worth: gain up to `need` per added cost.

    A gain below `least` is too small for the few changes that are left.
    """
    problem, curves = state.problem, state.curves
    has = paid = was_odd = 0.0
    if differs(now, problem.moves.fact[j]):
        has, paid = gain(problem, curves, j, now), effort_of(problem, j, now)
        was_odd = odd(problem, curves, j, now) if fussy else 0.0
    best, highest, suffices = now, 0.0, False
    for k in range(curves.counts[j]):
        more, price = curves.gains[j, k] - has, curves.efforts[j, k] - paid
        if more >= need:
            suffices = True
        elif more > 0:
            worth = _worth(more, price, fussy * (curves.odds[j, k] - was_odd))
            worth *= 1.0 if more >= least else (more / least) ** 3
            if worth > highest:
                best, highest = curves.values[j, k], worth
    x = _cheapest(state, j, has + need, caution) if suffices else np.nan
    if x == x:
        odder = fussy * (odd(problem, curves, j, x) - was_odd) if fussy else 0.0
        worth = _worth(need, effort_of(problem, j, x) - paid, odder)
        if worth > highest:
            best, highest = x, worth
    return best, highest


@inner
def _worth(more: float, price: float, odder: float) -> float:
    return more / max(price + odder, 0.2 * price, 1e-3)


@inner
def advance(
    state: State, row: Floats, need: float, biases: Floats, caution: float, limit: float
) -> tuple[int, float]:
    """Make the worthiest changes until `need` is met or `limit` is spent.

    Returns the last feature changed, and the gain of them all.
    """
    problem, moves, curves = state.problem, state.problem.moves, state.curves
    fussy = max(1.6 * uniform(state) - 0.7, 0.0)  # mostly 0, as an odd change may be mended later
    last, left = NONE, need
    for _ in range(len(row) + 2):
        spare = limit - effort(problem, row) if left > 0 else 0.0
        if spare <= 0:
            break
        slots = moves.max_changes - count_changes(moves, row)
        best, best_value, highest = NONE, 0.0, 0.0
        for j in range(len(row)):
            is_new = not differs(row[j], moves.fact[j])
            fee = problem.per_change * moves.ruler.weights[j] if is_new else 0.0
            is_open = biases[j] < np.inf and fee < spare and (slots > 0 or not is_new)
            if not is_open or (is_new and min(left, curves.peaks[j]) <= highest * fee * biases[j]):
                continue
            least = left / slots if is_new else 0.0
            x, worth = _offer(state, j, row[j], left, least, caution, fussy)
            if worth > highest * biases[j]:
                best, best_value, highest = j, x, worth / biases[j]
        if best == NONE:
            break
        has = gain(problem, curves, best, best_value)
        left -= has - gain(problem, curves, best, row[best])
        last, row[best] = best, best_value
        if caution < 0 < left and curves.peaks[best] >= has + left:
            break  # it stopped short on purpose
    return last, need - left


@inner
def trim(state: State, row: Floats, surplus: float, kept: int, caution: float) -> int:
    """Take back or shrink changes, in random order, while `surplus` lasts. Returns the last one."""
    problem, moves = state.problem, state.problem.moves
    last, offset, way = NONE, pick(state, len(row)), 1 - 2 * pick(state, 2)
    for turn in range(len(row)):
        j = (offset + way * turn) % len(row)
        if j == kept or moves.is_derived[j] or not differs(row[j], moves.fact[j]):
            continue
        has = gain(problem, state.curves, j, row[j])
        x = moves.fact[j] if has < surplus else _cheapest(state, j, has - surplus, caution)
        if (has < surplus or x == x) and effort_of(problem, j, x) < effort_of(problem, j, row[j]):
            last, row[j] = j, x
            surplus -= has - gain(problem, state.curves, j, x)
            if surplus <= 0:
                break
    return last
