"""Other versions of a model, under which foils must hold too."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from counterfoil._extras import require
from counterfoil.errors import CounterfoilError, DataError, ModelError, SettingsError, cause
from counterfoil.model import Answers, BlackBox, Oracle
from counterfoil.settings import Outcome
from counterfoil.table import Records, as_table
from counterfoil.table.alignment import aligned

MAX_RIVALS = 32
_SHARE = 0.8  # of the rows, which each retrained model sees
_MOST_LEVELS = 1_000


def retrained(model: Any, data: Any, labels: Any, n: int = 4, *, seed: int = 0) -> list[Any]:
    """Train a model again, each time with another seed and on a random 80% of the rows.

    Args:
        model: Anything that scikit-learn can clone. It is left as it is.
        data: Its training rows.
        labels: What it was trained to predict. A pandas Series is matched by its index.
        n: How many versions are wanted.
        seed: The same seed gives the same versions.

    Returns:
        The fitted models, for `Explainer(..., rivals=)`.

    Raises:
        ModelError: The model cannot be cloned, or fails to train.
        DataError: There is not one label for each row.

    Example:
        >>> explainer = Explainer(model, data, rivals=retrained(model, data, labels))
    """
    base, utils = require("sklearn.base", "demo"), require("sklearn.utils", "demo")
    if not isinstance(n, int) or not 1 <= n <= MAX_RIVALS:
        raise SettingsError(f"n must be a whole number from 1 to {MAX_RIVALS}, not {n!r}.")
    labels = np.asarray(aligned(labels, getattr(data, "index", None), "labels"))
    if len(labels) != len(data):
        raise DataError(f"Got {len(labels)} labels for {len(data)} rows. Give one each.")
    if isinstance(data, pd.DataFrame) and (own := BlackBox(model).inputs(list(map(str, data)))):
        data = data[[as_table(data[:1]).layout.keys[name] for name in own]]
    rng, models = np.random.default_rng(seed), []
    for _ in range(n):
        try:
            fresh = base.clone(model)
            rows = _some_rows(data, labels, base.is_classifier(fresh), rng)
            keys = [key for key in fresh.get_params() if key.rpartition("__")[2] == "random_state"]
            fresh.set_params(**dict.fromkeys(keys, int(rng.integers(2**31))))
            models.append(fresh.fit(utils._safe_indexing(data, rows), labels[rows]))
        except Exception as error:  # whatever the model's own training raises
            raise ModelError(
                f"The model cannot be trained again ({cause(error)}). Train other versions of it "
                "yourself, and give those as rivals."
            ) from error
    return models


def _some_rows(data: Any, labels: np.ndarray, has_classes: bool, rng: np.random.Generator) -> Any:
    """They include every class and category, as a model that has not seen one may refuse it."""
    order = rng.permutation(len(labels))
    is_kept = np.arange(len(order)) < _SHARE * len(order)
    texts = [cells for cells in as_table(data).cells.values() if cells.dtype.kind in "ObU"]
    for cells in [*texts, labels] if has_classes else texts:
        is_first = ~pd.Series(cells[order]).astype(str).duplicated().to_numpy()
        is_kept |= is_first & (is_first.sum() <= min(_MOST_LEVELS, len(order) / 4))
    return np.sort(order[is_kept])


def as_rivals(rivals: Any) -> tuple[Any, ...]:
    if rivals is None:
        return ()
    if (
        hasattr(rivals, "predict")
        or isinstance(rivals, str | dict)
        or not isinstance(rivals, Iterable)
    ):
        raise SettingsError(
            "rivals is a list of models, such as cf.retrained(model, data, labels)."
        )
    if len(models := tuple(rivals)) > MAX_RIVALS:
        raise SettingsError(f"There are {len(models)} rivals; the limit is {MAX_RIVALS}.")
    return models


def learn_rival(
    number: int, model: Any, main: Oracle, rows: Records, outcome: Outcome
) -> tuple[Oracle, Answers]:
    """A rival must take the model's columns, and give the same kind of answer."""
    try:
        box, inputs = BlackBox(model), rows.schema.inputs
        own = None if rows.schema.layout.library == "numpy" else box.inputs(inputs)
        if own is not None and tuple(own) != inputs:
            raise ModelError("It takes other columns than the model, or in another order.")
        oracle, answers = Oracle.learn(box, rows, outcome)
    except CounterfoilError as error:
        raise ModelError(f"Rival {number}: {error}") from error
    ours, theirs = main.decision, oracle.decision
    if ours.kind == theirs.kind == "label":  # the sample need not show each rival's every label
        return replace(oracle, decision=ours), answers
    if (theirs.kind, theirs.labels) != (ours.kind, ours.labels):
        raise ModelError(
            f"Rival {number} gives a {theirs.kind} for {list(theirs.labels)}, but the model a "
            f"{ours.kind} for {list(ours.labels)}. Give versions of the same model."
        )
    return oracle, answers


def disagreement(versions: Sequence[Answers], is_odds: bool) -> float:
    """The deviation of a row's lead among versions of a model; for odds, near a boundary."""
    logits = np.array([answers.logits for answers in versions])
    second, first = np.argsort(logits.mean(axis=0))[:, -2:].T
    rows = np.arange(len(first))
    leads = logits[:, rows, first] - logits[:, rows, second]
    variances, weights = leads.var(axis=0, ddof=1), None
    if is_odds:  # log-odds near 0 and 1 differ wildly, and mean little
        variances, weights = np.minimum(variances, 9), np.exp(-leads.mean(axis=0).clip(0, 30))
    return float(np.float32(np.sqrt(np.average(variances, weights=weights))))
