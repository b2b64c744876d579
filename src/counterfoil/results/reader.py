"""Turns the search's rows for one fact into the parts of a result."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from counterfoil._arrays import Floats
from counterfoil.model import Goal
from counterfoil.moves.clocks import Clocks
from counterfoil.results.context import Context
from counterfoil.results.parts import Change, Option, Step, Wait
from counterfoil.search import Foil, Point
from counterfoil.search.findings import Role
from counterfoil.settings import Policy
from counterfoil.table import Records, changed


@dataclass(frozen=True)
class Reader:
    fact: Records
    context: Context
    goal: Goal
    policy: Policy

    def step(self, point: Point, before: Floats) -> Step:
        changes = [self._change(j, before, point.row) for j in _differences(point.row, before)]
        return Step(
            changes,
            self.fact.values(0, point.row),
            self.context.decision.outcome(point.answers),
            self.context.decision.score(point.answers, self.goal.scored(point.answers)),
            point.typicality,
            point.log_density,
        )

    def option(self, foil: Foil) -> Option:
        rows = [self.fact.matrix[0], *(point.row for point in foil.steps)]
        steps = [self.step(point, before) for point, before in zip(foil.steps, rows, strict=False)]
        end: dict[str, Any] = vars(steps[-1]) | {"changes": self.changes(foil)}
        wait = self._clocks.wait(rows[0], rows[-1])
        return Option(
            **end,
            steps=steps,
            distance=foil.distance,
            cost=foil.cost,
            wait=Wait(wait.length, wait.unit, wait.driver) if wait and wait.length else None,
            durable=foil.is_durable,
            rivals=self.context.rivals,
            rivals_held=foil.rivals_held,
        )

    def changes(self, foil: Foil) -> list[Change]:
        own, row, changes = self.fact.matrix[0], foil.point.row, []
        names = self.fact.schema.names
        for j in _differences(row, own):
            details: dict[str, Any] = {}
            if purpose := foil.purposes.get(j):
                partner = None if purpose.goes_with is None else names[purpose.goes_with]
                details = purpose._asdict() | {"role": purpose.role.value, "goes_with": partner}
            if j in foil.ranges:
                details["holds"] = tuple(self.fact.value(0, j, end) for end in foil.ranges[j])
            changes.append(self._change(j, own, row, **details))
        return sorted(
            changes, key=lambda change: (list(Role).index(Role(change.role)), change.derived)
        )

    @cached_property
    def _clocks(self) -> Clocks:
        return Clocks(self.fact.schema, self.policy)

    def _change(self, j: int, before: Floats, after: Floats, **details: Any) -> Change:
        name = self.fact.schema.names[j]
        feature = self.policy.feature(name)
        wait = self._clocks.wait(before, after) if feature.clock else None
        follows = bool(feature.derived or (wait and name in (*wait.followers, *wait.reset)))
        values = self.fact.value(0, j, before[j]), self.fact.value(0, j, after[j])
        return Change(name, *values, derived=follows, **details)


def _differences(row: Floats, before: Floats) -> list[int]:
    return np.flatnonzero(changed(row, before)).tolist()
