"""The outcome that a person wants, and how near a row comes to it."""

from dataclasses import dataclass, replace
from math import inf, isnan
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from counterfoil._arrays import Flags, Floats, Ints
from counterfoil._jit import by_reference, jit, jit_each, jit_inner
from counterfoil.errors import SettingsError
from counterfoil.model.decision import NO_LABEL, Answers, Decision

_TINY = 1e-12


@dataclass(frozen=True)
class Target:
    """The outcome that a person wants. Without arguments, it is the policy's default.

    Args:
        label: One of the model's labels, or a list of labels of which any will do.
        probability: The least probability that the one label must have.
        min: The least that a predicted number may be.
        max: The most that it may be.

    Raises:
        SettingsError: If a value does not fit, or a label comes with a range.

    Example:
        >>> Target("approved", probability=0.8)
        >>> Target(["A", "B"])
        >>> Target(min=300_000)
    """

    label: Any = None
    probability: float | None = None
    min: float | None = None
    max: float | None = None

    def __post_init__(self) -> None:
        if isinstance(self.label, list | tuple | set | np.ndarray):
            self._take_labels()
        for key in ("probability", "min", "max"):
            value = getattr(self, key)
            if value is not None and (not isinstance(value, Real) or isnan(value)):
                raise SettingsError(f"Target: {key} must be a number, not {value!r}.")
        if self.probability is not None and not 0 < self.probability <= 1:
            raise SettingsError(
                f"Target: probability lies in (0, 1], and {self.probability} does not."
            )
        if self.min is not None and self.max is not None and self.min > self.max:
            raise SettingsError(f"Target: min ({self.min}) is above max ({self.max}).").as_slip(
                "crossed"
            )
        if self.is_range and not (self.label is None and self.probability is None):
            raise SettingsError("Target: give a label and a probability, or min and max, not both.")

    @property
    def is_range(self) -> bool:
        """Whether it bounds a number."""
        return self.min is not None or self.max is not None

    @property
    def labels(self) -> tuple[Any, ...]:
        """The labels of which any will do; none if it names none."""
        if isinstance(self.label, tuple):
            return self.label
        return () if self.label is None else (self.label,)

    def _take_labels(self) -> None:
        given = sorted(self.label, key=str) if isinstance(self.label, set) else self.label
        given = np.ravel(given).tolist() if isinstance(given, np.ndarray) else given
        if not given or not all(map(pd.api.types.is_scalar, given)) or None in given:
            raise SettingsError(f"Target: {given!r:.200} is no list of labels.")
        labels = tuple(dict.fromkeys(given))
        if len(labels) > 1 and self.probability is not None:
            raise SettingsError("Target: a probability is for one label, not for several.")
        object.__setattr__(self, "label", labels if len(labels) > 1 else labels[0])


def as_targets(target: Any, facts: int) -> list[Target]:
    """One target for all facts, or one for each."""
    if (
        isinstance(target, str | Target)
        or not hasattr(target, "__len__")
        or getattr(target, "ndim", 1) == 0
    ):
        return [_as_target(target)] * facts
    if len(target) != facts or isinstance(target, dict | set):
        raise SettingsError(
            f"Got {len(target)} targets for {facts} facts. Give one, or one each. "
            "To accept any of several labels, give Target([...])."
        )
    return [_as_target(one) for one in target]


def _as_target(target: Any) -> Target:
    if isinstance(target, Target):
        return target
    return Target(target.item() if isinstance(target, np.generic) else target)


@by_reference
class Goal(NamedTuple):
    """A target in the model's own terms, as seen from one fact."""

    label: int  # the accepted label that is nearest at the fact; NO_LABEL if any will do
    column: int  # the score that must lie between `low` and `high`
    low: float
    high: float
    is_probability: bool
    ahead: Flags  # the classes that beat the label at the fact
    rising: bool  # whether the fact's score is below the range rather than above it
    accepted: Flags  # the classes of which any will do

    @classmethod
    def of(cls, target: Target, decision: Decision, fact: Answers) -> Self:
        """The goal for the fact with these answers.

        Raises:
            SettingsError: If the model has no such outcome, or there is no default target.
        """
        logits, is_probability = fact.logits[0].tolist(), decision.kind == "probability"
        if decision.better and not decision.labels and target == Target():
            end = decision.improved(float(fact.scores[0, 0]))
            target = Target(max=end) if decision.better == "lower" else Target(min=end)
        if target.is_range:
            if decision.kind != "number" and not (is_probability and len(decision.labels) == 2):
                raise SettingsError(
                    "Target: min and max are for a model that gives a number. Name a label."
                )
            low = -inf if target.min is None else float(target.min)
            high = inf if target.max is None else float(target.max)
            column = fact.scores.shape[1] - 1
            rising, none = bool(fact.scores[0, column] < low), np.zeros(len(logits), bool)
            return cls(NO_LABEL, column, low, high, is_probability, none, rising, ~none)
        if target.probability is not None and not is_probability:
            raise SettingsError("Target: this model gives no probabilities. Name only the label.")
        labels = [decision.position(label, "Target") for label in target.labels]
        labels = labels or [_default_label(decision, fact)]
        accepted, decided = [k in labels for k in range(len(logits))], fact.decided.item(0)
        label = max(labels, key=lambda k: (k == decided, logits[k]))
        ahead = [k not in labels and logit >= logits[label] for k, logit in enumerate(logits)]
        ahead = ahead if any(ahead) else [not is_accepted for is_accepted in accepted]
        low = -inf if target.probability is None else float(target.probability)
        column = 0 if decision.kind == "number" else label
        return cls(
            label, column, low, inf, is_probability, np.array(ahead), True, np.array(accepted)
        )

    @classmethod
    def unreachable(cls, fact: Answers) -> Self:
        """One that no row meets."""
        none = np.zeros(fact.logits.shape[1], bool)
        return cls(NO_LABEL, 0, 1e30, inf, False, none, True, none)

    def as_target(self, asked: Target, decision: Decision) -> Target:
        """The target that was `asked`, in the model's own labels and with the default filled in."""
        if self.label != NO_LABEL:
            positions = [decision.position(label, "Target") for label in asked.labels]
            return replace(asked, label=[decision.labels[k] for k in positions or [self.label]])
        if asked.is_range:
            return asked
        return Target(min=self.low) if self.high == inf else Target(max=self.high)

    def scored(self, answers: Answers) -> int:
        """The column whose score is told for a row. Of several labels, it is the row's nearest."""
        if self.label == NO_LABEL or self.accepted.sum() == 1 or answers.scores.shape[1] == 1:
            return self.column
        labels = np.flatnonzero(self.accepted)
        return int(max(labels, key=lambda k: (k == answers.decided[0], answers.logits[0, k])))

    def rate(self, answers: Answers) -> tuple[Floats, Floats]:
        """Each row's margin, which is positive if it reaches the goal, and its lead.

        The lead only counts what stands in the fact's way. It keeps rising when a change
        overshoots into the next price band, so the search can interpolate where the margin cannot.
        """
        margins, leads = np.empty(len(answers.decided)), np.empty(len(answers.decided))
        rate_all(self, *answers, margins, leads)
        return margins, leads

    def is_met(self, answers: Answers) -> Flags:
        """Which rows reach the goal."""
        return self.rate(answers)[0] > 0


def _default_label(decision: Decision, fact: Answers) -> int:
    if (wanted := decision.wanted(int(fact.decided[0]))) is not None:
        return wanted
    if len(decision.labels) < 2:
        wish = "a label" if decision.labels else "a range, such as Target(min=300_000)"
        raise SettingsError(f"This model has no other class to aim for. Give a target: {wish}.")
    likelihood = fact.logits[0].copy()
    likelihood[: len(decision.shares)] += decision.shares
    likelihood[fact.decided[0]] = -inf
    return int(likelihood.argmax())


@jit_inner
def _gap(above: float, below: float, is_probability: bool) -> float:
    if not is_probability or np.isinf(above - below):
        return above - below
    a, b = min(max(above, _TINY), 1 - _TINY), min(max(below, _TINY), 1 - _TINY)
    return float(np.log(a * (1 - b) / (b * (1 - a))))


@jit_inner
def meets(goal: Goal, scores: Floats, decided: int) -> bool:
    score = scores[goal.column]  # without a branch, as real rows come in no order
    is_accepted = (goal.label < 0) | ((decided >= 0) & goal.accepted[max(decided, 0)])
    return bool((goal.low <= score) & (score <= goal.high) & is_accepted)


@jit
def rate_all(
    goal: Goal, scores: Floats, logits: Floats, decided: Ints, margins: Floats, leads: Floats
) -> None:
    for i in range(len(margins)):
        score = scores[i, goal.column]
        over = _gap(score, goal.low, goal.is_probability)
        under = _gap(goal.high, score, goal.is_probability)
        margin, lead = min(over, under), over if goal.rising else under
        classes, best = len(goal.ahead) if goal.label >= 0 else 0, -np.inf
        for label in range(classes):
            best = max(best, logits[i, label]) if goal.accepted[label] else best
        for other in range(classes):
            if not goal.accepted[other]:
                over_other = best - logits[i, other]
                margin = min(margin, over_other)
                lead = min(lead, over_other) if goal.ahead[other] else lead
        # Fewer digits, so that round-off that depends on the batch does not steer the search.
        margin, lead = float(np.float32(margin)), float(np.float32(lead))
        if not np.isfinite(score):  # the model has no answer for this row
            margins[i], leads[i] = -np.inf, np.nan
        elif meets(goal, scores[i], decided[i]):
            margins[i], leads[i] = max(margin, _TINY), max(lead, _TINY)
        else:
            margins[i], leads[i] = min(margin, -_TINY), lead


rate_each = jit_each(rate_all)
