"""What the search found for one fact, as plain data in the matrix's terms."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from counterfoil._arrays import Flags, Floats, Ints
from counterfoil.model import Goal
from counterfoil.moves import Choices
from counterfoil.search.points import Point
from counterfoil.search.query import Query
from counterfoil.settings import Limit


class Status(StrEnum):
    """How a search ended."""

    FOUND = "found"
    ALREADY = "already"  # the fact has the wanted outcome
    NOT_FOUND = "not_found"
    IMPOSSIBLE = "impossible"  # every legal row was tried
    TIMED_OUT = "timed_out"


class ValidRange(NamedTuple):
    """The values around a changed number's own that work too."""

    low: float
    high: float
    too_far: float | None = None  # a value beyond them at which the model takes the outcome back


class Role(StrEnum):
    DECISIVE = "decisive"  # without it the outcome is lost
    MARGIN = "margin"  # without it the outcome is reached, but not safely
    ACCOMPANYING = "accompanying"  # another change or a rule calls for it
    OWN = "own"  # a person's own edit, which the outcome does not hinge on


class Purpose(NamedTuple):
    """Why a foil has a change."""

    role: Role
    goes_with: int | None = None  # the feature whose change calls for it
    rule: str | None = None  # the rule that does; empty for a derived feature's limit
    against_trend: bool = False


@dataclass(frozen=True)
class Foil:
    """A confirmed foil: the way to it, its measures, and the purpose of each change."""

    steps: list[Point]  # the last is the foil itself
    distance: float
    cost: float | None = None
    purposes: dict[int, Purpose] = field(default_factory=dict)  # by the choice's column
    ranges: dict[int, ValidRange] = field(default_factory=dict)  # of those that are numbers
    is_durable: bool | None = None  # None where that was not asked for
    rivals_held: int = 0
    price: float | None = None
    bound: float = 0.0  # no foil costs less

    @property
    def is_optimal(self) -> bool:
        return self.cost is not None and self.cost <= self.bound * (1 + 1e-8) + 1e-8

    @property
    def point(self) -> Point:
        return self.steps[-1]


@dataclass(frozen=True)
class Trace:
    """Every step of a (1+1) run. A child is kept as the few cells in which it left its parent."""

    parents: Floats  # the fact, then each accepted child
    cells: Ints  # positions in the flattened matrix of children
    values: Floats
    accepted: Flags
    log_density: Floats  # under the plain KDE; NaN where a step made no new legal row

    @property
    def children(self) -> Floats:
        children: Floats = self.parents[np.cumsum(self.accepted) - self.accepted]
        children.flat[self.cells] = self.values
        return children


@dataclass(frozen=True)
class Finding:
    """A query and its answer. Pickled, it holds none of the sample."""

    query: Query
    status: Status
    goal: Goal
    choices: Choices  # which its rows make
    fact: Point
    foils: list[Foil]
    nearest_miss: Foil | None
    timed_out: bool
    broken_rules: list[str]  # by the fact itself, where no foil was found
    trace: Trace | None = None
    relaxations: Sequence[tuple[list[Limit], "Finding"]] = ()  # found without these limits
    in_the_way: Sequence[Limit] = ()  # where there is proved to be no foil
    advice: "Finding | None" = None  # the failure to find any, if the foils are hindsight

    @property
    def way_back(self) -> "Finding":
        """What was found that the person can act on."""
        return self.advice or self

    @property
    def is_failure(self) -> bool:
        return self.status in (Status.NOT_FOUND, Status.IMPOSSIBLE)
