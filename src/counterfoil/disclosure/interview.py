"""Asks for one feature at a time, and stops once the decision is settled."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from counterfoil._arrays import Flags, Floats
from counterfoil.disclosure.donors import Donors
from counterfoil.disclosure.forecast import Forecast, Forecaster, leads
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
        is_partial = len(self.answered) < len(self.words.context.schema.names)
        return self.words.say(
            "privacy_unsettled"
            if not self.settled
            else "privacy_settled"
            if is_partial
            else "privacy_all_shared",
            outcome=self.words.outcome(self.outcome),
            share=self.sure(self.confidence),
            features=self.listed(self.answered),
        )


def interview(
    forecaster: Forecaster, refused: Flags, costs: Floats, confidence: float, words: Wording
) -> Interview:
    form, shared, now = forecaster.donors.form, forecaster.person.shared, forecaster.now()
    owed = form.names(form.required & ~shared)
    settled = not owed and _is_settled(forecaster.donors, now, confidence)
    open_ = form.is_question & ~shared & ~refused
    question = owed[0] if owed else None
    if not (owed or settled) and open_.any():
        question = form.schema.names[_most_telling(forecaster, now, open_, costs)]
    prompt = words.say("privacy_question", label=words.label(question)) if question else None
    names = form.names(shared), form.names(refused)
    return Interview(words, question, prompt, settled, now.outcome, now.confidence or 0.0, *names)


def _is_settled(donors: Donors, forecast: Forecast, confidence: float) -> bool:
    """Sure enough, and still so if every outcome were equally common.

    Without the second test, an outcome that 96% get would be settled before the first question,
    and nobody would be found to have the other one.
    """
    is_label = donors.decided[:, None] == np.arange(len(forecast.chances))
    evidence = forecast.chances / (donors.weights @ is_label + donors.weights.mean())
    balanced = evidence[forecast.label] / evidence.sum()
    return bool(min(forecast.chances[forecast.label], balanced) >= confidence)


def _most_telling(forecaster: Forecaster, now: Forecast, open_: Flags, costs: Floats) -> int:
    """The open feature that moves the decision most for its sensitivity.

    That is its total effect: how far the output moves when it alone comes from another donor.
    """
    (fact, _, shared), features = forecaster.person, np.flatnonzero(open_)
    chosen = np.repeat(forecaster.choose(shared[None]), len(features) + 1, axis=0)
    rows = np.where(shared, fact.matrix, forecaster.donors.matrix[chosen])
    for k, j in enumerate(features, 1):
        rows[k, :, j] = np.roll(rows[0, :, j], chosen.shape[1] // 2)
    lead = np.nan_to_num(leads(forecaster.answers(rows), now.label)).reshape(chosen.shape)
    soft = np.tanh(lead / (lead[0].std() + 1e-12))  # only movement near the boundary matters
    effects = ((soft[1:] - soft[0]) ** 2).mean(axis=1)
    return int(features[np.argmax((effects + 1e-12) / (costs[features] + 1e-9))])
