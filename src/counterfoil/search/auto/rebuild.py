"""Changes to one row that the curves and the pair table recommend.

`biases` scale each feature's effort at random, so that repeated tries differ; infinity bans one.
"""

import numpy as np

from counterfoil._arrays import Floats
from counterfoil._jit import differs, inner
from counterfoil.density.bins import bin_of
from counterfoil.density.coherence import FIT, WEAKEST
from counterfoil.moves.legal import NONE, can_move, count_changes, snap
from counterfoil.search.auto.curves import gain
from counterfoil.search.auto.state import State, pick, uniform
from counterfoil.search.problem import effort_of


@inner
def _cheapest(state: State, j: int, needed: float, caution: float) -> float:
    """The cheapest value of a feature whose gain should be `needed` or more, or NaN.

    `caution` moves a number from the predicted crossing (0) to the knot beyond it (1), or back (-1).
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
        effort = efforts[k] if x == values[k] else effort_of(state.problem, j, x)
        if effort < lowest:
            best, lowest = x, effort
    return best


@inner
def advance(
    state: State, row: Floats, need: float, biases: Floats, caution: float, limit: float
) -> int:
    """Make the changes with the most gain per effort until `need` is met. Returns the last one."""
    problem, moves, curves = state.problem, state.problem.moves, state.curves
    last = NONE
    for _ in range(len(row) + 2):
        if need <= 0 or limit <= 0:
            break
        slots = moves.max_changes - count_changes(moves, row)
        best, best_value, best_gain, best_effort, highest = NONE, 0.0, 0.0, 0.0, 0.0
        for j in range(len(row)):
            is_new = not differs(row[j], moves.fact[j])
            if curves.counts[j] == 0 or biases[j] == np.inf or (is_new and slots <= 0):
                continue
            has, paid = 0.0, 0.0
            if not is_new:
                has, paid = gain(problem, curves, j, row[j]), effort_of(problem, j, row[j])
            suffices = False
            for k in range(curves.counts[j] + 1):
                if k < curves.counts[j]:
                    x, more, effort = (
                        curves.values[j, k],
                        curves.gains[j, k] - has,
                        curves.efforts[j, k] - paid,
                    )
                    suffices |= more >= need
                    if not 0 < more < need:
                        continue
                elif suffices:
                    x, more = _cheapest(state, j, has + need, caution), need
                    effort = effort_of(problem, j, x) - paid if x == x else np.inf
                else:
                    break
                worth = more / (max(effort, 1e-3) * biases[j])
                if is_new and more * slots < need:  # too small for the few changes that are left
                    worth *= (more * slots / need) ** 3
                if worth > highest and effort < limit:
                    best, best_value, best_gain, best_effort, highest = j, x, more, effort, worth
        if best == NONE:
            break
        last, row[best] = best, best_value
        need, limit = need - best_gain, limit - (0.0 if moves.ruler.squared else best_effort)
    return last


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
def mend(state: State, row: Floats, kept: int) -> int:
    """Change the feature that best resolves a clash in `row`, which the gauge has just measured."""
    problem, moves, gauge = state.problem, state.problem.moves, state.problem.gauge
    need = max(gauge.bars[FIT] - gauge.measures[FIT], gauge.bars[WEAKEST] - gauge.measures[WEAKEST])
    full = count_changes(moves, row) >= moves.max_changes
    best, best_value, highest = NONE, 0.0, 0.0
    for j in range(len(row) if need > 0 else 0):
        if j == kept or not can_move(moves, j) or (full and not differs(row[j], moves.fact[j])):
            continue
        now, first, bias = gauge.row_bins[j], gauge.bins.start[j], 0.5 + uniform(state)
        has, paid = gauge.field[now] - gauge.pairs.log_share[now], effort_of(problem, j, row[j])
        for b in range(first, gauge.bins.start[j + 1] - 1):
            more = min(gauge.field[b] - gauge.pairs.log_share[b] - has, 1.5 * need)
            if more < 0.3 * need or gauge.field[b] < gauge.field[now] - 1:
                continue
            if moves.is_category[j] or b < now:
                x = snap(moves, j, gauge.bins.tops[b], -1)
            else:
                x = snap(moves, j, np.nextafter(gauge.bins.tops[b - 1], np.inf), 1)
            worth = more * bias / (max(effort_of(problem, j, x) - paid, 0) + 0.3)
            if worth > highest and bin_of(gauge.bins, j, x) == b:
                best, best_value, highest = j, x, worth
    if best != NONE:
        row[best] = best_value
    return best


@inner
def graft(state: State, row: Floats) -> int:
    """Move one feature to a donor's value or towards it; rather one where they are far apart."""
    moves, kernels = state.problem.moves, state.problem.gauge.points.kernels
    if len(state.donors) == 0:
        return NONE
    donor = state.donors[int(uniform(state) ** 2 * len(state.donors))]
    best, total = NONE, 0.0
    for j in range(len(row)):
        if can_move(moves, j) and donor[j] == donor[j] and donor[j] != row[j]:
            gap = (
                1.0
                if moves.is_category[j] or row[j] != row[j]
                else ((donor[j] - row[j]) / kernels[j, 1]) ** 2
            )
            total += gap
            best = j if uniform(state) * total < gap else best
    if best != NONE:
        x = donor[best]
        if not moves.is_category[best] and row[best] == row[best]:
            x += (row[best] - x) * max(1.4 * uniform(state) - 0.5, 0)
        row[best] = snap(moves, best, x, 0)
    return best
