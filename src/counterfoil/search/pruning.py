"""The last look at the best rows: each change has a reason, and each option is good advice."""

from functools import partial
from operator import itemgetter

import numpy as np

from counterfoil._arrays import Flags, Floats
from counterfoil.moves.kinds import kinds, repeats
from counterfoil.search.candidates import Candidates
from counterfoil.search.confirm import rehearse_confirming
from counterfoil.search.edits import SHARES, revert_each, revert_many
from counterfoil.search.lockstep import Asking, together
from counterfoil.search.roles import companions
from counterfoil.search.steps import plan

_POLISHES = 2  # calls of the model that may go into making the numbers smaller
_WORTH_A_CALL = 0.2  # the share by which they must then shrink, if near enough will do
_MANY = 4  # spare changes, from which they are taken back in bulk
_SPIKE = 1.2  # with each spike, rows like it are dropped up to this much further in cost
_PATIENCE = 8  # spikes per foil, after which all rows like one are dropped
_FEW = 3  # changes of which one should be decisive, and rows per foil that are dropped for that


class Pruning:
    def __init__(self, candidates: Candidates) -> None:
        self._candidates, self._problem = candidates, candidates.problem
        self._reverts: dict[int, dict[int, int]] = {}  # per row, where it is without each change
        self._costs: dict[int, float] = {}  # of rows that have taken a cheaper row's place
        self._spikes, self._indecisive = 0, 0

    def foils(self) -> Asking[list[tuple[Floats, float]]]:
        """The steps and the cost of each foil, the cheapest first."""
        candidates, polishes = self._candidates, 0 if self._problem.is_hint else _POLISHES
        while True:
            chosen = candidates.shortlist.chosen()
            yield from self.examine(chosen, polishes > 0 and not candidates.is_late())
            polishes -= 1
            if chosen != candidates.shortlist.chosen():
                continue
            if unfit := self._unfit(chosen):
                candidates.reject(unfit)
                continue
            archive = candidates.archive
            paths = {i: plan(self._problem, archive.rows[i]) for i in chosen}
            costs = {i: self._costs.get(i, float(archive.costs[i])) for i in chosen}
            found = [(steps, costs[i]) for i, steps in paths.items() if steps is not None]
            if len(found) == len(chosen):
                return sorted(found, key=itemgetter(1))
            candidates.reject([i for i in chosen if paths[i] is None])

    def examine(self, chosen: list[int], polish: bool) -> Asking[None]:
        """Try each newly chosen row without each of its changes, and with them taken further."""
        candidates, moves = self._candidates, self._problem.moves
        if not (new := [i for i in chosen if i not in self._reverts]):
            return
        positions = np.empty(len(moves.fact), np.int64)
        least = (_WORTH_A_CALL if self._problem.is_content else 0.0) if polish else 1.0
        for i in new:
            archive = candidates.with_room((2 + len(SHARES)) * len(positions))
            revert_each(moves, archive, i, least, positions)
            self._reverts[i] = {j: k for j, k in enumerate(positions.tolist()) if k >= 0}
        checks = [self._problem.validity.is_firm(moves, candidates.archive.rows[i]) for i in new]
        if foresight := self._problem.foresight:
            foresight.expect(
                partial(rehearse_confirming, self._problem, candidates.archive.rows[chosen])
            )
        # The reverts' positions are kept and their answers read, so none may be lost.
        _, *is_firm = yield from together([candidates.ask(whole=True), *checks])
        for i, holds in zip(new, is_firm, strict=True):
            if not holds:
                self._drop_spike(i)
            elif len(spare := self._spare(i)) >= _MANY:  # or each would cost a call of the model
                spare.sort(key=lambda j, i=i: -candidates.archive.margins[self._reverts[i][j]])  # type: ignore[misc]
                revert_many(moves, candidates.with_room(len(spare)), i, np.array(spare))
        yield from candidates.ask()

    def _drop_spike(self, i: int) -> None:
        archive, self._spikes = self._candidates.archive, self._spikes + 1
        patience = 2 if self._problem.is_hint else _PATIENCE * self._problem.n
        most = _SPIKE**self._spikes * archive.costs[i] if self._spikes < patience else np.inf
        option = kinds(self._problem.moves, archive.rows[[i]])[0]
        option[self._spare(i)] = 0
        is_near = archive.costs[: self._candidates.asked] <= most
        self._candidates.reject(np.flatnonzero(self._alike(option) & is_near).tolist())

    def _spare(self, i: int) -> list[int]:
        """The changes without any one of which a row stays valid."""
        margins = self._candidates.archive.margins
        return [j for j, k in self._reverts[i].items() if margins[k] > 0]

    def _alike(self, option: np.ndarray) -> Flags:
        rows = self._candidates.archive.rows[: self._candidates.asked]
        return repeats(self._problem.moves, rows, option)

    def _unfit(self, chosen: list[int]) -> list[int]:
        """A chosen row that is no good advice or repeats an option, and all rows like it."""
        archive, is_varied = self._candidates.archive, self._candidates.shortlist.diversity > 0
        options = kinds(self._problem.moves, archive.rows[chosen])
        for place, i in enumerate(chosen):
            spare, option = self._spare(i), options[place]
            if unfit := self._unexplained(i, spare) or self._against_trend(i, spare):
                return unfit
            option[spare] = 0  # an option is its needed changes
            without = archive.costs[[self._reverts[i][j] for j in spare]]
            # An infinite cost marks a rejected row, which a spare change does not make good.
            is_needless = bool(((without <= archive.costs[i]) | np.isinf(without)).any())
            is_repeat = is_varied and place > 0 and (options[:place] == option).all(axis=1).any()
            if is_needless or is_repeat:
                alike = self._alike(option) & (is_varied and option.any())
                alike[chosen[:place]], alike[i] = False, True
                return np.flatnonzero(alike).tolist()
            if self._has_idle_change(i, option):
                alike = self._alike(option)
                alike[chosen[:place]] = False
                return np.flatnonzero(alike).tolist()
            if self._lacks_decisive(i, option):
                return [i]
        return []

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
        return [i]

    def _against_trend(self, i: int, spare: list[int]) -> list[int]:
        validity, moves, rows = (
            self._problem.validity,
            self._problem.moves,
            self._candidates.archive.rows,
        )
        against = validity.against_trend(moves, rows[i]) & validity.with_trend
        if not (worse := [j for j in self._reverts[i] if against[j] and j not in spare]):
            return []
        alike = validity.against_trend(moves, rows[: self._candidates.asked])[:, worse[0]]
        return np.flatnonzero(alike).tolist()

    def _has_idle_change(self, i: int, option: np.ndarray) -> bool:
        """Whether it owes its margin to a change that only the surrogate cares about."""
        validity, margins = self._problem.validity, self._candidates.archive.plain_margins
        if validity.robustness or validity.under_rivals:
            return False
        return any(option[j] and margins[k] >= margins[i] for j, k in self._reverts[i].items())

    def _lacks_decisive(self, i: int, option: np.ndarray) -> bool:
        """Whether each of its few changes only adds margin to the others."""
        reverts, needed = self._reverts[i], np.flatnonzero(option).tolist()
        margins = self._candidates.archive.plain_margins
        lacks = len(needed) <= _FEW and all(
            j in reverts and margins[reverts[j]] > 0 for j in needed
        )
        self._indecisive += lacks
        return lacks and self._indecisive <= _FEW * self._problem.n
