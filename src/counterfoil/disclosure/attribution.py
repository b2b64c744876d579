"""Shapley values by feature or group."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from counterfoil._arrays import Flags
from counterfoil._extras import require
from counterfoil.disclosure.donors import Donors
from counterfoil.disclosure.forecaster import Forecaster
from counterfoil.disclosure.questionnaire import Questionnaire, overwritten
from counterfoil.disclosure.shapley import ShapleyGame
from counterfoil.disclosure.withholding import WantedOutcome
from counterfoil.errors import DataError, SettingsError
from counterfoil.model import Target
from counterfoil.settings import Group


def attributions(
    forecaster: Forecaster,
    donors: Donors,
    groups: Mapping[str, Group],
    target: Target,
    background: int | None,
    budget: int | None,
) -> pd.Series:
    shared = forecaster.person.shared
    questionnaire, decision = donors.questionnaire, donors.decision
    names, players = _players(questionnaire, groups, shared)
    fact, playing = donors.completed(forecaster.person.fact), np.asarray(players.any(axis=0))
    fact = overwritten(fact, ~playing[None], donors.filler)
    if not names:
        raise SettingsError("withheld: every feature is withheld, so none can have an effect.")
    label = WantedOutcome.of(target, decision, forecaster.now().average).label
    column = 0 if decision.kind == "number" else label
    game = ShapleyGame(donors.with_independent(playing), players, len(donors.matrix), budget)
    game = game.with_background(background or game.affordable())
    values, base = game.solve(fact, column)

    def shown(name: str) -> Any:
        is_feature = name in fact.schema.names and name not in groups
        return fact.value(0, fact.schema.names.index(name)) if is_feature else None

    index = pd.Index([questionnaire.schema.key(name) for name in names], name="feature")
    series = pd.Series(values, index, name="attribution")
    series.attrs = {
        "outcome": None if decision.kind == "number" else decision.labels[label],
        "base": base,
        "output": base + float(values.sum()),
        "background": game.background,
        "exact": game.is_exact,
        "values": [shown(name) for name in names],
    }
    return series


def to_shap(attributions: pd.Series | Iterable[pd.Series]) -> Any:
    """Convert the result of `Explainer.attributions`, so that shap's plots can draw it.

    Args:
        attributions: One person's, for `shap.plots.waterfall`, `bar` or `force`. Or a list with
            the same features for each person, for `shap.plots.beeswarm` and the like.

    Returns:
        A `shap.Explanation`. It needs the `shap` extra.

    Raises:
        DataError: If they are not such results, or differ in their features.

    Example:
        ```python
        shap.plots.waterfall(to_shap(explainer.attributions(person)))
        ```
    """
    is_one = isinstance(attributions, pd.Series)
    each = [attributions] if isinstance(attributions, pd.Series) else list(attributions)
    if not each or not all("base" in getattr(own, "attrs", ()) for own in each):
        raise DataError("to_shap takes what Explainer.attributions returns, or a list of those.")
    if not all(own.index.equals(each[0].index) for own in each):
        raise DataError("to_shap: the attributions differ in their features.")
    explanation = require("shap", "shap").Explanation(
        np.array(each),
        base_values=np.array([own.attrs["base"] for own in each]),
        data=np.array([own.attrs["values"] for own in each], object),
        feature_names=[str(name) for name in each[0].index],
    )
    return explanation[0] if is_one else explanation


def _players(
    questionnaire: Questionnaire, groups: Mapping[str, Group], shared: Flags
) -> tuple[list[str], Flags]:
    """The groups, then each feature that is in none. What is withheld takes no part."""
    players = {name: questionnaire.members(name, group) for name, group in groups.items()}
    counts = np.sum([np.zeros(len(shared)), *players.values()], axis=0)
    if twice := [questionnaire.schema.names[j] for j in np.flatnonzero(counts > 1)]:
        raise SettingsError(f"groups: {twice[0]!r} is in two groups. Keep it in one.")
    for j in np.flatnonzero(counts == 0):
        if (name := questionnaire.schema.names[j]) in players:
            raise SettingsError(f"groups: {name!r} also names a feature. Rename the group.")
        players[name] = np.arange(len(shared)) == j
    visible = questionnaire.with_derived(shared)
    names = [name for name, members in players.items() if (members & visible).any()]
    return names, np.array([players[n] & visible for n in names], bool).reshape(-1, len(shared))
