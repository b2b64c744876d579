"""Changes to one row that make it less odd: by the pair table, an equation or a real row."""

import numpy as np

from counterfoil._arrays import Floats
from counterfoil._jit import differs, inner
from counterfoil.density.bins import bin_of
from counterfoil.density.coherence import COMPANY, FIT, HARMONY, fill_field, odd_by
from counterfoil.density.ties import miss
from counterfoil.moves.legal import NONE, can_move, count_changes, snap
from counterfoil.search.auto.curves import gain
from counterfoil.search.auto.state import State, pick, uniform
from counterfoil.search.problem import effort_of

_PLAIN = 0.15  # less oddness than this is not worth mending
_LEAST_PRICE = 0.35  # of a mending change, in MADs


@inner
def normalise(state: State, row: Floats, blamed: int, spent: float, limit: float) -> int:
    """One change against what makes the row that was just priced odd. Returns the feature."""
    gauge = state.problem.gauge
    clash, remote = odd_by(gauge, FIT) + odd_by(gauge, HARMONY), odd_by(gauge, COMPANY)
    if clash + remote < _PLAIN:
        return NONE
    kept = blamed if uniform(state) < 0.6 else NONE
    tied = _retie(state, row, blamed) if uniform(state) < 0.8 else NONE
    if tied != NONE:
        return tied
    if uniform(state) * (clash + 2 * remote) < clash:
        rate = 2 * spent / -state.archive.leads[0]
        return _mend(state, row, kept, 5.5 * clash, rate, limit - spent)
    return _join(state, row, kept)


@inner
def _mend(state: State, row: Floats, kept: int, need: float, rate: float, spare: float) -> int:
    """Make the change that adds most affinity per effort to `row`, which was just measured.

    A change that also helps towards the goal is cheaper, by `rate` times its gain. None may
    add more effort than `spare`.
    """
    problem, moves, gauge = state.problem, state.problem.moves, state.problem.gauge
    fill_field(gauge)
    full = count_changes(moves, row) >= moves.max_changes
    best, best_value, highest = NONE, 0.0, 0.0
    for j in range(len(row)):
        if j == kept or not can_move(moves, j) or (full and not differs(row[j], moves.fact[j])):
            continue
        now, first, bias = gauge.row_bins[j], gauge.bins.start[j], 0.5 + uniform(state)
        has = gauge.field[now]
        least = has + max(need / 2, highest * _LEAST_PRICE / bias)
        field = gauge.field[first : gauge.bins.start[j + 1] - 1]
        if not _any_above(field, least):
            continue
        paid, gained = effort_of(problem, j, row[j]), gain(problem, state.curves, j, row[j])
        for b in range(first, first + len(field)):
            if gauge.field[b] <= least:
                continue
            more = min(gauge.field[b] - has, need)
            side = -1 if moves.is_category[j] or b < now else 1
            edge = gauge.bins.tops[b if side < 0 else b - 1]  # the end of the bin that is nearest
            if edge > moves.high[j] and (side > 0 or moves.is_category[j] or edge == np.inf):
                continue
            price = effort_of(problem, j, edge) - paid
            if price >= spare:
                continue
            price -= rate * (gain(problem, state.curves, j, edge) - gained)
            worth = more * bias / (max(price, 0) + _LEAST_PRICE)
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
def _retie(state: State, row: Floats, kept: int) -> int:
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
def graft(state: State, row: Floats, donor: Floats, kept: int, spare_loners: bool) -> int:
    """Move one feature to a real row's value or towards it; rather one where they are far apart.

    It is not `kept`, nor with `spare_loners` one that goes with no other and is still unchanged.
    """
    moves, kernels = state.problem.moves, state.problem.gauge.points.kernels
    best, total = NONE, 0.0
    for j in range(len(row)):
        is_spared = spare_loners and state.problem.gauge.loners[j] and row[j] == moves.fact[j]
        is_open = j != kept and can_move(moves, j) and not is_spared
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
def _join(state: State, row: Floats, kept: int) -> int:
    """Move `row`, whose company the gauge has just measured, towards one of its neighbours."""
    terms = state.problem.gauge.terms
    size = max(len(terms) // 4, 1)
    first = size * pick(state, len(terms) // size)  # the nearest of a random quarter
    neighbour = state.sample[first + terms[first : first + size].argmax()]
    return graft(state, row, neighbour, kept, spare_loners=True)
