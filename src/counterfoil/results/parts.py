"""The parts of a result, in the user's own values."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from counterfoil._arrays import Floats
from counterfoil.model import Decision, Goal
from counterfoil.search import Foil, Point
from counterfoil.settings import Policy
from counterfoil.table import Records, changed


@dataclass(frozen=True)
class Change:
    feature: str
    before: Any  # None where it was missing
    after: Any
    role: Literal["decisive", "accompanying"] = "accompanying"
    derived: bool = False  # follows from other changes by its formula
    holds: tuple[Any, Any] | None = None  # the lowest and highest value that was seen to work
    holds_to_limit: bool = False  # no larger change that the limits allow was seen to fail
    smaller_is_odder: bool = False  # a smaller change works too, but is less realistic


@dataclass(frozen=True)
class Step:
    """A row, the changes that lead to it, and the model's answer there."""

    changes: list[Change]
    values: dict[str, Any]
    outcome: Any
    score: float | None  # the probability or score of the wanted outcome, or the predicted number
    typicality: float  # the percentage of real rows that are less typical
    log_density: float


@dataclass(frozen=True)
class Option(Step):
    """A foil. Its changes are those from the fact, the decisive ones first."""

    steps: list[Step]
    distance: float
    cost: float | None


@dataclass(frozen=True)
class Reader:
    """Turns the search's rows for one fact into parts."""

    fact: Records
    decision: Decision
    goal: Goal
    policy: Policy

    def step(self, point: Point, before: Floats) -> Step:
        changes = [
            self._change(j, before[j], point.row[j]) for j in _differences(point.row, before)
        ]
        return Step(
            changes,
            self.fact.values(0, point.row),
            self.decision.outcome(point.answers),
            self.decision.score(point.answers, self.goal.column),
            point.typicality,
            point.log_density,
        )

    def option(self, foil: Foil) -> Option:
        rows = [self.fact.matrix[0], *(point.row for point in foil.steps)]
        steps = [self.step(point, before) for point, before in zip(foil.steps, rows, strict=False)]
        end: dict[str, Any] = vars(steps[-1]) | {"changes": self.changes(foil)}
        return Option(**end, steps=steps, distance=foil.distance, cost=foil.cost)

    def changes(self, foil: Foil) -> list[Change]:
        own, row, changes = self.fact.matrix[0], foil.point.row, []
        for j in _differences(row, own):
            details: dict[str, Any] = {"role": "decisive" if j in foil.decisive else "accompanying"}
            if held := foil.holds.get(j):
                details["holds"] = self.fact.value(0, j, held.low), self.fact.value(0, j, held.high)
                details |= {"holds_to_limit": held.to_limit, "smaller_is_odder": held.is_odder}
            changes.append(self._change(j, own[j], row[j], **details))
        return sorted(changes, key=lambda change: (change.role != "decisive", change.derived))

    def _change(self, j: int, before: float, after: float, **details: Any) -> Change:
        name = self.fact.schema.names[j]
        values = self.fact.value(0, j, before), self.fact.value(0, j, after)
        return Change(name, *values, derived=bool(self.policy.feature(name).derived), **details)


def _differences(row: Floats, before: Floats) -> list[int]:
    return np.flatnonzero(changed(row, before)).tolist()
