"""One fact's whole question: its legal moves, the cost of a row, and its validity."""

import time
from array import array
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from hashlib import blake2b
from math import inf
from operator import attrgetter
from typing import Literal, NamedTuple

import numpy as np

from counterfoil._arrays import Flags, Floats, Frame
from counterfoil.density import KDE
from counterfoil.model import View
from counterfoil.moves import Constraints, Moves
from counterfoil.moves.edits import choose
from counterfoil.moves.enumeration import FEW_ROWS, count_rows, legal_values, with_values
from counterfoil.moves.kinds import kinds
from counterfoil.moves.legal import apply_all
from counterfoil.search.engine import Engine
from counterfoil.search.lockstep import Asking, joint
from counterfoil.search.objective import Objective
from counterfoil.search.query import Query
from counterfoil.search.validity import Validity
from counterfoil.settings import Node, Settings, parse
from counterfoil.table import Records


class Choice(NamedTuple):
    """One thing that this person can decide on.

    Attributes:
        name: A feature's, "actions.NAME" or "wait".
        kind: "lever", "action" or "wait".
        column: Its position in a row.
        values: The round ones that its own limits allow, bar the fact's, in rising order.
        costs: What each value adds to a row's cost, at least. With the usual distances, a row
            costs the sum for its choices, or more if it is odd.
    """

    name: str
    kind: Literal["lever", "action", "wait"]
    column: int
    values: Floats
    costs: Floats


@dataclass(frozen=True)
class Problem:
    """One fact's whole question, as a search method gets it.

    A row has a column for each feature, and then one for each choice that is no feature, such as
    an action or a wait. A category is its level's position, a date is days since 1970, and NaN is
    missing.

    Attributes:
        facts: The whole batch that the fact is part of.
        query: What the user asked.
        constraints: The limits and rules, for any fact.
        validity: What it takes for a row to count as a foil. `rate` asks it.
        deadline: When `time_limit` is up, on the clock of `time.monotonic`.
        effort: How much work to put in: 1 as a rule, and less where any foil will do.
        known: The best rows of an earlier search, which asked for more margin or had more limits.
        values: By a choice's column, values to offer in the place of its round ones.
    """

    engine: Engine
    facts: Records
    query: Query
    constraints: Constraints
    validity: Validity
    deadline: float = inf
    effort: float = 1.0
    known: Floats | None = None
    values: Mapping[int, Floats] | None = None

    @cached_property
    def fact(self) -> Floats:
        """The fact's row."""
        return self.constraints.choices.extended(self.facts.matrix[self.validity.fact_index])

    @property
    def sample(self) -> Floats:
        """The sample's rows, in random order. They are other people's."""
        return self.constraints.space.sample.matrix

    @property
    def n(self) -> int:
        """How many foils are wanted."""
        return int(self.query.n)

    @property
    def settings(self) -> Settings:
        """The policy, the user's preferences, and the tastes that follow from both."""
        return self.constraints.settings

    @property
    def seed(self) -> int:
        """This fact's seed, from its categories and whole numbers, which have no round-off."""
        own = self.fact[: self.constraints.choices.features].tolist()
        values = array("d", [x + 0.0 if x % 1 == 0 else inf for x in own]).tobytes()
        return int.from_bytes(blake2b(values + b"%d" % self.engine.seed, digest_size=7).digest())

    @property
    def is_late(self) -> bool:
        """Whether the time limit has passed. A method should then return what it has."""
        return time.monotonic() >= self.deadline

    @property
    def strides(self) -> Floats:
        """Per number, the size of an exploring step: its sampling bandwidth."""
        return self.constraints.space.strides

    @property
    def kde(self) -> KDE:
        """The plain density estimate; `kde.log_density(rows)` gives a number per row."""
        return self.engine.coherence.kde

    @cached_property
    def choices(self) -> list[Choice]:
        """All that is open to this person."""
        moves, own, found = self.moves, self.constraints.choices, []
        for k in np.flatnonzero(moves.first < moves.stop).tolist():
            values = moves.grid[moves.first[k] : moves.stop[k]]
            costs = self.objective.of_choice(k, values)
            is_open = (values != self.fact[k]) & (costs < inf)
            kind = "wait" if k == own.wait else "action" if k in own.effects else "lever"
            found.append(Choice(own.name(k), kind, k, values[is_open], costs[is_open]))  # type: ignore[arg-type]
        return [choice for choice in found if len(choice.values)]

    @cached_property
    def is_complete(self) -> bool:
        """Whether `choices` have every legal value, so that ruling out all of them is a proof."""
        if (legal := legal_values(self.constraints, self.fact)) is None:
            return False
        grid, first, stop = self.moves.grid, self.moves.first, self.moves.stop
        return all(np.isin(own, grid[first[k] : stop[k]]).all() for k, own in legal.items())

    @property
    def is_small(self) -> bool:
        """Whether all the rows that `choices` make can be tried in a moment."""
        rows = count_rows(self.moves, np.zeros(len(self.fact) + 1), FEW_ROWS)
        return bool(rows * self.validity.work <= FEW_ROWS)

    @cached_property
    def view(self) -> View | None:
        """The model's trees and additive parts as seen from the fact, if it can be read."""
        structure = self.engine.reading.structure
        return structure.at(self.facts.take([self.validity.fact_index]))[0] if structure else None

    @property
    def rules(self) -> list[Node]:
        """The stated rules, as trees. Each node has an `op`, and its `args` or a leaf's `value`."""
        return [*map(parse, self.settings.rules)]

    @cached_property
    def moves(self) -> Moves:
        """The legal values and the rules, in the form that compiled code takes."""
        return self._leaning[0]

    @property
    def leans(self) -> bool:
        """Whether no number may go further the way that a reason would blame."""
        return self._leaning[1]

    @cached_property
    def _leaning(self) -> tuple[Moves, bool]:
        return _moves_of([self])[0]

    @cached_property
    def trends(self) -> Floats:
        """Per column, 1 or -1 for a lever that the model on the whole wants higher or lower."""
        return self.validity.trends(self.moves)

    @property
    def matters(self) -> Flags:
        """The features that the model or a rule reads. No other is changed to be more realistic."""
        is_unread = self.engine.is_unread
        return np.asarray(self.constraints.is_tied[: len(is_unread)] | ~is_unread)

    @cached_property
    def objective(self) -> Objective:
        """What a row costs, in the form that compiled code takes."""
        return _objectives_of([self])[0]

    @cached_property
    def shown(self) -> Floats:
        """The decisive choices of options that must not come again, a row for each."""
        chosen = [choose(self.constraints, self.moves, edits) for edits in self.query.shown]
        rows = np.array(chosen, float).reshape(-1, len(self.fact))
        # Every foil would repeat an option that changes nothing, such as one already followed.
        return rows[kinds(self.moves, rows).any(axis=1)] if chosen else rows

    def apply(self, rows: Floats) -> Floats:
        """Work out all that follows from some choices: derived columns, clocks, effects and causes.

        Args:
            rows: The fact with other values in the columns of its `choices`.

        Returns:
            The rows that these choices lead to.
        """
        apply_all(self.moves, applied := np.array(rows, float, order="C"))
        return applied

    def cost(self, rows: Floats) -> Floats:
        """Price rows, and check them against every limit and rule. The model is not asked.

        Args:
            rows: Variations of the fact.

        Returns:
            What each costs; infinity for one that is not legal.
        """
        return self.objective.costs(np.array(rows, float, order="C"))

    def rate(self, rows: Floats) -> Asking[tuple[Floats, Floats]]:
        """Ask the model, in a call that other facts share. Use it with `yield from`.

        Args:
            rows: Variations of the fact, with all that follows from their choices.

        Returns:
            Each row's margin, which is positive if the row is valid, and its lead. The lead
            is the margin over what stands in the fact's way alone, so it keeps rising where a
            change overshoots into the next class. A row without an answer has the lead NaN.
        """
        rows, count = np.array(self.constraints.choices.extended(rows)), self.moves.features
        if not len(rows):
            return np.empty(0), np.empty(0)
        # A real row may lack a value or have a rare one, and no change leads to either.
        own = rows[:, :count]
        own[:] = np.where(own < self.engine.sample.schema.rare_codes, own, self.fact[:count])
        margins, leads, *_ = yield from self.validity.rate(self.moves, rows)
        return margins, leads

    def frame(self, rows: Floats) -> Frame:
        """Turn rows of the matrix into the user's own values.

        Args:
            rows: Variations of the fact.

        Returns:
            A frame with the data's own columns and dtypes.
        """
        owners = np.full(len(rows), self.validity.fact_index)
        return self.facts.for_user(rows[:, : self.moves.features], owners)

    def changes(self, row: Floats) -> list[int]:
        """Find the choices that a row makes.

        Args:
            row: A variation of the fact.

        Returns:
            Their columns.
        """
        return [j for j, kind in enumerate(kinds(self.moves, row[None])[0].tolist()) if kind]


def _moves_of(problems: Sequence[Problem]) -> list[tuple[Moves, bool]]:
    """Of problems with the same constraints; and whether each leans."""
    constraints, noise = problems[0].constraints, problems[0].engine.noise
    facts = np.array([problem.fact for problem in problems])
    pulls, by_guide = np.zeros((len(facts), constraints.choices.features)), defaultdict(list)
    for i, problem in enumerate(problems if constraints.leaning.min() < inf else ()):
        if problem.validity.with_trend:
            by_guide[id(problem.validity.guide)].append(i)
    for own in by_guide.values():
        pulls[own] = noise.pulls(problems[own[0]].validity.guide, facts[own, : pulls.shape[1]])
    around, found = constraints.around_each(facts, pulls if by_guide else None), []
    for problem, moves, leans in zip(problems, around, map(any, pulls.tolist()), strict=True):
        # A fact that breaks a rule has to be mended, whichever way that takes.
        if leans and not moves.holds[len(moves.program.targets) :].all():
            moves, leans = constraints.around(problem.fact), False
        found.append((with_values(moves, problem.values) if problem.values else moves, leans))
    return found


def _objectives_of(problems: Sequence[Problem]) -> list[Objective]:
    first, moves = problems[0], [problem.moves for problem in problems]
    facts = np.array([own.fact[: own.features] for own in moves])
    trends = np.array([problem.trends for problem in problems])
    trends *= [[problem.validity.with_trend] for problem in problems]
    scorers = first.engine.coherence.scorers(facts, first.matters)
    per_price = first.constraints.space.per_price
    return Objective.of_each(moves, scorers, trends, first.settings, per_price)


@partial(joint, by=attrgetter("constraints"))
def prepare(problems: Sequence[Problem]) -> None:
    """Work out for a whole batch what each problem would when it is first asked."""
    for problem, leaning in zip(problems, _moves_of(problems), strict=True):
        vars(problem).update(_leaning=leaning)
    for problem, objective in zip(problems, _objectives_of(problems), strict=True):
        vars(problem).update(objective=objective)
