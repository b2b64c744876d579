"""Turns the search's rows for one fact into the parts of a result."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from counterfoil._arrays import Floats
from counterfoil.model import Decision, Goal
from counterfoil.results.parts import Change, Option, Step
from counterfoil.search import Foil, Point
from counterfoil.settings import Policy
from counterfoil.table import Records, changed


@dataclass(frozen=True)
class Reader:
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
            self.decision.score(point.answers, self.goal.scored(point.answers)),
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
