"""Changes to one row that make it less odd: by the pair table, an equation or a real row."""

import numpy as np

from counterfoil._arrays import Floats
from counterfoil._jit import differs, jit_inner
from counterfoil.density.bins import bin_of
from counterfoil.density.coherence import (
    DENSITY_RATIO,
    KDE_SCORE,
    PAIR_SCORE,
    RANK_SCORE,
    oddness_by,
    sum_affinities,
)
from counterfoil.density.equations import miss
from counterfoil.moves.legal import NONE, can_move, count_changes, is_same, snap
from counterfoil.search.methods.auto.curves import gain
from counterfoil.search.methods.auto.state import State, pick, uniform
from counterfoil.search.methods.auto.tuning import TUNING
from counterfoil.search.objective import change_cost


@jit_inner
def reduce_oddness(state: State, row: Floats, probed: int, base: float, limit: float) -> int:
    """One change against what makes the row that was just priced odd. Returns the feature."""
    scorer = state.objective.scorer
    clash, remote = oddness_by(scorer, DENSITY_RATIO), oddness_by(scorer, KDE_SCORE)
    clash += oddness_by(scorer, PAIR_SCORE) + oddness_by(scorer, RANK_SCORE)
    if clash + remote < TUNING.plain:
        return NONE
    kept = probed if uniform(state) < TUNING.keep_probed else NONE
    tied = _solve_equation(state, row, probed) if uniform(state) < TUNING.by_equation else NONE
    if tied != NONE:
        return tied
    if uniform(state) * (clash + 2 * remote) < clash:
        rate = 2 * base / -state.archive.leads[0]
        return _resolve_clash(
            state, row, kept, TUNING.affinity_per_clash * clash, rate, limit - base
        )
    return _approach_neighbour(state, row, kept)


@jit_inner
def _resolve_clash(
    state: State, row: Floats, kept: int, need: float, rate: float, spare: float
) -> int:
    """Make the change that adds most affinity per base cost to `row`, which was just measured.

    A change that also helps towards the goal is cheaper, by `rate` times its gain. None may
    add more base cost than `spare`.
    """
    objective, moves, scorer = state.objective, state.objective.moves, state.objective.scorer
    sum_affinities(scorer)
    full = count_changes(moves, row) >= moves.max_changes
    best, best_value, highest = NONE, 0.0, 0.0
    for j in range(moves.features):
        is_open = j != kept and can_move(moves, j) and scorer.counts[j]
        if not is_open or (full and not differs(row[j], moves.fact[j])):
            continue
        # A value that fits as well as it did in the fact is not what makes the row odd.
        lost = (
            scorer.fact_affinities[scorer.fact_bins[j]] - scorer.row_affinities[scorer.row_bins[j]]
        )
        if lost < TUNING.implicated * need:
            continue
        now, first, bias = (
            scorer.row_bins[j],
            scorer.bins.start[j],
            TUNING.least_bias + uniform(state),
        )
        has = scorer.row_affinities[now]
        least = has + max(need / 2, highest * TUNING.least_price / bias)
        affinities = scorer.row_affinities[first : scorer.bins.start[j + 1] - 1]
        if not _any_above(affinities, least):
            continue
        paid, gained = change_cost(objective, j, row[j]), gain(objective, state.curves, j, row[j])
        for b in range(first, first + len(affinities)):
            if scorer.row_affinities[b] <= least:
                continue
            more = min(scorer.row_affinities[b] - has, need)
            side = -1 if moves.is_category[j] or b < now else 1
            edge = scorer.bins.tops[b if side < 0 else b - 1]  # the end of the bin that is nearest
            is_beyond = edge > moves.high[j] and not is_same(moves, j, edge, moves.high[j])
            if is_beyond and (side > 0 or moves.is_category[j] or edge == np.inf):
                continue
            price = change_cost(objective, j, edge) - paid
            if price >= spare:
                continue
            price -= rate * (gain(objective, state.curves, j, edge) - gained)
            worth = more * bias / (max(price, 0) + TUNING.least_price)
            if worth > highest:
                x = snap(moves, j, edge if side < 0 else np.nextafter(edge, np.inf), side)
                if bin_of(scorer.bins, j, x) == b:
                    best, best_value, highest = j, x, worth
    if best != NONE:
        row[best] = best_value
    return best


@jit_inner
def _any_above(values: Floats, least: float) -> bool:
    found = False
    for i in range(len(values)):  # without an early exit, the loop vectorises
        found |= values[i] > np.float32(least)
    return found


@jit_inner
def _solve_equation(state: State, row: Floats, kept: int) -> int:
    """Solve an equation that `row` misses for one of its features, other than `kept`."""
    moves, equations = state.objective.moves, state.objective.scorer.equations
    counts = state.objective.scorer.counts
    for t in range(len(equations.constants)):
        size, offset = miss(equations, t, row), pick(state, equations.features.shape[1])
        for turn in range(equations.features.shape[1] if abs(size) > 1 else 0):
            k = (offset + turn) % equations.features.shape[1]
            j = equations.features[t, k]
            if equations.factors[t, k] != 0 and j != kept and can_move(moves, j) and counts[j]:
                row[j] = snap(moves, j, row[j] - size / equations.factors[t, k], 0)
                return int(j)
    return NONE


@jit_inner
def copy_from_neighbour(
    state: State, row: Floats, donor: Floats, kept: int, skip_independent: bool
) -> int:
    """Move one feature to a real row's value or towards it; rather one where they are far apart.

    It is not `kept`. With `skip_independent`, no new change is to an independent feature.
    """
    moves, scorer = state.objective.moves, state.objective.scorer
    best, total, kernels = NONE, 0.0, scorer.points.kernels
    for j in range(moves.features):
        is_spared = (
            skip_independent
            and (scorer.independent_features[j] or not scorer.counts[j])
            and row[j] == moves.fact[j]
        )
        is_open = j != kept and can_move(moves, j) and not is_spared
        if is_open and donor[j] == donor[j] and not is_same(moves, j, donor[j], row[j]):
            is_number = not moves.is_category[j] and row[j] == row[j]
            gap = ((donor[j] - row[j]) / kernels[j, 1]) ** 2 if is_number else 1.0
            total += gap
            best = j if uniform(state) * total < gap else best
    if best != NONE:
        x = donor[best]
        if not moves.is_category[best] and row[best] == row[best]:
            x += (row[best] - x) * max(TUNING.widest_mend * uniform(state) - TUNING.bare_mend, 0)
        row[best] = snap(moves, best, x, 0)
    return best


@jit_inner
def _approach_neighbour(state: State, row: Floats, kept: int) -> int:
    """Move `row`, whose KDE score was just taken, towards one of its neighbours."""
    terms = state.objective.scorer.terms
    size = max(len(terms) // 4, 1)
    first = size * pick(state, len(terms) // size)  # the nearest of a random quarter
    nearest = first
    for i in range(first, first + size):
        nearest = i if terms[i] > terms[nearest] else nearest
    return copy_from_neighbour(state, row, state.sample[nearest], kept, skip_independent=True)
