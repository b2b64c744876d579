"""Asks for one feature at a time, and stops once the decision is settled."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from counterfoil._arrays import Flags, Floats
from counterfoil.disclosure.forecast import Forecast, Forecaster, rows_for
from counterfoil.disclosure.report import Report
from counterfoil.results.wording import Wording


@dataclass(frozen=True, repr=False)
class Interview(Report):
    """Where an interview stands. It is over when there is no `question`."""

    question: str | None
    prompt: str | None
    settled: bool
    outcome: Any  # so far
    confidence: float
    answered: list[str]
    refused: list[str]

    def __str__(self) -> str:
        if self.prompt:
            return self.prompt
        outcome, share = self.words.outcome(self.outcome), self.sure(self.confidence)
        key = "privacy_settled" if self.settled else "privacy_unsettled"
        return self.words.say(
            key, outcome=outcome, share=share, features=self.listed(self.answered)
        )


def interview(
    forecaster: Forecaster, refused: Flags, costs: Floats, confidence: float, words: Wording
) -> Interview:
    form, shared, now = forecaster.donors.form, forecaster.person.shared, forecaster.now()
    owed = form.names(form.required & ~shared)
    doubter = _doubter(forecaster, now, confidence)
    open_ = form.is_question & ~shared & ~refused
    question = owed[0] if owed else None
    if doubter and not owed:
        question = _most_telling(doubter, now.label, open_, costs)
    prompt = _prompt(question, words) if question else None
    settled, names = not (owed or doubter), (form.names(shared), form.names(refused))
    return Interview(words, question, prompt, settled, now.outcome, now.confidence or 0.0, *names)


def _prompt(name: str, words: Wording) -> str:
    """With a bare column name, "What is hour?" would seem to ask for a definition."""
    key = "privacy_question" if words.policy.feature(name).label else "privacy_question_column"
    return words.say(key, label=words.label(name))


def _doubter(forecaster: Forecaster, now: Forecast, confidence: float) -> Forecaster | None:
    """None if the outcome is sure enough, and would be so if every outcome were equally common.

    Without the second test, an outcome that 96% get would be settled before the first question,
    and nobody would be found to have the other one. The risk that it allows can be too small to
    show in the usual donors, and then a wider circle of them must agree.
    """
    donors = forecaster.donors
    is_label = donors.decided[:, None] == np.arange(len(now.chances))
    priors = donors.weights @ is_label + donors.weights.mean()

    def is_sure(forecast: Forecast) -> bool:
        evidence = forecast.chances / priors
        balanced = evidence[now.label] / evidence.sum()
        return bool(min(forecast.chances[now.label], balanced) >= confidence)

    if not is_sure(now):
        return forecaster
    rows = rows_for((1 - confidence) * min(priors.min() / priors[now.label], 1))
    wider = replace(forecaster, rows=rows)
    return None if rows <= forecaster.rows or is_sure(wider.now()) else wider


def _most_telling(forecaster: Forecaster, label: int, open_: Flags, costs: Floats) -> str | None:
    """The open feature that moves the decision most for its sensitivity, if any moves it."""
    features = np.flatnonzero(open_)
    worth = forecaster.sway(label, features) / (costs[features] + 1e-9)
    return forecaster.donors.form.schema.names[features[worth.argmax()]] if worth.any() else None
