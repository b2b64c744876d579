"""Cases of nobody, to try the page with: each value is drawn from the published shares."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from counterfoil.errors import CounterfoilError
from counterfoil.service.form import Form, FormField
from counterfoil.service.questions import Aim, Case, WhatIf
from counterfoil.table import Date

_DRAWS = 40


def made_up_cases(form: Form, what_if: Callable[[WhatIf], Mapping[str, Any]]) -> list[Case]:
    """Those that the model takes. The most typical that lack the favourable outcome come first."""
    rng, trials = np.random.default_rng(0), []
    for _ in range(_DRAWS):
        fact = {field.name: _drawn(field, rng) for field in form.features}
        with suppress(CounterfoilError):
            trials.append((fact, what_if(WhatIf(fact=fact))))
    trials.sort(key=lambda trial: (bool(trial[1]["reached"]), -trial[1]["typicality"]))
    return [Case(fact=fact, target=_other_than(now, form)) for fact, now in trials]


def _drawn(field: FormField, rng: np.random.Generator) -> Any:
    # Squared, as common values are likelier to go together.
    shares = np.array([cell.share or 0 for cell in field.choices or field.bars]) ** 2
    if not shares.any():
        return "0" if field.kind == "text" else field.unknown
    cell = rng.choice(len(shares), p=shares / shares.sum())
    if field.choices:
        return field.choices[cell].value
    middle = field.bars[cell].middle
    if field.kind == "date":
        return str(Date(field.name).value(middle))
    return round(middle) if field.whole else float(f"{middle:.3g}")


def _other_than(now: Mapping[str, Any], form: Form) -> Aim | str | None:
    """A target that a case has not yet reached; None where the default is one."""
    outcome = now["outcome"]
    if not form.outcome.choices:
        return Aim(min=float(f"{outcome + abs(outcome) / 10:.2g}"))
    others = (str(choice.value) for choice in form.outcome.choices if choice.value != outcome)
    return next(others, None) if now["reached"] else None
