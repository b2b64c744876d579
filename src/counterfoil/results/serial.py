"""Results as plain data and as JSON."""

import json
from datetime import date
from typing import Any

from counterfoil.results.parts import Change, Option, Step


def to_json(data: Any, indent: int | None) -> str:
    return json.dumps(data, indent=indent, ensure_ascii=False, allow_nan=False, default=_text)


def _text(value: Any) -> str:
    return value.isoformat() if isinstance(value, date) else str(value)


def change_data(change: Change) -> dict[str, Any]:
    low, high = change.holds or (None, None)
    return move_data(change) | {
        "role": change.role,
        "decisive": change.role == "decisive",
        "derived": change.derived,
        "holds_from": low,
        "holds_to": high,
    }


def move_data(change: Change) -> dict[str, Any]:
    return {"feature": change.feature, "from": change.before, "to": change.after}


def point_data(step: Step) -> dict[str, Any]:
    return {
        key: getattr(step, key)
        for key in ("values", "outcome", "score", "typicality", "log_density")
    }


def step_data(step: Step) -> dict[str, Any]:
    return point_data(step) | {"changes": [move_data(change) for change in step.changes]}


def option_data(option: Option) -> dict[str, Any]:
    return point_data(option) | {
        "changes": [change_data(change) for change in option.changes],
        "steps": [step_data(step) for step in option.steps],
        "distance": option.distance,
        "cost": option.cost,
    }
