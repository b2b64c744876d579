"""What a model's output on the sample shows it to be: its kind, and its labels."""

from typing import Any, Literal

import numpy as np
import pandas as pd

from counterfoil.errors import ModelError, SettingsError
from counterfoil.model.blackbox import BlackBox, Output
from counterfoil.settings import Outcome

MAX_CLASSES = 1_000
_MANY_INTEGERS = 20  # more distinct whole outputs than this are a quantity, not labels

Kind = Literal["probability", "score", "label", "number"]


def kind_of(box: BlackBox, output: Output, outcome: Outcome) -> Kind:
    raw = output.scores.ravel()
    content = pd.api.types.infer_dtype(raw)
    numeric = content in ("floating", "integer", "mixed-integer-float")
    in_unit_range = numeric and not ((raw < 0) | (raw > 1 + 1e-6)).any()
    if output.scores.size > len(output.scores):
        if not numeric or outcome.kind in ("number", "label"):
            raise ModelError(
                "The model has several outputs. Pass a function that gives one of them."
            )
        return "probability" if in_unit_range and box.method != "decision_function" else "score"
    fits = in_unit_range if outcome.kind == "probability" else numeric
    if outcome.kind not in (None, "label") and not fits:
        raise SettingsError(f"outcome.kind is {outcome.kind!r}, but the model gives {raw[0]!r}.")
    if outcome.kind:
        return outcome.kind
    if box.method == "decision_function":
        return "score"
    if not numeric or (box.classes and box.method == "predict"):
        return "label"
    if content == "integer":
        return "number" if outcome.threshold or len(np.unique(raw)) > _MANY_INTEGERS else "label"
    return "probability" if in_unit_range else "number"


def labels_of(box: BlackBox, output: Output, outcome: Outcome, kind: Kind) -> tuple[Any, ...]:
    if kind == "number" and outcome.threshold is None:
        return ()
    if kind == "label":
        seen = pd.Series(output.scores.ravel()).dropna().unique().tolist()
        seen.sort(key=lambda label: (type(label).__name__, label))
        if set(seen) <= {0, 1}:
            seen = [type(seen[0] if seen else 0)(flag) for flag in (0, 1)]
        labels = list(dict.fromkeys([*(box.classes or seen), *(outcome.classes or ())]))
    else:
        width = max(output.scores.size // len(output.scores), 2)
        own = box.classes or (output.columns if output.scores.size > len(output.scores) else None)
        if own is None and output.labels is not None:
            own = _decided_labels(output, width)
        labels = own or outcome.classes or list(range(width))
        if len(labels) != width:
            raise SettingsError(
                f"outcome.classes names {len(labels)} classes; the model has {width}."
            )
        name = outcome.favourable
        if labels == [0, 1] and not own and isinstance(name, str) and name not in ("0", "1"):
            labels = [f"not {name}", name]  # the output is the chance, or the score, of this
    if len(labels) > MAX_CLASSES:
        raise ModelError(f"The model has {len(labels):,} outcomes; the limit is {MAX_CLASSES:,}.")
    return tuple(labels)


def _decided_labels(output: Output, width: int) -> list[Any] | None:
    """For a model without `classes_`: each label belongs to the score that it goes with most."""
    assert output.labels is not None
    seen = pd.unique(output.labels).tolist()
    if len(seen) != width or set(seen) <= set(range(width)):
        return None
    scores = output.scores.reshape(len(output.labels), -1)
    scores = np.hstack([-scores, scores]) if scores.shape[1] == 1 else scores
    means = np.array([scores[output.labels == label].mean(axis=0) for label in seen])
    return [seen[i] for i in means.argmax(axis=0)]
