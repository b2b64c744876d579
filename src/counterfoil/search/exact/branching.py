"""The cheapest legal choices that meet some conditions, by a compiled branch and bound.

Each lever keeps a set of cells, and stands at the cheapest. If that row is no foil, a lever's set
is halved. The bound credits each better leaf to the dearest change on its path, which makes the
trees additive. What a budget can then buy is a multiple-choice knapsack, and for any rate r >= 0

    gain <= r * budget + the sum over the levers of max(a cell's gain - r * its cost).
"""

import time
from typing import NamedTuple

import numpy as np

from counterfoil._arrays import Cells, Flags, Floats, Ints
from counterfoil._jit import by_reference, jit, jit_inner, trailing_zeros
from counterfoil.moves import Moves
from counterfoil.moves.legal import NONE, count_changes, is_broken, is_legal

_WORK = 200_000_000  # cells and branches that are looked at, at most
_USUAL_SIZE = 3_000  # branches; more get less work, as the bound seldom settles them late
_TURNS = 50  # into which the work is split, to look at the clock
_NEVER = 1 << 40  # the depth at which a cell is dropped that is still there
_CLOSED, _AGAIN = -2, -3  # in the place of a lever to branch on
_STRICTLY = 1 - 1e-10
_RATES = 30  # that are tried at most; a handful reach the best


@by_reference
class Levers(NamedTuple):
    """All levers' cells in one sequence. Each lever's rise in cost, from the fact's own."""

    columns: Ints
    start: Ints  # per lever, and one past the end
    values: Floats
    costs: Floats
    parts: Floats  # per condition and cell, what it adds beside the trees
    is_ruled: Flags  # per lever, whether a rule, a formula or a price reads it
    of_columns: Ints  # per column, the lever that moves it, or -1


@by_reference
class Branches(NamedTuple):
    """Both sides of each open split, tree by tree, and each after the one that leads to it."""

    parents: Ints  # -1 for a tree's first two
    trees: Ints
    levers: Ints
    masks: Cells  # a bit for each of the lever's cells that takes it
    is_leaf: Flags
    values: Floats  # per condition and branch, of the leaf that it ends in


@by_reference
class _State(NamedTuple):
    dropped: Ints  # per cell, the depth at which it left its lever's set
    pivots: Ints  # per depth: the lever, the first cell of its dearer half, and the halves tried
    row: Floats
    best: Floats  # the cheapest foil so far
    limit: Floats  # its cost
    short: Floats  # per condition, what the row lacks
    # The cells that are left, lever by lever, and as bits.
    kept: Ints
    start: Ints
    bits: Cells
    # Per cell.
    gains: Floats
    credit: Floats  # from one tree
    credited: Ints  # which tree that is
    # Per lever, its best cell at the last rate, and that cell's worth.
    picks: Ints
    worth: Floats
    # Per branch.
    prior: Ints  # the last on its path with the same lever
    tolls: Floats  # what its lever must cost more to get there
    extra: Floats  # and all levers on its path
    dearest: Ints  # the branch with the highest toll on its path; -1 if the row takes that path
    taken: Ints  # per tree, the row's leaf
    others: Ints  # the other leaves within the budget


def search(
    moves: Moves, levers: Levers, branches: Branches, needed: Floats, most: float, deadline: float
) -> tuple[Floats | None, float, bool]:
    """The best row that costs less than the `most`, its cost, and whether none can be cheaper."""
    cells, count, size = len(levers.costs), len(levers.columns), len(branches.parents)

    def whole(*shape: int) -> Ints:
        return np.zeros(shape, np.int64)

    state = _State(
        dropped=np.full(cells, _NEVER),
        pivots=whole(cells + 1, 3),
        row=moves.fact.copy(),
        best=moves.fact.copy(),
        limit=np.array([most], float),
        short=np.empty(len(needed)),
        kept=whole(cells),
        start=whole(count + 1),
        bits=np.zeros((count, branches.masks.shape[1]), np.uint64),
        gains=np.empty(cells),
        credit=np.empty(cells),
        credited=whole(cells),
        picks=whole(count),
        worth=np.empty(count),
        prior=whole(size),
        tolls=np.empty(size),
        extra=np.empty(size),
        dearest=whole(size),
        taken=whole(branches.trees.max(initial=0) + 1),
        others=whole(size),
    )
    _join_paths(branches, state)
    work = _WORK * _USUAL_SIZE // max(size, _USUAL_SIZE)
    depth, visits = 0, work // _TURNS // (cells + size) + 1
    for _ in range(_TURNS):
        if depth == _CLOSED or time.monotonic() >= deadline:
            break
        depth = _search(moves, levers, branches, needed, state, depth, visits)
    cost = float(state.limit[0])
    return state.best if cost < most else None, cost, depth == _CLOSED


@jit
def _search(
    moves: Moves,
    levers: Levers,
    branches: Branches,
    needed: Floats,
    state: _State,
    depth: int,
    visits: int,
) -> int:
    """Depth first. Returns the depth to go on from, unless all is closed."""
    pivots = state.pivots
    for _ in range(visits):
        k = _visit(moves, levers, branches, needed, state, depth)
        if k == _AGAIN:
            continue
        if k == _CLOSED:
            while depth and pivots[depth, 2] == 2:
                depth -= 1
            if not depth:
                return _CLOSED
        else:
            depth += 1
            middle = state.kept[(state.start[k] + state.start[k + 1]) // 2]
            pivots[depth, 0], pivots[depth, 1], pivots[depth, 2] = k, middle, 0
        pivots[depth, 2] += 1
        _halve(levers, state, depth)
    return depth


@jit
def _join_paths(branches: Branches, state: _State) -> None:
    """Leave each branch only the cells that also take the way to it."""
    for b in range(len(branches.parents)):
        above = branches.parents[b]
        while above >= 0 and branches.levers[above] != branches.levers[b]:
            above = branches.parents[above]
        state.prior[b] = above
        if above >= 0:
            for word in range(branches.masks.shape[1]):
                branches.masks[b, word] &= branches.masks[above, word]


@jit_inner
def _halve(levers: Levers, state: _State, depth: int) -> None:
    """Go to the cheaper half of a depth's lever, and the next time to the dearer one."""
    k, middle = state.pivots[depth, 0], state.pivots[depth, 1]
    is_second = state.pivots[depth, 2] > 1
    for cell in range(len(state.dropped)):
        if state.dropped[cell] >= depth:
            state.dropped[cell] = _NEVER
    for cell in range(levers.start[k], levers.start[k + 1]):
        if (cell < middle) == is_second:
            state.dropped[cell] = min(state.dropped[cell], depth)


@jit_inner
def _visit(
    moves: Moves, levers: Levers, branches: Branches, needed: Floats, state: _State, depth: int
) -> int:
    """The lever to halve, unless the sets are done with or have shrunk."""
    cost = _stand(levers, state)
    budget = state.limit[0] * _STRICTLY - cost
    if budget <= 0 or count_changes(moves, state.row) > moves.max_changes:
        return _CLOSED
    _gather(levers, state, budget)
    is_allowed = is_legal(moves, state.row)
    suspect = NONE if is_allowed else _suspect(moves, levers, state)
    if suspect == _CLOSED:
        return _CLOSED
    others = _walk(levers, branches, needed, state, budget)
    worst = 0
    for condition in range(len(needed)):
        worst = condition if state.short[condition] > state.short[worst] else worst
    if len(needed) and state.short[worst] > 0:
        _credit(levers, branches, state, worst, others)
        return _bound(levers, state, state.short[worst], budget, depth, suspect)
    if not is_allowed:
        return suspect
    state.limit[0] = cost
    for j in range(len(state.row)):
        state.best[j] = state.row[j]
    return _CLOSED


@jit_inner
def _stand(levers: Levers, state: _State) -> float:
    """Put each lever at its cheapest cell, and return the cost. No set is ever empty."""
    cost = 0.0
    for k in range(len(levers.columns)):
        cell = levers.start[k]
        while state.dropped[cell] != _NEVER:
            cell += 1
        state.picks[k], state.row[levers.columns[k]] = cell, levers.values[cell]
        cost += levers.costs[cell]
    return cost


@jit_inner
def _gather(levers: Levers, state: _State, budget: float) -> None:
    """List the cells that are left and within the budget."""
    count, words = 0, state.bits.shape[1]
    for k in range(len(levers.columns)):
        for word in range(words):
            state.bits[k, word] = 0
        first = state.picks[k]
        for cell in range(first, levers.start[k + 1]):
            if levers.costs[cell] - levers.costs[first] > budget:
                break
            if state.dropped[cell] == _NEVER:
                state.kept[count], place = cell, cell - levers.start[k]
                count += 1
                if place >> 6 < words:
                    state.bits[k, place >> 6] |= np.uint64(1) << np.uint64(place & 63)
        state.start[k + 1] = count


@jit_inner
def _suspect(moves: Moves, levers: Levers, state: _State) -> int:
    """For a row that is not legal, a lever that may still mend it."""
    program = moves.program
    for clause in range(len(program.targets), len(program.rule)):
        if is_broken(moves, clause, state.row):
            for at in range(program.first_read[clause], program.first_read[clause + 1]):
                k = levers.of_columns[program.reads[at]]
                if k >= 0 and state.start[k + 1] - state.start[k] > 1:
                    return int(k)
            return _CLOSED
    for k in range(len(levers.columns)):
        if levers.is_ruled[k] and state.start[k + 1] - state.start[k] > 1:
            return k
    return _CLOSED


@jit_inner
def _walk(levers: Levers, branches: Branches, needed: Floats, state: _State, budget: float) -> int:
    """Find what the row lacks, and the other leaves within the budget. Returns their number."""
    for condition in range(len(needed)):
        state.short[condition] = needed[condition]
        for k in range(len(levers.columns)):
            state.short[condition] -= levers.parts[condition, state.picks[k]]
    others = 0
    for b in range(len(branches.parents)):
        parent, k, state.extra[b] = branches.parents[b], branches.levers[b], np.inf
        if parent >= 0 and state.extra[parent] > budget:
            continue
        cell = NONE
        for word in range(state.bits.shape[1]):
            both = branches.masks[b, word] & state.bits[k, word]
            if both:
                cell = levers.start[k] + 64 * word + np.int64(trailing_zeros(both))
                break
        if cell == NONE:
            continue
        state.tolls[b] = extra = toll = levers.costs[cell] - levers.costs[state.picks[k]]
        dearest = NONE
        if parent >= 0:
            extra += state.extra[parent]
            extra -= state.tolls[state.prior[b]] if state.prior[b] >= 0 else 0.0
            dearest = state.dearest[parent]
        if cell != state.picks[k] and (dearest == NONE or toll >= state.tolls[dearest]):
            dearest = b
        state.extra[b], state.dearest[b] = extra, dearest
        if branches.is_leaf[b] and dearest == NONE:
            state.taken[branches.trees[b]] = b
            for condition in range(len(needed)):
                state.short[condition] -= branches.values[condition, b]
        elif branches.is_leaf[b] and extra <= budget:
            state.others[others] = b
            others += 1
    return others


@jit_inner
def _credit(levers: Levers, branches: Branches, state: _State, condition: int, others: int) -> None:
    """Give each cell the most that it can gain: its part, and from each tree one leaf."""
    parts, values = levers.parts[condition], branches.values[condition]
    for k in range(len(levers.columns)):
        for at in range(state.start[k], state.start[k + 1]):
            cell = state.kept[at]
            state.gains[cell], state.credited[cell] = parts[cell] - parts[state.picks[k]], NONE
    for at in range(others):
        leaf = state.others[at]
        tree, b = branches.trees[leaf], state.dearest[leaf]
        gain, k = values[leaf] - values[state.taken[tree]], branches.levers[b]
        if gain <= 0:
            continue
        for word in range(state.bits.shape[1]):
            both = branches.masks[b, word] & state.bits[k, word]
            while both:
                cell = levers.start[k] + 64 * word + np.int64(trailing_zeros(both))
                both &= both - np.uint64(1)
                had = state.credit[cell] if state.credited[cell] == tree else 0.0
                state.credit[cell], state.credited[cell] = max(gain, had), tree
                state.gains[cell] += max(gain - had, 0.0)


@jit_inner
def _bound(
    levers: Levers, state: _State, short: float, budget: float, depth: int, suspect: int
) -> int:
    """Drop the cells with which the budget cannot buy what is `short`, and choose a lever."""
    for at in range(state.start[-1]):  # more than enough is worth no more
        state.gains[state.kept[at]] = min(max(state.gains[state.kept[at]], 0.0), short)
    # The best rate lies where a purchase above the budget and one within it are worth the same.
    rate = low_gain = low_cost = 0.0
    gain, cost = high_gain, high_cost = _buy(levers, state, rate)
    chosen = _most_gaining(state)
    for _ in range(_RATES if cost > budget else 0):
        rate = max((high_gain - low_gain) / (high_cost - low_cost), 0.0)
        gain, cost = _buy(levers, state, rate)
        if gain - rate * cost <= low_gain - rate * low_cost + 1e-12 * short:
            break
        if cost > budget:
            high_gain, high_cost, chosen = gain, cost, _most_gaining(state)
        else:
            low_gain, low_cost = gain, cost
    spare = gain + rate * (budget - cost) - short * _STRICTLY
    if spare < 0:
        return _CLOSED
    chosen, is_moved = chosen if suspect == NONE else suspect, False
    for k in range(len(levers.columns)):
        first = state.kept[state.start[k]]
        for at in range(state.start[k], state.start[k + 1]):
            cell = state.kept[at]
            worth = state.gains[cell] - rate * (levers.costs[cell] - levers.costs[first])
            if state.worth[k] - worth > spare:
                state.dropped[cell] = depth
                is_moved |= cell == first or k == chosen
    return _AGAIN if is_moved else chosen


@jit_inner
def _buy(levers: Levers, state: _State, rate: float) -> tuple[float, float]:
    """Pick each lever's cell that is worth most at a rate. Returns their gain and their cost."""
    gain = cost = 0.0
    for k in range(len(levers.columns)):
        pick = state.kept[state.start[k]]
        least, most = levers.costs[pick], 0.0
        for at in range(state.start[k] + 1, state.start[k + 1]):
            cell = state.kept[at]
            worth = state.gains[cell] - rate * (levers.costs[cell] - least)
            if worth > most:
                pick, most = cell, worth
        state.picks[k], state.worth[k] = pick, most
        gain, cost = gain + state.gains[pick], cost + levers.costs[pick] - least
    return gain, cost


@jit_inner
def _most_gaining(state: _State) -> int:
    chosen = 0
    for k in range(len(state.picks)):
        if state.gains[state.picks[k]] > state.gains[state.picks[chosen]]:
            chosen = k
    return chosen
