"""A round of proposals: disturb a good row, then rebuild it to just reach the goal."""

import numpy as np

from counterfoil._arrays import Floats
from counterfoil._jit import copy, differs, inner, kernel
from counterfoil.moves.legal import NONE, can_move, count_changes, permits, settle, snap
from counterfoil.search.auto.archive import add, find, key_of
from counterfoil.search.auto.curves import predict
from counterfoil.search.auto.mending import graft, normalise
from counterfoil.search.auto.rebuild import advance, trim
from counterfoil.search.auto.shortlist import bar, was_shown
from counterfoil.search.auto.state import State, is_lean, pick, uniform
from counterfoil.search.auto.sweeps import any_change, revert, shrink
from counterfoil.search.problem import effort, with_oddness

_BLIND = 0.45  # the share of tries that ignore the curves, which may be wrong or flat
_MENDS = 5  # attempts to make one proposal less odd
_HOPELESS = 0.33  # a row predicted to miss by this share of the fact's own gap is not worth asking


@kernel
def propose(state: State, quota: int, tries: int) -> None:
    """Add up to `quota` new rows that would win a place if the model accepted them."""
    for place in range(state.shortlist.wanted):
        parent = state.shortlist.places[place]
        if is_lean(state.problem.moves, state.archive.rows[parent]):
            for j in range(len(state.strides)):  # whatever the curves say
                revert(state, parent, j)
                shrink(state, parent, j, 0.0)
    stop = state.archive.size[0] + quota
    while tries > 0 and state.archive.size[0] < stop:
        tries -= _try(state, _parent(state))


@inner
def _parent(state: State) -> int:
    """A row of the shortlist, a near miss or, for any empty place, the fact."""
    luck, places, wanted = uniform(state), state.shortlist.places, state.shortlist.wanted
    if luck < 0.32:
        return int(places[pick(state, wanted)])
    if luck < 0.6:
        return int(places[wanted + pick(state, len(places) - wanted)])
    return state.misses[pick(state, len(state.misses))] if luck < 0.95 else 0


@inner
def _try(state: State, parent: int) -> int:
    """Make one proposal. Returns how often its row was rebuilt, as a measure of the work."""
    problem, moves, archive = state.problem, state.problem.moves, state.archive
    row, best, biases = state.scratch[0], state.scratch[1], state.scratch[2]
    shortlist, gap = state.shortlist, -archive.leads[0]
    ceiling = shortlist.ratings[shortlist.wanted - 1]
    copy(archive.rows[parent], row)
    _draw_biases(state, biases)
    blamed, kept = _disturb(state, row, biases)
    if kept != NONE and effort(problem, row) > 1.3 * ceiling:
        return 1
    blind = blamed != NONE and uniform(state) < _BLIND
    caution = 0.0 if uniform(state) < 0.35 else 1.5 * uniform(state) - 0.5
    # Until a lean row is valid, aim beyond the goal, as gains seldom add up in full.
    is_exact = uniform(state) < 0.3 or is_lean(moves, archive.rows[shortlist.places[0]])
    aim = gap * (1e-9 if is_exact else 2 * uniform(state) ** 2)
    lowest, best_blamed = np.inf, NONE
    for mends in range(_MENDS + 1):
        if not blind:
            lead = predict(problem, state.curves, archive, parent, row)
            if lead < aim:
                moved, more = advance(state, row, aim - lead, biases, caution, 1.1 * ceiling)
                blamed, lead = blamed if moved == NONE else moved, lead + more
            if lead > aim and mends == 0:  # later, it would take the mending back
                moved = trim(state, row, lead - aim, kept, caution)
                blamed = blamed if moved == NONE else moved
            if lead < -_HOPELESS * gap and ceiling < np.inf:
                break
        if not settle(moves, row, blamed if kept == NONE else kept):
            break
        limit, least = min(bar(moves, archive, shortlist, row), lowest), effort(problem, row)
        if least >= limit or was_shown(moves, shortlist, row):
            break
        key = key_of(row, moves.fact)
        if state.tried[key % len(state.tried)] == key and uniform(state) < 0.7:
            break
        state.tried[key % len(state.tried)] = key
        total = with_oddness(problem, row, least, limit)
        if total < limit and find(archive, key) < 0:
            limit, lowest, best_blamed = total, total, blamed
            copy(row, best)
        if problem.per_oddness == 0 or mends == _MENDS or least + problem.per_change / 2 > limit:
            break
        kept = normalise(state, row, blamed, least, limit)
        if kept == NONE:
            break
        biases[kept] = np.inf
    if lowest < np.inf:
        add(archive, best, lowest, parent, best_blamed)
    return mends + 1


@inner
def _draw_biases(state: State, biases: Floats) -> None:
    """Random, and often against the features of rows that already have a place."""
    moves, shortlist = state.problem.moves, state.shortlist
    strength = 3.5 * uniform(state) ** 2
    for j in range(len(biases)):
        biases[j] = 1 + strength * uniform(state) if can_move(moves, j) else np.inf
    places = pick(state, shortlist.wanted) if shortlist.diversity > 0 else 0
    rows, shown = state.archive.rows, shortlist.shown
    for i in range(places + len(shown)):
        row = rows[shortlist.places[i]] if i < places else shown[i - places]
        for j in range(len(biases)):
            if differs(row[j], moves.fact[j]) and uniform(state) < 0.8:
                biases[j] = np.inf


@inner
def _disturb(state: State, row: Floats, biases: Floats) -> tuple[int, int]:
    """Returns the feature that was changed, and the one that rebuilding must keep."""
    moves, luck = state.problem.moves, uniform(state)
    if luck < 0.55:
        if luck < 0.48 and len(state.donors):
            donor = state.sample[state.donors[pick(state, len(state.donors))]]
            j = graft(state, row, donor, NONE, spare_loners=False)
        else:
            j = _wander(state, row)
        if j != NONE:
            biases[j] = np.inf
        return j, j
    j = any_change(state, row)
    luck = uniform(state)
    if j == NONE or luck > 0.85:
        return NONE, NONE
    own = moves.fact[j]
    if luck < 0.03 * count_changes(moves, row):  # a borrowed row has far more changes than it needs
        share = uniform(state)
        for k in range(len(row)):
            row[k] = moves.fact[k] if uniform(state) < share else row[k]
    if luck < 0.15 or moves.is_category[j] or own != own:
        row[j] = own
    else:
        nearer = row[j] + (own - row[j]) * uniform(state) ** 2
        row[j] = snap(moves, j, nearer, 1 if own > row[j] else -1)
    if uniform(state) < 0.6:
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
            wish = row[j] + 2 * step * abs(step) * state.strides[j]
            x = snap(moves, j, wish, 1 if step > 0 else -1)
        if x != row[j] and permits(moves, j, x):
            row[j] = x
            return j
    return NONE
