"""The best rows so far, chosen to be different from each other.

Each place goes to the row with the lowest rating: its cost, plus a penalty for the share of changed
features that it has in common with a row above it.
"""

from typing import NamedTuple, Self

import numpy as np

from counterfoil._arrays import Floats, Ints
from counterfoil._jit import by_reference, jit, jit_inner
from counterfoil.moves import Moves
from counterfoil.moves.kinds import kind
from counterfoil.search.archive import Archive
from counterfoil.search.objective import Objective, base_cost, with_oddness

_RUNNERS_UP = 3  # kept beyond the wanted number, as material for new proposals
_OVERLAP = 2.0  # changing the same features again weighs like this many times the best foil


@by_reference
class Shortlist(NamedTuple):
    places: Ints  # positions in the archive
    ratings: Floats  # infinite for an empty place
    wanted: int
    diversity: float
    shown: Floats  # earlier foils that must not come again, reduced to their decisive changes

    @classmethod
    def empty(cls, wanted: int, diversity: float, shown: Floats) -> Self:
        size = wanted + _RUNNERS_UP
        return cls(np.zeros(size, np.int64), np.full(size, np.inf), wanted, diversity, shown)

    def chosen(self) -> list[int]:
        return [int(i) for i in self.places[: self.wanted] if i]


@jit_inner
def _compare(moves: Moves, a: Floats, b: Floats) -> tuple[float, bool, bool, bool]:
    """The share of changed features in common; whether `a` makes all of `b`'s kinds of change;
    whether the two make the same kinds; and whether one does all that the other does, or more.
    """
    in_a = in_b = in_both = alike = a_further = b_further = 0
    for j in range(len(a)):
        own = moves.fact[j]
        if a[j] == own and b[j] == own:
            continue
        of_a, of_b = kind(moves, j, a[j]), kind(moves, j, b[j])
        by_a, by_b = of_a != 0, of_b != 0
        in_a, in_b, in_both = in_a + by_a, in_b + by_b, in_both + (by_a and by_b)
        if by_a and of_a == of_b:
            alike += 1
            a_further += a[j] == b[j] or abs(a[j] - own) > abs(b[j] - own)
            b_further += a[j] == b[j] or abs(b[j] - own) > abs(a[j] - own)
    overlap = in_both / max(in_a + in_b - in_both, 1)
    return overlap, alike == in_b, alike == in_a == in_b, a_further == in_b or b_further == in_a


@jit_inner
def _penalty(
    moves: Moves, archive: Archive, shortlist: Shortlist, row: Floats, place: int
) -> float:
    """What `row` pays for coming after the row at `place`."""
    overlap, _, same_kinds, contained = _compare(moves, row, archive.rows[shortlist.places[place]])
    if shortlist.diversity == 0 and place + 1 < shortlist.wanted:
        return 0.0 if same_kinds or not contained else np.inf
    if same_kinds or contained:
        return np.inf
    if place + 1 >= shortlist.wanted:
        return 0.0
    return float(shortlist.diversity * _OVERLAP * overlap * (shortlist.ratings[0] + 1))


@jit_inner
def was_shown(moves: Moves, shortlist: Shortlist, row: Floats) -> bool:
    for i in range(len(shortlist.shown)):  # noqa: SIM110
        if _compare(moves, row, shortlist.shown[i])[1]:
            return True
    return False


@jit_inner
def cost_cutoff(moves: Moves, archive: Archive, shortlist: Shortlist, row: Floats) -> float:
    """The cost that `row` must stay under to win one of the wanted places."""
    highest, penalty = 0.0, 0.0
    for place in range(shortlist.wanted):
        highest = max(highest, shortlist.ratings[place] - penalty)
        if shortlist.places[place] == 0 or place + 1 == shortlist.wanted:
            break
        penalty = max(penalty, _penalty(moves, archive, shortlist, row, place))
        if penalty == np.inf:
            break
    return highest


@jit
def rank(
    objective: Objective, archive: Archive, shortlist: Shortlist, start: int, penalties: Floats
) -> None:
    """Price the archive's rows from `start` on, and fill every place anew.

    `penalties` is scratch, with a place for each row that has its answer.
    """
    moves, answered = objective.moves, len(penalties)
    for i in range(start, answered):
        row, valid = archive.rows[i], archive.margins[i] > 0
        if was_shown(moves, shortlist, row):
            archive.costs[i] = np.inf
        elif np.isnan(archive.costs[i]):
            base = base_cost(objective, row)
            archive.costs[i] = with_oddness(objective, row, base, np.inf) if valid else base
    for i in range(answered):
        penalties[i] = 0.0 if i > 0 and archive.margins[i] > 0 else np.inf
    for place in range(len(shortlist.places)):
        best, lowest = 0, np.inf
        for i in range(answered):
            if place > 0 and penalties[i] < np.inf:
                more = _penalty(moves, archive, shortlist, archive.rows[i], place - 1)
                penalties[i] = max(penalties[i], more)
            if archive.costs[i] + penalties[i] < lowest:
                best, lowest = i, archive.costs[i] + penalties[i]
        shortlist.places[place], shortlist.ratings[place], penalties[best] = best, lowest, np.inf
