"""The last look at the best row: each change has a reason, and the option is good advice."""

from collections.abc import Sequence
from functools import partial
from math import inf
from typing import NamedTuple

import numpy as np

from counterfoil._arrays import Flags, Floats
from counterfoil.moves import Moves
from counterfoil.moves.kinds import kinds, kinds_of_each, repeats
from counterfoil.search.archive import Archive
from counterfoil.search.candidates import Candidates
from counterfoil.search.durability import further
from counterfoil.search.edits import SHARES, revert_each, revert_many
from counterfoil.search.lockstep import Asking, joint
from counterfoil.search.rating import is_as_safe
from counterfoil.search.roles import companions
from counterfoil.search.steps import plan
from counterfoil.search.validity import against_trend
from counterfoil.table import changed

_LOOKS = 60  # rows that are examined for one foil, each in one or two calls
_HASTY = 20  # after so many, or once time is up, a rejected row takes all like it along
_POLISHES = 2  # calls of the model that may go into making the numbers smaller
_MANY = 4  # spare changes, from which they are taken back in bulk
_SPIKE = 1.2  # with each spike, rows like it are dropped up to this much further in cost
_PATIENCE = 8  # spikes per foil, after which all rows like one are dropped
_FEW = 3  # changes of which one should be decisive, and rows per foil that are dropped for that


class Path(NamedTuple):
    steps: Floats  # the last is the foil
    cost: float


class Pruning:
    """Polishing makes a number smaller by the share `least` at least, or leaves it."""

    def __init__(self, candidates: Candidates, least: float = 0.0) -> None:
        self._candidates, self._problem, self._least = candidates, candidates.problem, least
        self._effort = min(self._problem.effort, 1)
        self._reverts: dict[int, dict[int, int]] = {}  # per row, where it is without each change
        self._kinds: dict[int, np.ndarray] = {}  # of its changes
        self._costs: dict[int, float] = {}  # of rows that have taken a cheaper row's place
        self._options: list[np.ndarray] = []  # as `_option` has them, for each settled foil
        self._spikes = self._indecisive = self._looks = 0

    def best(self) -> Asking[tuple[int, Path] | None]:
        """The best row that passes: its position in the archive, and the way to it."""
        candidates, polishes = self._candidates, int(_POLISHES * self._effort)
        for turn in range(_LOOKS):
            if not (i := candidates.shortlist.best):
                return None
            self._looks = turn
            if i not in self._reverts:
                yield from self.examine(i, turn < polishes and not self._problem.is_late)
            if i != candidates.shortlist.best:
                continue
            if unfit := self._unfit(i):
                candidates.reject(unfit)
            elif (steps := plan(self._problem, candidates.archive.rows[i])) is None:
                candidates.reject(self._like(i) if self._is_hasty else [i])
            else:
                return i, Path(steps, self._costs.get(i, float(candidates.archive.costs[i])))
        return None

    def settle(self, i: int, path: Path) -> Path:
        """Take what `best` gave for a foil, and turn to the next."""
        if len(self._options) + 1 < self._problem.n:
            self._options.append(self._option(i))
            self._spikes = self._indecisive = 0
            self._candidates.settle(i)
        return path

    def examine(self, i: int, polish: bool) -> Asking[None]:
        """Try a row without each of its changes, and with them taken further."""
        candidates, moves = self._candidates, self._problem.moves
        validity, least = self._problem.validity, self._least if polish else 1.0
        archive = candidates.with_room((2 + len(SHARES)) * len(moves.fact))
        self._reverts[i], self._kinds[i], beyond = yield from _vary(moves, archive, i, least)
        # The reverts' positions are kept and their answers read, so none may be lost.
        if validity.durability:
            is_firm = validity.keeps_lead((yield from candidates.ask_beside(beyond)))
        else:
            is_firm = True
            yield from candidates.ask(whole=True)
        if not is_firm:
            self._drop_spike(i)
        elif len(spare := self._spare(i)) >= _MANY:  # or each would cost a call of the model
            spare.sort(key=lambda j: -archive.margins[self._reverts[i][j]])
            revert_many(moves, candidates.with_room(len(spare)), i, np.array(spare))
            yield from candidates.ask()

    @property
    def _is_hasty(self) -> bool:
        return self._looks >= _HASTY or self._problem.is_late

    def _drop_spike(self, i: int) -> None:
        costs, self._spikes = self._candidates.archive.costs, self._spikes + 1
        is_patient = self._spikes < _PATIENCE * self._effort and not self._is_hasty
        most = _SPIKE**self._spikes * costs[i] if is_patient else np.inf
        self._candidates.reject([k for k in self._like(i) if costs[k] <= most])

    def _spare(self, i: int) -> list[int]:
        """The changes without any one of which a row stays as safe."""
        margins, risks = self._candidates.archive.margins, self._candidates.archive.risks
        reverts = self._reverts[i].items()
        return [j for j, k in reverts if is_as_safe(margins[k], risks[k], risks[i])]

    def _option(self, i: int) -> np.ndarray:
        """An option is the kinds of change without which a row is not valid, if it has any."""
        archive, made = self._candidates.archive, self._kinds[i]
        option = made.copy()
        option[[j for j, k in self._reverts[i].items() if archive.margins[k] > 0]] = 0
        return option if option.any() else made

    def _like(self, i: int) -> list[int]:
        """The row, and all that make the changes of its option."""
        option, rows = self._option(i), self._candidates.archive.rows[: self._candidates.asked]
        alike: Flags = repeats(self._problem.moves, rows, option)
        return [i, *np.flatnonzero(alike).tolist()]

    def _unfit(self, i: int) -> list[int]:
        """The row if it is no good advice or repeats an option, and all rows like it."""
        archive, spare = self._candidates.archive, self._spare(i)
        if unfit := self._unexplained(i, spare) or self._against_trend(i, spare):
            return unfit
        is_varied = self._problem.settings.tastes.diversity > 0
        without = [archive.costs[self._reverts[i][j]] for j in spare]
        # An infinite cost marks a rejected row, which a spare change does not make good.
        if not all(archive.costs[i] < cost < inf for cost in without):
            return self._like(i) if is_varied or self._is_hasty else [i]
        is_repeat = is_varied and any((self._option(i) == other).all() for other in self._options)
        needed = [j for j in self._kinds[i].nonzero()[0].tolist() if j not in spare]
        if is_repeat or self._has_idle_change(i, needed):
            return self._like(i)
        is_priced = self._problem.objective.per_price > 0  # then the cheapest comes first anyway
        return [i] if not is_priced and self._lacks_decisive(i, needed) else []

    def _unexplained(self, i: int, spare: list[int]) -> list[int]:
        """A row with a change that only makes the person more usual gives way to one without."""
        archive = self._candidates.archive
        explained = companions(self._problem, archive.rows[i], spare)
        heirs = [self._reverts[i][j] for j in spare if j not in explained]
        if not heirs:
            return []
        if archive.costs[heir := min(heirs, key=archive.costs.__getitem__)] < np.inf:
            self._costs.setdefault(heir, float(archive.costs[heir]))
            archive.costs[heir] = archive.costs[i]
        return self._near_copies(i, spare)

    def _near_copies(self, i: int, spare: list[int]) -> list[int]:
        """The row, and all that are hardly safer and differ only in the size of spare changes."""
        archive, moves = self._candidates.archive, self._problem.moves
        rows, risks = archive.rows[: self._candidates.asked], archive.risks
        is_sized = ~moves.follows
        is_sized[spare] = False
        differ = kinds(moves, rows) != self._kinds[i]
        differ |= changed(rows, rows[i]) & is_sized
        alike = np.flatnonzero(~differ.any(axis=1)).tolist()
        return [k for k in alike if is_as_safe(archive.margins[i], risks[i], risks[k])]

    def _against_trend(self, i: int, spare: list[int]) -> list[int]:
        moves, trends = self._problem.moves, self._problem.trends
        rows = self._candidates.archive.rows[: self._candidates.asked]
        against = against_trend(moves, trends, rows[i]).tolist()
        worse = [j for j in self._reverts[i] if against[j] and j not in spare]
        if not (worse and self._problem.validity.with_trend):
            return []
        return np.flatnonzero(against_trend(moves, trends, rows)[:, worse[0]]).tolist()

    def _has_idle_change(self, i: int, needed: list[int]) -> bool:
        """Whether it owes its margin to a change that only the surrogate cares about."""
        validity, margins = self._problem.validity, self._candidates.archive.plain_margins
        if validity.robustness or validity.under_rivals:
            return False
        return any(j in needed and margins[k] >= margins[i] for j, k in self._reverts[i].items())

    def _lacks_decisive(self, i: int, needed: list[int]) -> bool:
        """Whether each of its few changes only adds margin to the others."""
        reverts, margins = self._reverts[i], self._candidates.archive.plain_margins
        lacks = len(needed) <= _FEW and all(
            j in reverts and margins[reverts[j]] > 0 for j in needed
        )
        self._indecisive += lacks
        return lacks and self._indecisive <= _FEW and not self._is_hasty


@partial(joint, by=lambda moves: len(moves.fact))
def _vary(
    moves: Sequence[Moves], archives: Sequence[Archive], best: Sequence[int], least: Sequence[float]
) -> list[tuple[dict[int, int], np.ndarray, Floats]]:
    """Per row: where it is without each change, their kinds, and the rows that go further."""
    rows = np.array([archive.rows[i] for archive, i in zip(archives, best, strict=True)])
    revert_each(moves, archives, best, least, positions := np.empty_like(rows, np.int64))
    reverts = [{j: k for j, k in enumerate(own) if k >= 0} for own in positions.tolist()]
    return [*zip(reverts, kinds_of_each(moves, rows), further(moves, rows), strict=True)]
