"""The moves open to one fact: checking a row, and making it follow the rules."""

from typing import NamedTuple, cast

import numpy as np

from counterfoil._arrays import Flags, Floats, Ints
from counterfoil._jit import by_reference, differs, first_at_least, jit, jit_each, jit_inner
from counterfoil.distance.metric import Distance, part
from counterfoil.moves.machine import STACK, Program, evaluate
from counterfoil.moves.offers import Tariff

NONE = cast(int, np.int64(-1))  # as a plain literal, it would have each callee compiled twice
_REPAIRS = 12  # rules that one change may set off, one after another
_HALVINGS = 100  # more than it takes to gallop across any range of units, and halve it
_MOST_UNITS = 2.0**53  # beyond which a float tells no two apart


@by_reference
class Moves(NamedTuple):
    fact: Floats
    distance: Distance
    low: Floats  # per column, the bounds on a changed value
    high: Floats
    widest: Floats  # both bounds, were it not for the default range, which leaves out real values
    grid: Floats  # all features' round values, each feature's in rising order
    first: Ints  # per feature, the part of the grid that is within its bounds
    stop: Ints
    units: Floats  # of a value off the grid; for a column that follows, what it is rounded to
    is_category: Flags
    is_whole: Flags
    follows: Flags  # the columns that are no choices
    is_followed: Flags  # those that another column or a rule depends on
    subjects: Ints  # as `Choices` has them
    features: int
    max_changes: int
    budget: float
    tariff: Tariff
    program: Program
    holds: Flags  # per clause, whether the fact itself keeps it
    stack: Floats  # scratch for the machine, and then for one row


@jit_each
def narrow(moves: Moves) -> None:
    """Shrink each feature's part of the grid to its bounds, and see which clauses hold."""
    for clause in range(len(moves.program.targets), len(moves.holds)):
        moves.holds[clause] = not is_broken(moves, clause, moves.fact)
    for j in range(len(moves.fact)):
        first = first_at_least(moves.grid, moves.first[j], moves.stop[j], moves.low[j])
        stop = first_at_least(moves.grid, first, moves.stop[j], np.nextafter(moves.high[j], np.inf))
        only_own = stop == first + 1 and moves.grid[first] == moves.fact[j]
        moves.first[j], moves.stop[j] = first, first if only_own or moves.follows[j] else stop


@jit_inner
def can_move(moves: Moves, j: int) -> bool:
    return bool(moves.first[j] < moves.stop[j])


@jit_inner
def permits(moves: Moves, j: int, x: float) -> bool:
    if not differs(x, moves.fact[j]):
        return True
    return moves.low[j] <= x <= moves.high[j] and part(moves.distance, j, x) < np.inf


@jit_inner
def is_same(moves: Moves, j: int, a: float, b: float) -> bool:
    """Bar round-off: the sample may hold the fact itself, from before a trip through a file."""
    return bool(abs(a - b) < 1e-7 * moves.distance.scales[j])


@jit_inner
def snap(moves: Moves, j: int, x: float, side: int) -> float:
    """A legal value for `x`: the next one above (side 1), below (-1) or the nearest (0).

    A category that is not open, and a number that would change sides, stay as the fact has them.
    """
    own, first, stop = moves.fact[j], moves.first[j], moves.stop[j]
    if first >= stop or x != x or is_same(moves, j, x, own):
        return float(own)
    at = min(first_at_least(moves.grid, first, stop, x), stop - 1)
    if moves.is_category[j]:
        return x if moves.grid[at] == x and permits(moves, j, x) else own
    below = at > first and moves.grid[at] > x
    if below and (side < 0 or (side == 0 and moves.grid[at] - x > x - moves.grid[at - 1])):
        at -= 1
    return float(own if (moves.grid[at] - own) * (x - own) < 0 else moves.grid[at])


@jit_inner
def count_differences(moves: Moves, a: Floats, b: Floats) -> int:
    """Of choices. What follows from them does not count."""
    count = 0
    for j in range(len(a)):
        count += differs(a[j], b[j]) & ~moves.follows[j]
    return count


@jit_inner
def count_changes(moves: Moves, row: Floats) -> int:
    return count_differences(moves, row, moves.fact)


@jit_inner
def _is_touched(moves: Moves, expression: int, row: Floats) -> bool:
    program = moves.program
    for at in range(program.first_read[expression], program.first_read[expression + 1]):
        if differs(row[program.reads[at]], moves.fact[program.reads[at]]):
            return True
    return False


@jit_inner
def apply(moves: Moves, row: Floats) -> None:
    """Fill in all that follows from a row's choices."""
    for formula in range(len(moves.program.targets)):
        j = moves.program.targets[formula]
        row[j] = moves.fact[j]
        if _is_touched(moves, formula, row):
            value = evaluate(moves.program, formula, row, moves.fact, moves.stack)
            row[j] = _in_units(value, moves.fact[j], moves.units[j])


@jit_inner
def _in_units(value: float, own: float, unit: float) -> float:
    return _multiple(np.rint(value / unit), unit) if unit and value != own else value


@jit_inner
def _multiple(times: float, unit: float) -> float:
    return times * unit if unit >= 1 else times / (np.rint(1e9 / unit) / 1e9)


@jit_inner
def is_broken(moves: Moves, clause: int, row: Floats) -> bool:
    return evaluate(moves.program, clause, row, moves.fact, moves.stack) == 0


@jit_inner
def _first_broken(moves: Moves, row: Floats) -> int:
    for clause in range(len(moves.program.targets), len(moves.program.rule)):
        is_safe = moves.holds[clause] and not _is_touched(moves, clause, row)
        if not is_safe and is_broken(moves, clause, row):
            return clause
    return NONE


@jit_inner
def _is_within(moves: Moves, row: Floats) -> bool:
    for j in range(len(row)):
        if row[j] != moves.fact[j] and not permits(moves, j, row[j]):
            return False
    if len(moves.tariff.program.ops) and total_price(moves, row) > moves.budget * (1 + 1e-12):
        return False
    return moves.max_changes >= len(row) or count_changes(moves, row) <= moves.max_changes


@jit_inner
def price(moves: Moves, j: int, x: float) -> float:
    """Of one choice. It is infinite where its formula gives no price, or one below 0."""
    expression, row = moves.tariff.expressions[j], moves.stack[STACK:]
    if expression == NONE or not differs(x, moves.fact[j]):
        return 0.0
    row[j] = x
    own = evaluate(moves.tariff.program, expression, row, moves.fact, moves.stack)
    return own if own >= 0 else np.inf


@jit
def total_price(moves: Moves, row: Floats) -> float:
    total = 0.0
    for j in range(len(row)):
        total += price(moves, j, row[j])
    return total


@jit
def apply_all(moves: Moves, rows: Floats) -> None:
    for i in range(len(rows)):
        apply(moves, rows[i])


@jit_inner
def is_legal(moves: Moves, row: Floats) -> bool:
    """Applies the row's choices, and checks everything."""
    apply(moves, row)
    return _first_broken(moves, row) == NONE and _is_within(moves, row)


@jit_inner
def repair(moves: Moves, row: Floats, pinned: int) -> bool:
    """Move features other than `pinned` as little as the rules demand. False if that fails."""
    repaired = NONE
    for _ in range(_REPAIRS):
        apply(moves, row)
        clause = _first_broken(moves, row)
        if clause == NONE:
            return _is_within(moves, row)
        repaired = _satisfy(moves, clause, row, pinned, repaired)
        if repaired == NONE:
            break
    return False


@jit_inner
def _satisfy(moves: Moves, clause: int, row: Floats, pinned: int, also_pinned: int) -> int:
    """Make the cheapest single change that satisfies a clause. Returns the feature changed."""
    best, best_value, lowest = NONE, 0.0, np.inf
    for at in range(moves.program.first_read[clause], moves.program.first_read[clause + 1]):
        j = moves.program.reads[at]
        if j in (pinned, also_pinned) or not can_move(moves, j):
            continue
        now = row[j]
        # The ways: back to the fact's value, then each level, or else up and down.
        stop = moves.stop[j] if moves.is_category[j] else moves.first[j] + 2
        for way in range(moves.first[j] - 1, stop):
            if way < moves.first[j]:
                value = moves.fact[j]
            elif moves.is_category[j]:
                value = moves.grid[way]
            else:
                value = _nearest(moves, clause, row, j, now, 1 if way == moves.first[j] else -1)
            if value != value and way >= moves.first[j]:
                continue
            # Taking a change back is no cheaper than making it, or repairs would undo the search.
            cost = abs(part(moves.distance, j, value) - part(moves.distance, j, now))
            if cost < lowest and _satisfies(moves, clause, row, j, value):
                best, best_value, lowest = j, value, cost
        row[j] = now
    if best != NONE:
        row[best] = best_value
    return best


@jit_inner
def _satisfies(moves: Moves, clause: int, row: Floats, j: int, value: float) -> bool:
    row[j] = value
    apply(moves, row)
    return not is_broken(moves, clause, row)


@jit_inner
def _nearest(moves: Moves, clause: int, row: Floats, j: int, now: float, side: int) -> float:
    """The first value from `now` towards `side` that satisfies a one-sided clause, or NaN.

    An equation seldom has a round solution, so it is solved in the column's own unit.
    """
    unit = moves.units[j] if moves.program.exact[clause] else 0.0
    now = now if now == now else moves.distance.medians[j]
    if unit:
        end = moves.high[j] if side > 0 else -moves.low[j]
        near = _whole(np.rint(now / unit)) - side
        far = side * _whole(np.floor(end / unit + 1e-9))
    else:
        near = first_at_least(moves.grid, moves.first[j], moves.stop[j], now) - (side > 0)
        far = moves.stop[j] - 1 if side > 0 else moves.first[j]
    found, stride, at = np.nan, 1, far  # try the far end, then gallop from near, then halve
    for _ in range(_HALVINGS):
        if (far - near) * side <= (found == found):
            break
        value = _multiple(float(at), unit) if unit else moves.grid[at]
        if _satisfies(moves, clause, row, j, value):
            found, far = value, at
        else:
            near, stride = at, min(stride * 4, abs(far - at))
        at = near + side * min(stride, abs(far - near) // 2)
    return found


@jit_inner
def _whole(units: float) -> int:
    return int(min(max(units, -_MOST_UNITS), _MOST_UNITS))


@jit
def repair_all(moves: Moves, rows: Floats, pinned: Ints, legal: Flags) -> None:
    for i in range(len(rows)):
        legal[i] = repair(moves, rows[i], pinned[i])


@jit
def round_all(moves: Moves, rows: Floats) -> None:
    """Move each changed value to the next legal one that is at least as far from the fact's."""
    for i in range(len(rows)):
        for j in range(rows.shape[1]):
            rows[i, j] = snap(moves, j, rows[i, j], -1 if rows[i, j] < moves.fact[j] else 1)


def permitted(moves: Moves, j: int, values: Floats) -> Flags:
    """Which values of one column keep its limits, and the rules that read nothing else."""
    _permit(
        moves,
        j,
        np.ascontiguousarray(values),
        moves.fact.copy(),
        found := np.empty(len(values), bool),
    )
    return found


def rounded(values: Floats, own: float, unit: float) -> Floats:
    """The results of a formula, as `apply` writes them."""
    _round(values := values.copy(), own, unit)
    return values


@jit
def _permit(moves: Moves, j: int, values: Floats, row: Floats, found: Flags) -> None:
    program = moves.program
    for i in range(len(values)):
        row[j], found[i] = values[i], permits(moves, j, values[i])
        for clause in range(len(program.targets), len(program.rule)):
            at = program.first_read[clause]
            if program.first_read[clause + 1] == at + 1 and program.reads[at] == j:
                found[i] &= not is_broken(moves, clause, row)


@jit
def _round(values: Floats, own: float, unit: float) -> None:
    for i in range(len(values)):
        values[i] = _in_units(values[i], own, unit)
