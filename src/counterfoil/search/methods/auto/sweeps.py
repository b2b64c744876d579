"""Systematic candidates: each feature alone, whole donors, and every legal row."""

from collections.abc import Sequence

import numpy as np

from counterfoil._arrays import Floats, Ints
from counterfoil._jit import Parts, copy, differs, jit, jit_each, jit_inner
from counterfoil.density.bins import bin_of
from counterfoil.density.coherence import score_pairs, sum_affinities
from counterfoil.moves.legal import NONE, can_move, count_changes, is_legal, permits, repair, snap
from counterfoil.search.additive import read
from counterfoil.search.archive import add
from counterfoil.search.lockstep import joint
from counterfoil.search.methods.auto.curves import set_knot
from counterfoil.search.methods.auto.state import State, pick, uniform
from counterfoil.search.methods.auto.tuning import TUNING
from counterfoil.search.objective import base_cost, change_cost
from counterfoil.search.shortlist import cost_cutoff

GLANCE = 0  # the resolution of a sweep with one point per side, and a third of the levels


@jit_inner
def _probe(state: State, centre: int, j: int, x: float, limit: float, least: float) -> None:
    knots, heights = state.surrogate.knots, state.surrogate.heights
    moves, guess = state.objective.moves, np.inf
    if j < moves.features and not (least < np.inf and moves.is_followed[j]):
        guess = read(knots, heights, j, x) - read(knots, heights, j, moves.fact[j])
    if guess < least:
        set_knot(state.objective, state.curves, j, x, guess, False, False, state.archive.scratch[0])
        return
    row = state.archive.scratch[0]
    copy(state.archive.rows[centre], row)
    row[j] = x
    if repair(moves, row, j) and base_cost(state.objective, row) < limit:
        add(state.archive, row, np.nan, centre, j)


@joint
def sweep(states: Sequence[State], features: Sequence[Ints], *others: Sequence[float]) -> None:
    _sweep(states, Parts.of(features), *others)


@jit_each
def _sweep(
    state: State, features: Ints, centre: int, resolution: int, limit: float, least: float
) -> None:
    """Vary each of `features` of an archived row alone, with a base cost below `limit`.

    Where the surrogate expects a gain below `least`, its guess stands in for the model's answer.
    """
    objective, moves, start = state.objective, state.objective.moves, state.archive.rows[centre]
    score_pairs(objective.scorer, start)
    sum_affinities(objective.scorer)
    for j in features:
        _probe(state, centre, j, moves.fact[j], limit, least)
        if moves.is_category[j]:
            _sweep_levels(
                state, centre, j, TUNING.levels * resolution or TUNING.levels // 3, limit, least
            )
        else:
            _sweep_number(state, centre, j, resolution, limit, least)


@jit_inner
def _sweep_number(
    state: State, centre: int, j: int, resolution: int, limit: float, least: float
) -> None:
    objective, moves, start = state.objective, state.objective.moves, state.archive.rows[centre]
    grid = moves.grid[moves.first[j] : moves.stop[j]]
    spare = limit - base_cost(objective, start) + change_cost(objective, j, start[j])
    origin = start[j] if start[j] == start[j] else snap(moves, j, moves.distance.medians[j], 0)
    origin = min(max(origin, grid[0]), grid[-1])
    _probe(state, centre, j, origin, limit, least)
    for side in (-1, 1):
        end = len(grid) - 1 if side > 0 else 0  # the furthest value that is affordable
        while side * (grid[end] - origin) > 0 and change_cost(objective, j, grid[end]) >= spare:
            end -= side
        span, step = side * (grid[end] - origin), TUNING.first_step * state.strides[j]
        if span <= 0:
            continue
        steps = np.log(max(span / step, 1)) / np.log(TUNING.growth)
        points = min(int(steps + TUNING.spare_points), TUNING.points)
        points = points if resolution == 1 else max(TUNING.points * resolution, 1)
        for k in range(1, points + 1):
            # Under a limit the whole span is worth a look; else what is near matters most.
            if limit < np.inf or points == 1:
                wish = origin + side * span * k / points
            else:
                wish = origin + side * step * (span / step) ** ((k - 1) / (points - 1))
            x = snap(moves, j, wish, 0)
            _probe(state, centre, j, x if x != origin else snap(moves, j, wish, side), limit, least)


@jit_inner
def _sweep_levels(state: State, centre: int, j: int, most: int, limit: float, least: float) -> None:
    """Of many levels, those that cost least and fit the rest of the row best."""
    objective, moves, scorer = state.objective, state.objective.moves, state.objective.scorer
    few, last = moves.stop[j] - moves.first[j] <= most + most // 2, -np.inf
    for turn in range(moves.stop[j] - moves.first[j] if few else most):
        best, lowest = moves.grid[moves.first[j] + turn], np.inf
        for at in range(moves.first[j], moves.first[j] if few else moves.stop[j]):
            x = moves.grid[at]
            rating = change_cost(objective, j, x) + 1e-9 * at
            if last < rating + TUNING.most_affinity and rating - TUNING.most_affinity < lowest:
                rating -= (
                    min(objective.per_oddness, 1.0)
                    * scorer.row_affinities[bin_of(scorer.bins, moves.subjects[j], x)]
                )
                if last < rating < lowest:
                    best, lowest = x, rating
        last = lowest
        if permits(moves, j, best):
            _probe(state, centre, j, best, limit, least)


@joint
@jit_each
def add_distant_rows(state: State, donors: int, strangers: int) -> None:
    """Rows far from the fact: as near to each donor as it may go, and some at random."""
    moves, row = state.objective.moves, state.archive.scratch[0]
    for donor in state.donors[:donors]:
        for j in range(len(row)):
            row[j] = snap(moves, j, state.sample[donor, j], 0)
        _add_legal(state, row)
    for _ in range(strangers):
        share, extreme = uniform(state), uniform(state)
        for j in range(len(row)):
            row[j] = moves.fact[j]
            if can_move(moves, j) and uniform(state) < TUNING.least_changed + share:
                span = moves.stop[j] - moves.first[j]
                at_end = not moves.is_category[j] and uniform(state) < extreme
                at = pick(state, 2) * (span - 1) if at_end else pick(state, span)
                x = moves.grid[moves.first[j] + at]
                row[j] = x if permits(moves, j, x) else row[j]
        _add_legal(state, row)


@jit_inner
def _add_legal(state: State, row: Floats) -> None:
    """Add `row`, with changes taken back at random for as long as it breaks a limit."""
    moves, trial = state.objective.moves, state.archive.scratch[1]
    while count_changes(moves, row) > 0:
        copy(row, trial)
        if count_changes(moves, row) <= moves.max_changes and repair(moves, trial, NONE):
            add(state.archive, trial, np.nan, 0, NONE)
            return
        j = any_change(state, row)
        row[j] = moves.fact[j]


@jit_inner
def any_change(state: State, row: Floats) -> int:
    """One of the features that `row` changes, at random."""
    moves = state.objective.moves
    skip = pick(state, count_changes(moves, row))
    for j in range(len(row)):
        if differs(row[j], moves.fact[j]) and not moves.follows[j]:
            if skip == 0:
                return j
            skip -= 1
    return NONE


@jit
def exhaust(state: State, cursor: Ints, most: int) -> bool:
    """Add every legal row that could still win, unless more than `most` are cheap enough.

    `cursor` is scratch, per column.
    """
    objective, moves, shortlist = state.objective, state.objective.moves, state.shortlist
    row, trial, limit = state.archive.scratch[0], state.archive.scratch[1], shortlist.ratings[0]
    copy(moves.fact, row)
    copy(moves.first, cursor)  # type: ignore[arg-type]
    j = len(row) - 1
    while j >= 0:  # an odometer, which skips all rows that begin with too many or too large changes
        if cursor[j] == moves.stop[j]:
            cursor[j], row[j] = moves.first[j], moves.fact[j]
            j -= 1
            continue
        row[j] = moves.grid[cursor[j]]
        cursor[j] += 1
        if row[j] == moves.fact[j] or count_changes(moves, row) > moves.max_changes:
            cursor[j] = cursor[j] if row[j] == moves.fact[j] else moves.stop[j]
        elif base_cost(objective, row) < limit:
            if (most := most - 1) < 0:
                return False
            copy(row, trial)
            is_open = is_legal(moves, trial)
            if is_open and base_cost(objective, row) < cost_cutoff(moves, shortlist, trial):
                add(state.archive, trial, np.nan, 0, NONE)
            j = len(row) - 1
    return True
