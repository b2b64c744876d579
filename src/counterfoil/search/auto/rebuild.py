"""Changes to one row that the curves and the pair table recommend.

`biases` scale each feature's effort at random, so that repeated tries differ; infinity bans one.
"""

import numpy as np

from counterfoil._arrays import Flags, Floats
from counterfoil._jit import differs, inner
from counterfoil.density.bins import bin_of
from counterfoil.density.coherence import fill_field
from counterfoil.density.ties import miss
from counterfoil.moves.legal import NONE, can_move, count_changes, snap
from counterfoil.search.auto.curves import gain, odd
from counterfoil.search.auto.state import State, pick, uniform
from counterfoil.search.problem import effort, effort_of

_LEAST_PRICE = 0.35  # of a mending change, in MADs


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


@inner
def mend(state: State, row: Floats, kept: int, need: float, rate: float) -> int:
    """Make the change that adds most affinity per effort to `row`, which was just measured.

    A change that also helps towards the goal is cheaper, by `rate` times its gain.
    """
    moves, gauge = state.problem.moves, state.problem.gauge
    fill_field(gauge)
    full = count_changes(moves, row) >= moves.max_changes
    best, best_value, highest = NONE, 0.0, 0.0
    for j in range(len(row)):
        if j == kept or not can_move(moves, j) or (full and not differs(row[j], moves.fact[j])):
            continue
        now, first, bias = gauge.row_bins[j], gauge.bins.start[j], 0.5 + uniform(state)
        has, paid = gauge.field[now], np.nan  # until needed
        least = has + max(need / 2, highest * _LEAST_PRICE / bias)
        field = gauge.field[first : gauge.bins.start[j + 1] - 1]
        if not _any_above(field, least):
            continue
        for b in range(first, first + len(field)):
            if gauge.field[b] <= least:
                continue
            more = min(gauge.field[b] - has, need)
            side = -1 if moves.is_category[j] or b < now else 1
            edge = gauge.bins.tops[b if side < 0 else b - 1]  # the end of the bin that is nearest
            if edge > moves.high[j] and (side > 0 or moves.is_category[j] or edge == np.inf):
                continue
            paid = paid if paid == paid else _net(state, j, row[j], rate)
            worth = more * bias / (max(_net(state, j, edge, rate) - paid, 0) + _LEAST_PRICE)
            if worth > highest:
                x = snap(moves, j, edge if side < 0 else np.nextafter(edge, np.inf), side)
                if bin_of(gauge.bins, j, x) == b:
                    best, best_value, highest = j, x, worth
    if best != NONE:
        row[best] = best_value
    return best


@inner
def _any_above(values: Floats, least: float) -> bool:
    found = False
    for i in range(len(values)):  # without an early exit, the loop vectorises
        found |= values[i] > np.float32(least)
    return found


@inner
def _net(state: State, j: int, x: float, rate: float) -> float:
    return effort_of(state.problem, j, x) - rate * gain(state.problem, state.curves, j, x)


@inner
def retie(state: State, row: Floats, kept: int) -> int:
    """Solve an equation that `row` misses for one of its features, other than `kept`."""
    moves, ties = state.problem.moves, state.problem.gauge.ties
    for t in range(len(ties.constants)):
        size, offset = miss(ties, t, row), pick(state, ties.features.shape[1])
        for turn in range(ties.features.shape[1] if abs(size) > 1 else 0):
            k = (offset + turn) % ties.features.shape[1]
            j = ties.features[t, k]
            if ties.factors[t, k] != 0 and j != kept and can_move(moves, j):
                row[j] = snap(moves, j, row[j] - size / ties.factors[t, k], 0)
                return int(j)
    return NONE


@inner
def graft(state: State, row: Floats, donor: Floats, kept: int, spared: Flags) -> int:
    """Move one feature to a real row's value or towards it; rather one where they are far apart.

    It is not `kept`, nor one of `spared` that the row leaves as it is.
    """
    moves, kernels = state.problem.moves, state.problem.gauge.points.kernels
    best, total = NONE, 0.0
    for j in range(len(row)):
        is_open = j != kept and can_move(moves, j) and not (spared[j] and row[j] == moves.fact[j])
        if is_open and donor[j] == donor[j] and donor[j] != row[j]:
            is_number = not moves.is_category[j] and row[j] == row[j]
            gap = ((donor[j] - row[j]) / kernels[j, 1]) ** 2 if is_number else 1.0
            total += gap
            best = j if uniform(state) * total < gap else best
    if best != NONE:
        x = donor[best]
        if not moves.is_category[best] and row[best] == row[best]:
            x += (row[best] - x) * max(1.2 * uniform(state) - 0.4, 0)
        row[best] = snap(moves, best, x, 0)
    return best


@inner
def join(state: State, row: Floats, kept: int) -> int:
    """Move `row`, whose company the gauge has just measured, towards one of its neighbours."""
    terms = state.problem.gauge.terms
    size = max(len(terms) // 4, 1)
    first = size * pick(state, len(terms) // size)  # the nearest of a random quarter
    neighbour = state.sample[first + terms[first : first + size].argmax()]
    return graft(state, row, neighbour, kept, state.problem.gauge.loners)
