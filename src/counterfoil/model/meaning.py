"""What a model's output means: its kind and its classes.

The model is asked first, then the policy. What both leave open is guessed from the output on the
sample, unless the guess would decide which outcome is which.
"""

from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from counterfoil._arrays import Cells
from counterfoil.errors import ModelError, SettingsError
from counterfoil.model.adapters import Adapter, Function, Gives
from counterfoil.model.adapters.base import SEVERAL_OUTPUTS
from counterfoil.model.blackbox import BlackBox, Output
from counterfoil.settings import Outcome

MAX_CLASSES = 1_000
_MANY_INTEGERS = 20  # more distinct whole outputs than this are a quantity, not labels
_LARGE_LOGIT = 50  # a network whose typical output is larger predicts quantities

Kind = Literal["probability", "score", "label", "number"]


class UnnamedClassesError(SettingsError):
    """The policy names a favourable outcome, but the model only numbers its classes."""


class Meaning(NamedTuple):
    """How to read a model's output."""

    kind: Kind
    labels: tuple[Any, ...]  # as people are told them; none for a number without a threshold
    model_labels: tuple[Any, ...]  # as the model gives them, where the policy names them otherwise
    from_logits: bool  # whether the output must first be turned into probabilities
    closed: bool  # whether every label is known


def meaning_of(box: BlackBox, output: Output, outcome: Outcome) -> Meaning:
    """Read the meaning of the model's `output` on the sample.

    Raises:
        ModelError: If the model has several outputs, or too many classes.
        SettingsError: If the policy contradicts the model, or has to say more.
    """
    gives = _gives(box.adapter, output.scores, outcome)
    if gives == "activation":  # a number, until a target asks for one of a logit's classes
        may_be_logit = bool((output.scores < 0).any() and (output.scores > 0).any())
        return Meaning("number", (), (), from_logits=False, closed=not may_be_logit)
    kind: Kind = "probability" if gives == "logit" else gives
    if kind == "number" and outcome.threshold is None:
        return Meaning(kind, (), (), from_logits=False, closed=True)
    if kind == "label":
        own = box.classes or _seen_labels(output.scores, outcome)
    else:
        own = _scored_labels(box, output, outcome)
    if len(own) > MAX_CLASSES:
        raise ModelError(f"The model has {len(own):,} outcomes; the limit is {MAX_CLASSES:,}.")
    labels = _named(own, outcome.classes)
    if _are_numbers(labels) and len(labels) > 1:
        labels = _with_words(labels, outcome, box, output, kind)
    model_labels = () if labels == own else tuple(own)
    closed = kind != "label" or len(labels) > 1
    return Meaning(kind, tuple(labels), model_labels, gives == "logit", closed)


def _gives(adapter: Adapter, scores: Cells, outcome: Outcome) -> Gives:
    declared = adapter.gives
    content = pd.api.types.infer_dtype(scores.ravel())
    is_numeric = content in ("floating", "integer", "mixed-integer-float")
    in_unit_range = is_numeric and not ((scores < 0) | (scores > 1 + 1e-6)).any()
    names_classes = outcome.favourable is not None or bool(outcome.classes or outcome.order)
    if declared == "probability" and not in_unit_range:
        declared = "score" if scores.ndim == 2 or adapter.decides else None
    if declared == "activation" and (in_unit_range or content != "floating"):
        declared = None
    if scores.ndim == 2:
        if not is_numeric or {declared, outcome.kind} & {"number", "label"}:
            raise ModelError(SEVERAL_OUTPUTS)
        if declared != "activation":
            return declared or ("probability" if in_unit_range else "score")
        if np.median(np.abs(scores)) > _LARGE_LOGIT and not (names_classes or outcome.kind):
            raise ModelError(
                f'{SEVERAL_OUTPUTS} If they are logits, set outcome.kind = "probability".'
            )
        return "logit"
    if declared in ("logit", "activation") and outcome.kind != "label":
        return _logit_or_number(declared, outcome, names_classes)
    fits = in_unit_range if outcome.kind == "probability" else is_numeric
    if outcome.kind not in (None, "label") and not fits:
        raise SettingsError(
            f"outcome.kind is {outcome.kind!r}, but the model gives {scores.tolist()[0]!r}."
        )
    if outcome.kind:
        return outcome.kind
    if declared == "number" and in_unit_range and names_classes:  # a regression on 0 and 1
        return "probability"
    if declared:
        return declared
    if content == "integer":
        is_quantity = len(np.unique(scores)) > _MANY_INTEGERS and not names_classes
        return "number" if outcome.threshold is not None or is_quantity else "label"
    # A risk with a better end is told as it is, not as the chance of the better class.
    if outcome.better and is_numeric and (outcome.threshold is not None or not names_classes):
        return "number"
    return "probability" if in_unit_range else "number" if is_numeric else "label"


def _logit_or_number(declared: Gives, outcome: Outcome, names_classes: bool) -> Gives:
    if outcome.kind:
        return "logit" if outcome.kind == "probability" else "number"
    if outcome.threshold is None:
        return "logit" if names_classes else declared
    if 0 < outcome.threshold < 1:
        raise SettingsError(
            "outcome.threshold could apply to the model's raw output, or to the probability that "
            'this is the logit of. Set outcome.kind to "number" or to "probability".'
        )
    return "number"


def _seen_labels(decided: Cells, outcome: Outcome) -> list[Any]:
    """For a model that only gives labels: those on the sample, and those that the policy adds."""
    seen, names = pd.Series(decided).dropna().unique().tolist(), outcome.classes or []
    seen.sort(key=lambda label: (type(label).__name__, label))
    if set(seen) <= {0, 1}:
        seen = [type(seen[0] if seen else 0)(flag) for flag in (0, 1)]
    if names and _are_numbers(seen) and not _are_numbers(names):  # they name the numbers
        is_counted = len(seen) < len(names) and set(seen) <= set(range(len(names)))
        return list(range(len(names))) if is_counted else seen
    ranked = [label for label in outcome.order or () if _are_numbers([label]) == _are_numbers(seen)]
    return list(dict.fromkeys([*seen, *names, *ranked]))


def _scored_labels(box: BlackBox, output: Output, outcome: Outcome) -> list[Any]:
    """The label of each column of scores. One column stands for the second of two classes."""
    width = output.scores.shape[1] if output.scores.ndim == 2 else 2
    own = box.classes or (output.columns if output.scores.ndim == 2 else None)
    if own is None and output.labels is not None:
        own = _decided_labels(output.scores, output.labels, outcome.classes)
    if own is not None and len(own) != width:
        raise ModelError(f"The model has {len(own)} classes, but gives {width} scores per row.")
    if own is None and outcome.classes and len(outcome.classes) != width:
        raise SettingsError(
            f"outcome.classes names {len(outcome.classes)} classes; the model has {width}."
        )
    if own is None and outcome.classes and _are_numbers(outcome.classes):
        return outcome.classes
    return own or list(range(width))


def _decided_labels(scores: Cells, decided: Cells, names: list[Any] | None) -> list[Any] | None:
    """For a model that lists no classes: each label belongs to the score that it goes with most."""
    scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    seen, width = pd.Series(decided).dropna().unique().tolist(), scores.shape[1]
    if len(seen) == width:
        means = np.array([scores[decided == label].mean(axis=0) for label in seen])
        if len(set(order := means.argmax(axis=0).tolist())) == width:
            return [seen[i] for i in order]
    for labels in (names or [], list(range(width))):
        if len(labels) == width and set(seen) <= set(labels):
            return labels
    raise SettingsError(
        f"The model does not say which class each of its {width} scores belongs to, and the sample "
        "does not show it. List them in that order as outcome.classes in the policy."
    )


def _named(own: list[Any], names: list[Any] | None) -> list[Any]:
    """The policy's names for classes that the model only numbers, lowest number first."""
    if not names or not _are_numbers(own):
        return own
    if set(names) <= set(own) or {*map(str, names)} <= {*map(str, own)}:
        return own
    if len(names) != len(own):
        raise SettingsError(
            f"outcome.classes names {len(names)} classes; the model has {len(own)}."
        )
    by_number = dict(zip(sorted(own), names, strict=True))
    return [by_number[label] for label in own]


def _with_words(
    labels: list[Any], outcome: Outcome, box: BlackBox, output: Output, kind: Kind
) -> list[Any]:
    """Numbered classes, named by the words in `order` or `favourable` where that is no guess."""
    numbers = {str(label).casefold() for label in labels}
    key, given = ("order", outcome.order) if outcome.order else ("favourable", [outcome.favourable])
    words = [word for word in given if isinstance(word, str) and word.casefold() not in numbers]
    if not words:
        return labels
    ranked = outcome.order or [f"not {words[0]}", words[0]]
    # The policy says that a threshold is passed upwards, and what a function's one output is for.
    is_own_function = isinstance(box.adapter, Function) and box.adapter.is_users_own
    is_chance = is_own_function and output.scores.ndim == 1 and kind != "label"
    is_told = outcome.better or kind == "number" or (is_chance and not outcome.order)
    if is_told and len(ranked) == len(labels):
        return _named(labels, ranked[::-1] if outcome.better == "lower" else ranked)
    raise UnnamedClassesError(
        f"outcome.{key} names {words[0]!r}, but the model only knows its classes as "
        f"{', '.join(map(str, sorted(labels)[:10]))}, and which one is {words[0]!r} must not be "
        "guessed. Name them in that order as outcome.classes in the policy, or give numbers."
    )


def _are_numbers(labels: list[Any]) -> bool:
    return all(isinstance(label, Real) for label in labels)
