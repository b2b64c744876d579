"""A round of proposals: disturb a good row, then rebuild it to just reach the goal."""

import numpy as np

from counterfoil._arrays import Floats
from counterfoil._jit import copy, differs, inner, kernel
from counterfoil.density.coherence import measure_pairs
from counterfoil.moves.legal import NONE, can_move, permits, settle, snap
from counterfoil.search.auto.archive import add, key_of
from counterfoil.search.auto.curves import predict
from counterfoil.search.auto.rebuild import advance, graft, mend, trim
from counterfoil.search.auto.shortlist import bar, was_shown
from counterfoil.search.auto.state import State, pick, uniform
from counterfoil.search.auto.sweeps import any_change
from counterfoil.search.problem import cost, effort

_MENDS = 2
_BLIND = 0.25  # the share of tries that ignore the curves, which may be wrong or flat


@kernel
def propose(state: State, quota: int, tries: int) -> None:
    """Add up to `quota` new rows that would win a place if the model accepted them."""
    archive = state.archive
    stop = archive.size[0] + quota
    for _ in range(tries):
        if archive.size[0] >= stop:
            break
        _try(state, _parent(state))


@inner
def _parent(state: State) -> int:
    """A row of the shortlist, a near miss or, for any empty place, the fact."""
    luck, shortlist = uniform(state), state.shortlist
    if luck < 0.4:
        return shortlist.places[pick(state, shortlist.wanted)]  # type: ignore[no-any-return]
    if luck < 0.55:
        return shortlist.places[
            len(shortlist.places) - 1 - pick(state, len(shortlist.places) - shortlist.wanted)
        ]  # type: ignore[no-any-return]
    return state.misses[pick(state, len(state.misses))] if luck < 0.75 else 0  # type: ignore[no-any-return]


@inner
def _try(state: State, parent: int) -> None:
    problem, moves, archive, shortlist = (
        state.problem,
        state.problem.moves,
        state.archive,
        state.shortlist,
    )
    row, best, biases = state.scratch[0], state.scratch[1], state.scratch[2]
    copy(archive.rows[parent], row)
    _draw_biases(state, biases)
    blamed, kept = _disturb(state, parent, row, biases)
    blind = blamed != NONE and uniform(state) < _BLIND
    caution = 0.0 if uniform(state) < 0.4 else 1.5 * uniform(state) - 0.5
    gap = -archive.leads[0]
    aim = gap * (1e-9 if shortlist.places[0] or uniform(state) < 0.3 else 2 * uniform(state) ** 2)
    ceiling = shortlist.ratings[shortlist.wanted - 1]
    lowest, best_blamed = np.inf, NONE
    for mends in range(_MENDS + 1):
        if not blind:
            lead = predict(problem, state.curves, archive, parent, row)
            if lead < aim:
                moved = advance(
                    state, row, aim - lead, biases, caution, 1.2 * ceiling - effort(problem, row)
                )
                blamed = blamed if moved == NONE else moved
                lead = predict(problem, state.curves, archive, parent, row)
            if lead > aim and (mends == 0 or uniform(state) < 0.5):
                moved = trim(state, row, lead - aim, kept, caution)
                blamed = blamed if moved == NONE else moved
        if not settle(moves, row, kept if kept != NONE else blamed) or was_shown(
            moves, shortlist, row
        ):
            break
        limit = min(bar(moves, archive, shortlist, row), lowest)
        if effort(problem, row) >= limit:
            break
        hopeless = not blind and predict(problem, state.curves, archive, parent, row) < -0.25 * gap
        if hopeless and ceiling < np.inf:
            break
        key = key_of(row, moves.fact)
        is_new = state.tried[key % len(state.tried)] != key
        state.tried[key % len(state.tried)] = key
        if is_new:
            total = cost(problem, row, limit)
            if total < limit:
                lowest, best_blamed = total, blamed
                copy(row, best)
        elif mends > 0 or uniform(state) < 0.5:
            break
        if problem.per_oddness == 0 or mends == _MENDS:
            break
        if not is_new:
            measure_pairs(problem.gauge, row)
        kept = mend(state, row, blamed)
        if kept == NONE:
            break
        biases[kept] = np.inf
    if lowest < np.inf:
        add(archive, best, lowest, parent, best_blamed)


@inner
def _draw_biases(state: State, biases: Floats) -> None:
    """Random, and often against the features of rows that already have a place."""
    moves, shortlist = state.problem.moves, state.shortlist
    strength = 3 * uniform(state) ** 2
    for j in range(len(biases)):
        biases[j] = 1 + strength * uniform(state) if can_move(moves, j) else np.inf
    places = pick(state, shortlist.wanted) if shortlist.diversity > 0 else 0
    for i in range(len(shortlist.shown) + places):
        row = (
            shortlist.shown[i - places] if i >= places else state.archive.rows[shortlist.places[i]]
        )
        for j in range(len(biases)):
            if differs(row[j], moves.fact[j]) and uniform(state) < 0.8:
                biases[j] = np.inf


@inner
def _disturb(state: State, parent: int, row: Floats, biases: Floats) -> tuple[int, int]:
    """Returns the feature that was changed, and the one that rebuilding must keep."""
    moves, luck = state.problem.moves, uniform(state)
    if luck < 0.3:
        j = graft(state, row) if luck < 0.15 else _wander(state, row)
        if j != NONE:
            biases[j] = np.inf
        return j, j
    j = any_change(state, row)
    if j == NONE or luck > 0.85:
        return NONE, NONE
    own = moves.fact[j]
    if luck < 0.4:
        share = uniform(state)
        for k in range(len(row)):
            row[k] = moves.fact[k] if uniform(state) < share else row[k]
    if luck < 0.6 or moves.is_category[j] or own != own:
        row[j] = own
    else:
        row[j] = snap(
            moves, j, row[j] + (own - row[j]) * uniform(state) ** 2, 1 if own > row[j] else -1
        )
    if uniform(state) < 0.7:
        biases[j] = np.inf
    return j, NONE


@inner
def _wander(state: State, row: Floats) -> int:
    """Give any one feature a random value nearby."""
    moves = state.problem.moves
    for _ in range(8):
        j = pick(state, len(row))
        if not can_move(moves, j):
            continue
        if moves.is_category[j] or row[j] != row[j]:
            x = moves.grid[moves.first[j] + pick(state, moves.stop[j] - moves.first[j])]
        else:
            step = 2 * uniform(state) - 1
            x = snap(
                moves, j, row[j] + 2 * step * abs(step) * state.strides[j], 1 if step > 0 else -1
            )
        if x != row[j] and permits(moves, j, x):
            row[j] = x
            return j
    return NONE
