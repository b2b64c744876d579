"""Systematic candidates: each feature alone, whole donors, reverts, and every legal row."""

import numpy as np

from counterfoil._arrays import Floats, Ints
from counterfoil._jit import copy, differs, first_at_least, inner, kernel
from counterfoil.density.bins import bin_of
from counterfoil.density.coherence import fill_field, measure_harmony
from counterfoil.moves.legal import NONE, can_move, count_changes, is_legal, permits, settle, snap
from counterfoil.search.auto.archive import add
from counterfoil.search.auto.shortlist import bar
from counterfoil.search.auto.state import State, pick, uniform
from counterfoil.search.problem import effort, effort_of

POINTS = 5  # per side of a number, at most
LEVELS = 12  # per category
GLANCE = 0  # the density of a sweep with one point per side, and a third of the levels
SHARES = (0.03, 0.1, 0.25, 0.5)  # by which polishing shrinks a change
_FIRST_STEP = 0.4
_GROWTH = 3.0


@inner
def _probe(state: State, centre: int, j: int, x: float, limit: float) -> None:
    row = state.scratch[0]
    copy(state.archive.rows[centre], row)
    row[j] = x
    if settle(state.problem.moves, row, j) and effort(state.problem, row) < limit:
        add(state.archive, row, np.nan, centre, j)


@kernel
def sweep(state: State, features: Ints, centre: int, density: int, limit: float) -> None:
    """Vary each of `features` of an archived row alone, with an effort below `limit`."""
    problem, moves, start = state.problem, state.problem.moves, state.archive.rows[centre]
    measure_harmony(problem.gauge, start)
    fill_field(problem.gauge)
    for j in features:
        _probe(state, centre, j, moves.fact[j], limit)
        if moves.is_category[j]:
            _sweep_levels(state, centre, j, LEVELS * density or LEVELS // 3, limit)
        else:
            _sweep_number(state, centre, j, density, limit)


@inner
def _sweep_number(state: State, centre: int, j: int, density: int, limit: float) -> None:
    problem, moves, start = state.problem, state.problem.moves, state.archive.rows[centre]
    grid = moves.grid[moves.first[j] : moves.stop[j]]
    spare = limit - effort(problem, start) + effort_of(problem, j, start[j])
    origin = start[j] if start[j] == start[j] else snap(moves, j, moves.ruler.medians[j], 0)
    origin = min(max(origin, grid[0]), grid[-1])
    _probe(state, centre, j, origin, limit)
    for side in (-1, 1):
        end = len(grid) - 1 if side > 0 else 0  # the furthest value that is affordable
        while side * (grid[end] - origin) > 0 and effort_of(problem, j, grid[end]) >= spare:
            end -= side
        span, step = side * (grid[end] - origin), _FIRST_STEP * state.strides[j]
        if span <= 0:
            continue
        points = min(int(np.log(max(span / step, 1)) / np.log(_GROWTH) + 1.7), POINTS)
        points = points if density == 1 else max(POINTS * density, 1)
        for k in range(1, points + 1):
            # Under a limit the whole span is worth a look; else what is near matters most.
            if limit < np.inf or points == 1:
                wish = origin + side * span * k / points
            else:
                wish = origin + side * step * (span / step) ** ((k - 1) / (points - 1))
            x = snap(moves, j, wish, 0)
            _probe(state, centre, j, x if x != origin else snap(moves, j, wish, side), limit)


@inner
def _sweep_levels(state: State, centre: int, j: int, most: int, limit: float) -> None:
    """Of many levels, those that cost least and fit the rest of the row best."""
    problem, moves, gauge = state.problem, state.problem.moves, state.problem.gauge
    few, last = moves.stop[j] - moves.first[j] <= most + most // 2, -np.inf
    for turn in range(moves.stop[j] - moves.first[j] if few else most):
        best, lowest = moves.grid[moves.first[j] + turn], np.inf
        for at in range(moves.first[j], moves.first[j] if few else moves.stop[j]):
            x = moves.grid[at]
            rating = effort_of(problem, j, x) + 1e-9 * at
            if last < rating + 30 and rating - 30 < lowest:
                rating -= min(problem.per_oddness, 1.0) * gauge.field[bin_of(gauge.bins, j, x)]
                if last < rating < lowest:
                    best, lowest = x, rating
        last = lowest
        if permits(moves, j, best):
            _probe(state, centre, j, best, limit)


@kernel
def leap(state: State, donors: int, strangers: int) -> None:
    """Rows far from the fact: as near to each donor as it may go, and some at random."""
    moves, row = state.problem.moves, state.scratch[0]
    for donor in state.donors[:donors]:
        for j in range(len(row)):
            row[j] = snap(moves, j, state.sample[donor, j], 0)
        _add_legal(state, row)
    for _ in range(strangers):
        share, extreme = uniform(state), uniform(state)
        for j in range(len(row)):
            row[j] = moves.fact[j]
            if can_move(moves, j) and uniform(state) < 0.2 + share:
                span = moves.stop[j] - moves.first[j]
                at_end = not moves.is_category[j] and uniform(state) < extreme
                at = pick(state, 2) * (span - 1) if at_end else pick(state, span)
                x = moves.grid[moves.first[j] + at]
                row[j] = x if permits(moves, j, x) else row[j]
        _add_legal(state, row)


@inner
def _add_legal(state: State, row: Floats) -> None:
    """Add `row`, with changes taken back at random for as long as it breaks a limit."""
    moves, trial = state.problem.moves, state.scratch[1]
    while count_changes(moves, row) > 0:
        copy(row, trial)
        if count_changes(moves, row) <= moves.max_changes and settle(moves, trial, NONE):
            add(state.archive, trial, np.nan, 0, NONE)
            return
        j = any_change(state, row)
        row[j] = moves.fact[j]


@inner
def any_change(state: State, row: Floats) -> int:
    """One of the features that `row` changes, at random."""
    moves = state.problem.moves
    skip = pick(state, count_changes(moves, row))
    for j in range(len(row)):
        if differs(row[j], moves.fact[j]) and not moves.is_derived[j]:
            if skip == 0:
                return j
            skip -= 1
    return NONE


@inner
def revert(state: State, parent: int, j: int) -> int:
    """Add an archived row with one change taken back, and any that a rule ties to it."""
    moves, row = state.problem.moves, state.scratch[0]
    if not differs(state.archive.rows[parent, j], moves.fact[j]) or moves.is_derived[j]:
        return NONE
    copy(state.archive.rows[parent], row)
    row[j] = moves.fact[j]
    return add(state.archive, row, np.nan, parent, j) if settle(moves, row, j) else NONE


@inner
def shrink(state: State, parent: int, j: int, share: float) -> int:
    """Add an archived row with a number's change smaller by `share`, and by one round value."""
    moves, row = state.problem.moves, state.scratch[0]
    now, own = state.archive.rows[parent, j], moves.fact[j]
    if not abs(now - own) > 0 or moves.is_category[j] or not can_move(moves, j):
        return NONE
    copy(state.archive.rows[parent], row)
    row[j] = snap(moves, j, np.nextafter(now + share * (own - now), own), 1 if own > now else -1)
    return add(state.archive, row, np.nan, parent, j) if settle(moves, row, j) else NONE


@kernel
def reverts(state: State, parent: int, polish: bool, positions: Ints) -> None:
    """With `polish`, also shrink each number that nobody has yet tried one round value nearer."""
    for j in range(len(positions)):
        positions[j] = revert(state, parent, j)
        known = state.archive.size[0]
        if polish and shrink(state, parent, j, 0.0) >= known:
            for share in SHARES:
                shrink(state, parent, j, share)


@kernel
def revert_many(state: State, parent: int, features: Ints) -> None:
    """Add an archived row with the first 2, 3, ... of `features` taken back, in up to 24 steps."""
    moves, row, trial = state.problem.moves, state.scratch[0], state.scratch[1]
    copy(state.archive.rows[parent], row)
    for k, j in enumerate(features):
        row[j] = moves.fact[j]
        if (len(features) - 1 - k) % (1 + len(features) // 24) == 0:
            copy(row, trial)
            if settle(moves, trial, j):
                add(state.archive, trial, np.nan, parent, NONE)


@kernel
def count_rows(state: State, counts: Floats, enough: int) -> float:
    """The rows of the grid, or more than `enough`. `counts` holds a 0 per number of changes."""
    moves = state.problem.moves
    counts[0] = total = 1.0
    for j in range(len(moves.fact)):
        first, stop = moves.first[j], moves.stop[j]
        at = first_at_least(moves.grid, first, stop, moves.fact[j])
        others = stop - first - (at < stop and moves.grid[at] == moves.fact[j])
        for changes in range(min(j + 1, moves.max_changes), 0, -1):
            total += counts[changes - 1] * others
            counts[changes] += counts[changes - 1] * others
        if total > enough:
            break
    return total


@kernel
def exhaust(state: State, cursor: Ints) -> None:
    """Add every legal row that could still win a place. `cursor` is scratch, per feature."""
    problem, moves, shortlist = state.problem, state.problem.moves, state.shortlist
    row, trial, limit = state.scratch[0], state.scratch[1], shortlist.ratings[shortlist.wanted - 1]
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
        elif effort(problem, row) < limit:
            copy(row, trial)
            is_open = is_legal(moves, trial)
            if is_open and effort(problem, row) < bar(moves, state.archive, shortlist, trial):
                add(state.archive, trial, np.nan, 0, NONE)
            j = len(row) - 1
