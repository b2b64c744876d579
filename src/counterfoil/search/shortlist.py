"""The best rows so far for the next foil, which should differ from those before it.

Each place goes to the row with the lowest rating: its cost, plus a penalty for the share of changed
features that it has in common with an earlier foil. Foils are settled one after another, so the
first ones are the same however many are asked for.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from counterfoil._arrays import Floats, Ints
from counterfoil._jit import Parts, by_reference, jit, jit_inner, stacked
from counterfoil.moves import Moves
from counterfoil.moves.kinds import kind
from counterfoil.search.archive import Archive
from counterfoil.search.objective import Objective, base_cost, with_oddness, with_risk

_PLACES = 4  # the best row, and runners-up as material for new proposals
_OVERLAP = 2.0  # changing the same features again weighs like this many times the best foil


@by_reference
class Shortlist(NamedTuple):
    places: Ints  # positions in the archive; 0 for an empty place
    ratings: Floats  # infinite for an empty place
    earlier: Floats  # the foils that are settled
    per_overlap: float  # 0 where near neighbours are wanted
    shown: Floats  # foils of earlier turns that must not come again, as their decisive changes

    @classmethod
    def empty(cls, shown: Sequence[Floats]) -> list[Self]:
        """One for each fact, given what it has been shown."""
        shape, parts = (len(shown), _PLACES), Parts.of(shown)
        own = {"places": np.zeros(shape, np.int64), "ratings": np.full(shape, np.inf)}
        return stacked(cls, {**own, "shown": parts}, earlier=parts.whole[:0], per_overlap=0.0)

    @property
    def best(self) -> int:
        return int(self.places[0])

    def after(self, foil: Floats, diversity: float) -> Self:
        """For the foil that follows this one."""
        per_overlap = self.per_overlap or float(diversity * _OVERLAP * (self.ratings[0] + 1))
        return self._replace(earlier=np.vstack([self.earlier, foil]), per_overlap=per_overlap)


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
def _penalty(moves: Moves, shortlist: Shortlist, row: Floats) -> float:
    """What `row` pays for coming after the earlier foils."""
    most = 0.0
    for i in range(len(shortlist.earlier)):
        overlap, _, same_kinds, contained = _compare(moves, row, shortlist.earlier[i])
        if shortlist.per_overlap > 0 if same_kinds else contained:
            return np.inf
        most = max(most, overlap)
    return float(shortlist.per_overlap * most)


@jit_inner
def was_shown(moves: Moves, shortlist: Shortlist, row: Floats) -> bool:
    for i in range(len(shortlist.shown)):  # noqa: SIM110
        if _compare(moves, row, shortlist.shown[i])[1]:
            return True
    return False


@jit_inner
def cost_cutoff(moves: Moves, shortlist: Shortlist, row: Floats) -> float:
    """The cost that `row` must stay under to take the first place."""
    penalty = _penalty(moves, shortlist, row)
    return float(shortlist.ratings[0] - penalty) if penalty < np.inf else 0.0


@jit
def rank(
    objective: Objective, archive: Archive, shortlist: Shortlist, start: int, answered: int
) -> None:
    """Price the archive's rows from `start` on, and fill every place anew from those `answered`."""
    moves, penalties = objective.moves, archive.penalties
    for i in range(start, answered):
        row, valid = archive.rows[i], archive.margins[i] > 0
        if was_shown(moves, shortlist, row):
            archive.costs[i] = np.inf
        elif np.isnan(archive.costs[i]):
            base = base_cost(objective, row)
            archive.costs[i] = with_oddness(objective, row, base, np.inf) if valid else base
        if valid:
            archive.costs[i] = with_risk(objective, archive.costs[i], archive.risks[i])
    for i in range(answered):
        is_valid = i > 0 and archive.margins[i] > 0
        penalties[i] = _penalty(moves, shortlist, archive.rows[i]) if is_valid else np.inf
    for place in range(_PLACES):
        best, lowest, above = 0, np.inf, archive.rows[shortlist.places[place - 1]]
        for i in range(answered):
            if place > 0 and penalties[i] < np.inf:
                _, _, same_kinds, contained = _compare(moves, archive.rows[i], above)
                penalties[i] = np.inf if same_kinds or contained else penalties[i]
            if archive.costs[i] + penalties[i] < lowest:
                best, lowest = i, archive.costs[i] + penalties[i]
        shortlist.places[place], shortlist.ratings[place], penalties[best] = best, lowest, np.inf
