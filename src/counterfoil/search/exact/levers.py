"""One fact's question in the arrays that `branching` takes."""

from typing import NamedTuple, Self

import numpy as np

from counterfoil._arrays import Flags, Floats, Ints
from counterfoil.model.structure.conditions import Conditions
from counterfoil.moves.legal import apply_all, permitted
from counterfoil.search.exact import branching
from counterfoil.search.exact.encoding import Question
from counterfoil.search.exact.leaves import Reach, Splits


class _Lever(NamedTuple):
    """A choice's cells in rising cost, and what the model makes of each with all that follows."""

    values: Floats
    costs: Floats
    parts: Floats  # per cell and raw output
    splits: Splits


class Separable:
    """A question of listed values, in which no column follows from more than one choice."""

    def __init__(self, question: Question, movers: Ints) -> None:
        moves, self._question = question.moves, question
        self._columns = np.array([k for k in question.cells if not moves.follows[k]], np.int64)
        self._of_columns = np.full(len(movers), -1)
        for place, k in enumerate(self._columns.tolist()):
            self._of_columns[movers == k] = place
        self._is_ruled = question.constraints.is_tied | (moves.tariff.expressions >= 0)
        self._levers = [self._lever(k, movers == k) for k in self._columns.tolist()]

    @classmethod
    def of(cls, question: Question) -> Self | None:
        moves, program = question.moves, question.moves.program
        movers = np.full(len(moves.fact), -1)  # per column, the choice that changes it
        chosen = [k for k in question.cells if not moves.follows[k]]
        movers[chosen] = chosen
        for formula, j in enumerate(program.targets.tolist()):
            reads = program.reads[program.first_read[formula] : program.first_read[formula + 1]]
            if len(own := set(movers[reads].tolist()) - {-1}) > 1:
                return None
            movers[j] = max(own, default=-1)
        return cls(question, movers) if chosen else None

    def search(
        self, conditions: Conditions, most: float, deadline: float
    ) -> tuple[Floats | None, float, bool]:
        """As `branching.search`."""
        view, (weights, least), own = self._question.view, conditions, self._levers
        levers = branching.Levers(
            self._columns,
            np.cumsum([0, *(len(lever.costs) for lever in own)]),
            np.concatenate([lever.values for lever in own]),
            np.concatenate([lever.costs for lever in own]),
            weights @ np.concatenate([lever.parts for lever in own]).T,
            self._is_ruled[self._columns],
            self._of_columns,
        )
        splits = dict(enumerate(lever.splits for lever in own))
        branches, fixed = Reach(view.trees, splits, weights @ view.trees.value.T).branches(splits)
        needed = least - weights @ view.constant - fixed
        return branching.search(self._question.moves, levers, branches, needed, most, deadline)

    def _lever(self, k: int, is_moved: Flags) -> _Lever:
        question, moves, view = self._question, self._question.moves, self._question.view
        cells = question.cells[k]
        parts, is_kept = np.zeros((len(cells.low), len(view.constant))), np.ones_like(cells.is_own)
        splits = [question.splits.get(k) or Splits(np.empty(0, np.int64), is_kept[None][:0])]
        parts += question.parts[k][0] if k in question.parts else 0
        if len(followers := np.flatnonzero(is_moved & moves.follows)):
            rows = np.tile(moves.fact, (len(cells.low), 1))
            rows[:, k] = cells.low
            apply_all(moves, rows)
            for j in followers.tolist():
                is_kept &= permitted(moves, j, rows[:, j]) | cells.is_own
            for j in followers[followers < moves.features].tolist():
                values = np.where(is_kept, rows[:, j], moves.fact[j])
                splits.append(question.splits_for(j, values))
                parts += view.parts(j, values)
        nodes, left = map(np.concatenate, zip(*splits, strict=True))
        order = np.lexsort((~cells.is_own, cells.costs))
        if not self._is_ruled[k]:  # of neighbours that the model treats alike, the cheapest will do
            is_border = (left[:, :-1] != left[:, 1:]).any(axis=0) | np.diff(parts.T).any(axis=0)
            kinds = np.r_[0, np.cumsum(is_border)]
            order = order[np.sort(np.unique(kinds[order], return_index=True)[1])]
        order = order[is_kept[order]]
        return _Lever(
            cells.low[order], cells.costs[order], parts[order], Splits(nodes, left[:, order])
        )
