"""A round of proposals: perturb a good row, then rebuild it to just reach the goal."""

import numpy as np

from counterfoil._arrays import Floats
from counterfoil._jit import copy, differs, jit_each, jit_inner
from counterfoil.moves.legal import NONE, can_move, count_changes, permits, repair, snap
from counterfoil.search.archive import add, find, key_of
from counterfoil.search.edits import revert, shrink
from counterfoil.search.lockstep import joint
from counterfoil.search.margin import risk_at, worth_buying
from counterfoil.search.methods.auto.curves import predict
from counterfoil.search.methods.auto.mending import copy_from_neighbour, reduce_oddness
from counterfoil.search.methods.auto.rebuild import advance, trim
from counterfoil.search.methods.auto.state import State, is_sparse, pick, uniform
from counterfoil.search.methods.auto.sweeps import any_change
from counterfoil.search.methods.auto.tuning import TUNING
from counterfoil.search.objective import base_cost, with_oddness, with_risk, without_risk
from counterfoil.search.shortlist import cost_cutoff, was_shown


@joint
@jit_each
def propose(state: State, quota: int, tries: int) -> None:
    """Add up to `quota` new rows that would win a place if the model accepted them."""
    best = state.shortlist.places[0]
    if is_sparse(state.objective.moves, state.archive.rows[best]):
        for j in range(len(state.strides)):  # whatever the curves say
            revert(state.objective.moves, state.archive, best, j)
            shrink(state.objective.moves, state.archive, best, j, 0.0)
    stop = state.archive.size[0] + quota
    while tries > 0 and state.archive.size[0] < stop:
        tries -= _try(state, _parent(state))


@jit_inner
def _parent(state: State) -> int:
    """A row of the shortlist, a near miss or, for any empty place, the fact."""
    luck, places = uniform(state), state.shortlist.places
    if luck < TUNING.from_best:
        return int(places[0])
    if luck < TUNING.from_runner_up:
        return int(places[1 + pick(state, len(places) - 1)])
    return state.misses[pick(state, len(state.misses))] if luck < TUNING.from_miss else 0


@jit_inner
def _try(state: State, parent: int) -> int:
    """Make one proposal. Returns how often its row was rebuilt, as a measure of the work."""
    objective, moves, archive = state.objective, state.objective.moves, state.archive
    row, best, biases = state.archive.scratch[0], state.archive.scratch[1], state.archive.scratch[2]
    shortlist, gap = state.shortlist, -archive.leads[0]
    ceiling = shortlist.ratings[0]
    predicted, lead = state.archive.scratch[3], archive.leads[parent]  # a row, and its lead
    copy(archive.rows[parent], row)
    copy(row, predicted)
    _draw_biases(state, biases)
    probed, kept = _perturb(state, row, biases)
    if kept != NONE and base_cost(objective, row) > TUNING.too_dear * ceiling:
        return 1
    blind = probed != NONE and uniform(state) < TUNING.blind
    caution = 0.0 if uniform(state) < TUNING.on_crossing else 1.5 * uniform(state) - 0.5
    is_exact = uniform(state) < TUNING.exact_aim or is_sparse(
        moves, archive.rows[shortlist.places[0]]
    )
    aim = gap * (1e-9 if is_exact else 2 * uniform(state) ** 2)
    price = np.exp(3 * uniform(state) - 1.5) * 0.5 / (gap + state.margin.near)
    aim += worth_buying(state.margin, price)
    lowest, best_cost, best_probed = np.inf, 0.0, NONE
    risk = 0.5 * archive.risks[shortlist.places[0]] if ceiling < np.inf else 0.0
    for mends in range(TUNING.mends + 1):
        if not blind:
            lead += predict(objective, state.curves, predicted, row)
            if lead < aim:
                moved, more = advance(
                    state, row, aim - lead, biases, caution, TUNING.overspend * ceiling
                )
                probed, lead = probed if moved == NONE else moved, lead + more
            if lead > aim and mends == 0:  # later, it would take the mending back
                moved, spare = trim(state, row, lead - aim, kept, caution)
                probed, lead = probed if moved == NONE else moved, aim + spare
            if lead < -TUNING.hopeless * gap and ceiling < np.inf:
                break
            copy(row, predicted)
            risk = risk_at(state.margin, lead + 0.03 * gap)
        if not repair(moves, row, probed if kept == NONE else kept):
            break
        limit = without_risk(objective, min(cost_cutoff(moves, shortlist, row), lowest), risk)
        least = base_cost(objective, row)
        if least >= limit or was_shown(moves, shortlist, row):
            break
        key = key_of(row, moves.fact)
        if state.tried[key % len(state.tried)] == key and uniform(state) < TUNING.skip_repeat:
            break
        state.tried[key % len(state.tried)] = key
        total = with_oddness(objective, row, least, limit)
        if total < limit and find(archive, key) < 0:
            limit, best_cost, best_probed = total, total, probed
            lowest = with_risk(objective, total, risk)
            copy(row, best)
        if (
            objective.per_oddness == 0
            or mends == TUNING.mends
            or least + objective.per_change / 2 > limit
        ):
            break
        kept = reduce_oddness(state, row, probed, least, limit)
        if kept == NONE:
            break
        biases[kept] = np.inf
    if lowest < np.inf:
        add(archive, best, best_cost, parent, best_probed)
    return mends + 1


@jit_inner
def _draw_biases(state: State, biases: Floats) -> None:
    """Random, and often against the features of earlier foils."""
    moves, shortlist = state.objective.moves, state.shortlist
    strength = TUNING.bias * uniform(state) ** 2
    for j in range(len(biases)):
        biases[j] = 1 + strength * uniform(state) if can_move(moves, j) else np.inf
    earlier = len(shortlist.earlier) if shortlist.per_overlap > 0 else 0
    for i in range(earlier + len(shortlist.shown)):
        row = shortlist.earlier[i] if i < earlier else shortlist.shown[i - earlier]
        for j in range(len(biases)):
            if differs(row[j], moves.fact[j]) and uniform(state) < TUNING.ban_taken:
                biases[j] = np.inf


@jit_inner
def _perturb(state: State, row: Floats, biases: Floats) -> tuple[int, int]:
    """Returns the feature that was changed, and the one that rebuilding must keep."""
    moves, luck = state.objective.moves, uniform(state)
    if luck < TUNING.by_new_value:
        j = NONE
        if luck < TUNING.by_donor and len(state.donors):
            donor = state.sample[state.donors[pick(state, len(state.donors))]]
            j = copy_from_neighbour(state, row, donor, NONE, skip_independent=False)
        if j == NONE:  # also where only actions are open, which no donor shows
            j = _random_step(state, row)
        if j != NONE:
            biases[j] = np.inf
        return j, j
    j = any_change(state, row)
    luck = uniform(state)
    if j == NONE or luck > 1 - TUNING.untouched:
        return NONE, NONE
    own = moves.fact[j]
    if luck < TUNING.bulk_revert * count_changes(moves, row):
        share = uniform(state)
        for k in range(len(row)):
            row[k] = moves.fact[k] if uniform(state) < share else row[k]
    if luck < TUNING.reverted or moves.is_category[j] or own != own:
        row[j] = own
    else:
        nearer = row[j] + (own - row[j]) * uniform(state) ** 2
        row[j] = snap(moves, j, nearer, 1 if own > row[j] else -1)
    if uniform(state) < TUNING.ban_undone:
        biases[j] = np.inf
    return j, NONE


@jit_inner
def _random_step(state: State, row: Floats) -> int:
    """Give any one feature a random value nearby."""
    moves = state.objective.moves
    for _ in range(TUNING.picks):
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
