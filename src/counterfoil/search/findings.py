"""What the search found for one fact, as plain data in the matrix's terms."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from counterfoil._arrays import Flags, Floats, Ints
from counterfoil.model import Answers, Goal
from counterfoil.search.query import Query
from counterfoil.settings import Limit


class Status(StrEnum):
    FOUND = "found"
    ALREADY = "already"  # the fact has the wanted outcome
    NOT_FOUND = "not_found"
    IMPOSSIBLE = "impossible"  # every legal row was tried
    TIMED_OUT = "timed_out"


@dataclass(frozen=True)
class Point:
    """A row, with the answer of the user's own model."""

    row: Floats
    answers: Answers
    typicality: float  # the percentage of real rows that are less typical
    log_density: float


class ValidRange(NamedTuple):
    """The unbroken run of values around a changed number's own that were seen to work."""

    low: float
    high: float
    to_limit: bool  # no larger change failed
    is_odder: bool  # the run has a smaller change, which makes the row odder


@dataclass(frozen=True)
class Foil:
    steps: list[Point]  # the last is the foil itself
    distance: float
    cost: float | None = None
    decisive: frozenset[int] = frozenset()
    holds: dict[int, ValidRange] = field(default_factory=dict)  # per changed number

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


class Paths(NamedTuple):
    """A finished proposal, which the user's own model has yet to confirm."""

    foils: Sequence[tuple[Floats, float]] = ()  # the rows of each foil's steps, and its cost
    nearest_miss: Floats | None = None
    exhaustive: bool = False
    timed_out: bool = False
    trace: Trace | None = None
    verbatim: bool = False


@dataclass(frozen=True)
class Finding:
    """A query and its answer. It holds none of the sample."""

    query: Query
    status: Status
    goal: Goal
    fact: Point
    foils: list[Foil]
    nearest_miss: Foil | None
    timed_out: bool
    broken_rules: list[str]  # by the fact itself, where no foil was found
    trace: Trace | None = None
    verbatim: bool = False  # the foils are as a method left them, so a change may be needless
    relaxations: Sequence[tuple[list[Limit], "Finding"]] = ()  # found without these limits

    @property
    def is_failure(self) -> bool:
        return self.status in (Status.NOT_FOUND, Status.IMPOSSIBLE)
