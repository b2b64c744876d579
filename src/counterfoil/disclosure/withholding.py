"""What the system would decide if some features stayed private."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from counterfoil.disclosure.forecast import Forecast, Forecaster
from counterfoil.disclosure.report import Report
from counterfoil.model import Answers, Decision, Goal, Target
from counterfoil.results.wording import Wording
from counterfoil.table import quantiles

Effect: TypeAlias = Literal["helps", "hurts", "neutral"]


class Chance(NamedTuple):
    outcome: Any
    chance: float


class Verdict(NamedTuple):
    outcome: Any
    score: float | None


@dataclass(frozen=True)
class Wish:
    """The outcome that the person wants, if that is known, and so which score is of interest."""

    decision: Decision
    goal: Goal | None
    label: int

    @classmethod
    def of(cls, target: Target, decision: Decision, answers: Answers) -> "Wish":
        if target == Target() and decision.favourable is None:
            return cls(decision, None, 1 if len(decision.labels) == 2 else int(answers.decided[0]))
        goal = Goal.of(target, decision, answers)
        return cls(decision, goal, 1 if target.is_range else goal.label)

    def verdict(self, forecast: Forecast) -> Verdict:
        return Verdict(forecast.outcome, self.decision.score(forecast.average, self.label))

    def effect(self, before: Forecast, after: Forecast) -> Effect | None:
        if self.goal is None:
            return None
        had, has = (self.goal.is_met(forecast.average)[0] for forecast in (before, after))
        return "neutral" if had == has else "helps" if has else "hurts"


@dataclass(frozen=True, repr=False)
class Withholding(Report):
    """Only `full` and `effect` rest on the withheld values, and they are None without them."""

    outcome: Any  # from the averaged output
    confidence: float | None  # that a person with the same shared values gets this outcome
    score: float | None  # the averaged probability or score of `scored`, or the averaged number
    scored: Any
    chances: list[Chance]
    interval: tuple[float, float] | None  # the middle 90% of the scores
    shared: list[str]
    withheld: list[str]
    full: Verdict | None  # with everything shared
    effect: Effect | None  # of withholding, on getting the wanted outcome
    replacement: str
    rows: int

    @classmethod
    def of(
        cls,
        forecaster: Forecaster,
        now: Forecast,
        wish: Wish,
        words: Wording,
        full: Forecast | None = None,
    ) -> "Withholding":
        form, shared, labels = forecaster.donors.form, forecaster.person.shared, now.decision.labels
        outcome, score = wish.verdict(now)
        scores = now.answers.scores[:, 0 if now.decision.kind == "number" else wish.label]
        low, high = quantiles(scores, now.weights, [0.05, 0.95]).tolist()
        return cls(
            words,
            outcome=outcome,
            confidence=now.confidence,
            score=score,
            scored=None if now.decision.kind in ("number", "label") else labels[wish.label],
            chances=[*map(Chance, labels, now.chances.tolist())],
            interval=None if score is None else (low, high),
            shared=form.names(shared),
            withheld=form.names(~shared),
            full=wish.verdict(full) if full else None,
            effect=wish.effect(full, now) if full else None,
            replacement=forecaster.replacement,
            rows=len(now.weights),
        )

    def __str__(self) -> str:
        words, outcome = self.words, self.words.outcome(self.outcome)
        if not self.withheld:
            return words.say("privacy_all_shared", outcome=outcome)
        if len(self.shared) < len(self.withheld):
            key, names = "privacy_only" if self.shared else "privacy_none_shared", self.shared
        else:
            key, names = "privacy_withheld", self.withheld
        sentences = [words.say(key, features=self.listed(names), outcome=outcome), self._sureness()]
        if self.full is not None:
            is_same = self.full.outcome == self.outcome
            full = words.outcome(self.full.outcome)
            sentences.append(words.say("privacy_full" + "_same" * is_same, outcome=full))
        if self.effect:
            sentences.append(words.say(f"privacy_{self.effect}"))
        if words.detail > 1 and self.scored is not None and self.score is not None:
            label, score = words.outcome(self.scored), words.score(self.score)
            sentences.append(words.say("privacy_score", label=label, score=score, rows=self.rows))
        return " ".join(sentences)

    def _sureness(self) -> str:
        words = self.words
        if self.confidence is None:
            low, high = map(words.quantity, self.interval or ())
            return words.say("privacy_interval", low=low, high=high)
        # A few strong answers can tip the average away from what most people get.
        commonest, chance = max(self.chances, key=lambda one: one.chance)
        return words.say(
            "privacy_sure_but" if chance > self.confidence else "privacy_sure",
            share=self.sure(self.confidence),
            other=words.outcome(commonest),
            other_share=self.sure(chance),
        )


def withhold(forecaster: Forecaster, target: Target, words: Wording) -> Withholding:
    person, is_question = forecaster.person, forecaster.donors.form.is_question
    everything = [is_question] if person.supplied[is_question].all() else []
    now, *full = forecaster.many(np.array([person.shared, *everything]))
    return Withholding.of(forecaster, now, Wish.of(target, now.decision, now.average), words, *full)
