"""One fact's question as a programme: legal choices, with which the model meets the goal."""

from collections.abc import Mapping
from typing import cast

import numpy as np

from counterfoil._arrays import Flags, Floats
from counterfoil.model import View
from counterfoil.model.structure.conditions import Conditions
from counterfoil.moves import Constraints, Moves
from counterfoil.moves import machine as ops
from counterfoil.moves.legal import permitted, rounded
from counterfoil.search.exact.cells import Cells, Ladder, roundest
from counterfoil.search.exact.formulas import Formulas, Table, Term, linear
from counterfoil.search.exact.leaves import Reach, Splits
from counterfoil.search.exact.programme import Linear, Programme, total
from counterfoil.table import changed

_MOST_VALUES = 400  # of a number that are listed, where a rule reads it or its shape is unknown
_MOST_TESTS = 30_000_000  # nodes times cells, for one feature
_PIECES = 16  # of a monotone part, each of which counts as its better end


class UnreadableError(Exception):
    """The model is not known for all the legal values, or the programme would be too large."""


class Question:
    """The cells of each column that can change, and what the model makes of them.

    Args:
        view: The model, as seen from the fact.
        constraints: The limits and rules.
        moves: Their bounds for this fact.
        listed: For an optimum, each choice's cells with their costs. Else all legal values count.
    """

    def __init__(
        self,
        view: View,
        constraints: Constraints,
        moves: Moves,
        listed: Mapping[int, Cells] | None = None,
    ) -> None:
        self.view, self.constraints, self.moves = view, constraints, moves
        self.cells: dict[int, Cells] = dict(listed or {})
        for k in np.flatnonzero(~moves.follows & (moves.low <= moves.high)).tolist():
            if listed is None and len((own := self._cells(k)).low) > 1:
                self.cells[k] = own
        program = moves.program
        for formula, j in enumerate(program.targets.tolist()):
            reads = program.reads[program.first_read[formula] : program.first_read[formula + 1]]
            if not self.cells.keys().isdisjoint(reads.tolist()):
                self.cells[j] = self._cells(j)
        self.splits: dict[int, Splits] = {}
        self.parts: dict[int, Floats] = {}  # by either end of a cell, the cell and the output
        for j, cells in self.cells.items():
            if j < moves.features:
                self.splits[j] = self.splits_for(j, cells.high)
                ends = [cells.low] if cells.are_values else [cells.low, cells.high]
                parts = np.array([view.parts(j, end) for end in ends])
                self.parts |= {j: parts} if parts.any() else {}

    def splits_for(self, j: int, values: Floats) -> Splits:
        if len(values) > 100 and len(values) * np.sum(self.view.trees.feature == j) > _MOST_TESTS:
            raise UnreadableError
        return Splits(*self.view.goes_left(j, values))

    def _cells(self, k: int) -> Cells:
        moves, own = self.moves, float(self.moves.fact[k])
        low, high, every = moves.low[k], moves.high[k], self.constraints.spacing(k)
        if not low <= high:
            return Cells.of_values(np.empty(0), own)
        if (values := self.constraints.listed(moves, k)) is not None:
            return Cells.of_values(values[permitted(moves, k, values)], own)
        if moves.is_category[k] or not high - low < np.inf:
            raise UnreadableError
        feature = self.view.structure.features[k] if k < moves.features else None
        is_known = not feature or (
            feature.shape != "unknown" and feature.low <= low <= high <= feature.high
        )
        is_read = self.constraints.is_tied[k] and not moves.follows[k]
        if every and high - low < _MOST_VALUES * every and (is_read or not is_known):
            cuts: Floats = (np.arange(low // every, high // every + 1) + 0.5) * every
        elif not is_known:
            raise UnreadableError
        elif feature and feature.shape == "monotone":
            cuts = np.linspace(low, high, _PIECES + 1)
        else:
            cuts = feature.cuts if feature else np.empty(0)
        return Cells.of_range(low, high, every, cuts, own)


class Encoding:
    """A question with one set of conditions. Its quick bound is there before any programme."""

    def __init__(self, question: Question, conditions: Conditions) -> None:
        self._question, self._moves, (self._weights, least) = question, question.moves, conditions
        view = question.view
        self._reach = Reach(view.trees, question.splits, self._weights @ view.trees.value.T)
        self._gains = {j: self._most(parts) for j, parts in question.parts.items()}
        self._needed = least - self._weights @ view.constant
        self._spare = self._reach.most - self._needed
        self._spare += sum(gains.max(axis=1) for gains in self._gains.values())
        self.is_hopeless = bool((self._spare < 0).any())  # even if each tree and part gave its best

    def programme(self, most_splits: int) -> tuple[Programme, Linear]:
        """With the choices' cost, as far as their cells have one."""
        question, moves, programme = self._question, self._moves, Programme()
        if len(nodes := self._reach.open_splits(self._spare)) > most_splits:
            raise UnreadableError
        self._is_open = np.isin(np.arange(len(question.view.trees.left)), nodes)
        self._cells: dict[int, Cells] = {}
        self._ladders: dict[int, Ladder] = {}
        self._splits: dict[int, Splits] = {}
        self._values: dict[int, Term] = {}
        self._changed: dict[int, Term] = {}
        self._sums: list[list[Linear]] = []
        formulas = Formulas(programme, moves.fact, self._values, self._changed)
        chosen = [k for k in question.cells if not moves.follows[k]]
        for k in chosen:
            self._add_column(programme, k)
        for formula, j in enumerate(moves.program.targets.tolist()):
            if j in question.cells:
                self._add_follower(programme, formulas, formula, j)
        for clause in range(len(moves.program.targets), len(moves.program.rule)):
            formulas.require(formulas.evaluate(moves.program, clause))
        if moves.max_changes < len(chosen):
            changes = (cast(Linear, linear(self._changed[k])) for k in chosen)
            programme.require(total(changes), high=moves.max_changes)
        if question.constraints.settings.budget is not None:
            prices = (self._price(formulas, k) for k in chosen if moves.tariff.expressions[k] >= 0)
            programme.require(total(filter(None, prices)), high=moves.budget * (1 + 1e-12))
        leaves = self._reach.encode(programme, self._ladders, self._splits)
        for needed, *terms in zip(self._needed, leaves, *self._sums, strict=True):
            programme.require(total(terms), low=needed)
        return programme, total(self._ladders[k].linear(self._cells[k].costs) for k in chosen)

    def row(self, solution: Floats) -> Floats:
        """The choices of a solution, with values as round as its cells allow."""
        row, constraints = self._moves.fact.copy(), self._question.constraints
        for k in (k for k in self._cells if not self._moves.follows[k]):
            cells, at = self._cells[k], self._ladders[k].cell(solution)
            low, high, row[k] = cells.low[at], cells.high[at], cells.picks[at]
            if isinstance(value := self._values[k], Linear) and not cells.is_own[at]:
                near = min(max(value.at(solution), low), high)  # the solver has its tolerances
                slack = max(1e-4 * (high - low), constraints.spacing(k) / 2)
                row[k] = roundest(
                    max(low, near - slack), min(high, near + slack), constraints.spacing(k), near
                )
            elif not cells.is_own[at] and row[k] != row[k]:
                near = self._moves.fact[k] if self._moves.fact[k] == self._moves.fact[k] else low
                row[k] = roundest(low, high, constraints.spacing(k), near)
        return row

    def _most(self, parts: Floats) -> Floats:
        """By condition and cell. Each output's part is monotone within a cell."""
        return np.asarray((parts[:, None] * self._weights[:, None]).max(axis=0).sum(axis=2))

    def _add_column(self, programme: Programme, k: int) -> None:
        """With a variable for each border between cells that anything can tell apart."""
        question, moves, cells = self._question, self._moves, self._question.cells[k]
        is_line = k in self._gains and question.view.structure.features[k].shape == "linear"
        is_priced = moves.tariff.expressions[k] >= 0
        needs_value = question.constraints.is_tied[k] or is_priced or is_line
        is_border = np.full(len(cells.low) - 1, needs_value and cells.are_values)
        if needs_value or moves.max_changes < len(question.cells):
            is_border |= cells.is_own[:-1] | cells.is_own[1:]
        if k in self._gains:
            is_border |= np.diff(self._gains[k]).any(axis=0)
        if k in question.splits:
            is_open = self._is_open[question.splits[k].nodes]
            nodes, left = question.splits[k].nodes[is_open], question.splits[k].left[is_open]
            is_border |= (left[:, :-1] != left[:, 1:]).any(axis=0)
            self._splits[k] = Splits(nodes, left[:, np.r_[True, is_border]])
        is_first = np.r_[True, is_border]
        self._cells[k] = cells = cells.joined(is_first)
        self._ladders[k] = ladder = Ladder.of(programme, len(cells.low))
        self._changed[k], self._values[k] = Table(ladder, 1.0 * ~cells.is_own), None
        if needs_value and cells.are_values:
            self._values[k] = Table(ladder, cells.low)
        elif needs_value:
            self._values[k] = value = self._number(programme, k)
            if is_line:
                self._sums.append(self._line(k, value))
                self._values[k] = value if moves.fact[k] == moves.fact[k] else None
                return
            self._values[k] = value if moves.fact[k] == moves.fact[k] else None
        if k in self._gains:
            self._sums.append([*map(ladder.linear, self._gains[k][:, is_first])])

    def _number(self, programme: Programme, k: int) -> Linear:
        """A column's value, within its cell. A missing one stands at some legal value."""
        cells, ladder = self._cells[k], self._ladders[k]
        low, high = (
            np.nan_to_num(ends, nan=float(np.nanmin(cells.low))) for ends in (cells.low, cells.high)
        )
        every = self._question.constraints.spacing(k)
        is_whole = bool(every and every % 1 == 0 and not (low % 1).any())
        value = programme.number(low.min(), high.max(), is_whole)
        programme.require(value - ladder.linear(low), low=0)
        programme.require(value - ladder.linear(high), high=0)
        return value

    def _line(self, k: int, value: Linear) -> list[Linear]:
        """A linear part for each condition. The fact's own cell need not lie on the line."""
        cells, ends = self._cells[k], self._cells[k].high[~self._cells[k].is_own]
        a, b = cells.low[~cells.is_own].min(), ends.max()
        at_a, at_b = self._question.view.parts(k, np.array([a, b])) @ self._weights.T
        own = np.nan_to_num(self._moves.fact[k], nan=a)
        slopes, is_own = (at_b - at_a) / (b - a or 1.0), self._ladders[k].linear(1.0 * cells.is_own)
        return [
            (value - a) * slope + start - is_own * ((own - a) * slope + start)
            for slope, start in zip(slopes.tolist(), at_a.tolist(), strict=True)
        ]

    def _add_follower(self, programme: Programme, formulas: Formulas, formula: int, j: int) -> None:
        moves, program, is_touched = self._moves, self._moves.program, None
        for k in program.reads[
            program.first_read[formula] : program.first_read[formula + 1]
        ].tolist():
            own = self._changed.get(k, 0.0)
            is_touched = own if is_touched is None else formulas.apply(ops.OR, is_touched, own)
        own, unit = float(moves.fact[j]), float(moves.units[j])
        result = formulas.apply(ops.WHERE, is_touched, formulas.evaluate(program, formula), own)
        if isinstance(result, Table):
            self._add_table(formulas, j, result._replace(values=rounded(result.values, own, unit)))
            return
        self._add_column(programme, j)
        if (value := linear(self._values[j])) is not None and (known := linear(result)) is not None:
            slack = 0.0 if known.is_whole and unit <= 1 else unit / 2
            programme.require(value - known, -slack, slack)

    def _add_table(self, formulas: Formulas, j: int, table: Table) -> None:
        """A column that follows from one choice alone needs no variables of its own."""
        (ladder, values), moves, view = table, self._moves, self._question.view
        is_legal: Flags = permitted(moves, j, values)
        formulas.require(Table(ladder, 1.0 * is_legal))
        values = np.where(is_legal, values, moves.fact[j])
        self._ladders[j], self._values[j] = ladder, Table(ladder, values)
        self._changed[j] = Table(ladder, 1.0 * changed(values, moves.fact[j]))
        if j < moves.features:
            nodes, left = self._question.splits_for(j, values)
            self._splits[j] = Splits(nodes[self._is_open[nodes]], left[self._is_open[nodes]])
            self._sums.append([*map(ladder.linear, self._weights @ view.parts(j, values).T)])

    def _price(self, formulas: Formulas, k: int) -> Linear | None:
        tariff = self._moves.tariff
        price = formulas.evaluate(tariff.program, tariff.expressions[k])
        return linear(formulas.apply(ops.WHERE, self._changed[k], price, 0.0))
