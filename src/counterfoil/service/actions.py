"""The policy's actions that are open to a case, as the service sends them."""

from collections.abc import Container
from typing import Any

from pydantic import BaseModel, Field

from counterfoil.explainer import Explainer, core_of
from counterfoil.table import Records
from counterfoil.table.cells import int_if_whole


class OpenActions(BaseModel):
    actions: dict[str, list[float] | None] = Field(
        description="By name, the sizes that a search tries, rising; null for one without sizes."
    )


def open_actions(explainer: Explainer, fact: Records, among: Container[str]) -> dict[str, Any]:
    limits = core_of(explainer).engine.base
    moves, choices = limits.around(fact.matrix[0]), limits.choices
    return {
        "actions": {
            name: None if k in choices.unsized else [*map(int_if_whole, sizes)]
            for name, k in choices.actions.items()
            if name in among and (sizes := moves.grid[moves.first[k] : moves.stop[k]].tolist())
        }
    }
