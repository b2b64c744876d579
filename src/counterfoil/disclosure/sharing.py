"""Counterfactuals over sharing: what sharing more, or less, would do to the outcome."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from counterfoil._arrays import Flags, Ints
from counterfoil.disclosure import plots
from counterfoil.disclosure.donors import chunks
from counterfoil.disclosure.forecast import Forecast
from counterfoil.disclosure.forecaster import Forecaster, evenly
from counterfoil.disclosure.report import Report
from counterfoil.disclosure.scenario import Scenario
from counterfoil.disclosure.withholding import WantedOutcome, Withholding, withhold
from counterfoil.model import Target
from counterfoil.results.wording import Wording

_GUESSES = 20  # of a value that was never supplied
_MOST_TRIED = 25  # such values, and features to be toggled together
_MOST_TOGETHER = 5
_MOST_TOLD = 5


@dataclass(frozen=True, repr=False)
class Sharing(Report):
    """What sharing more, or less, would do. `Explainer.sharing` returns it.

    Attributes:
        now: The outcome for what is shared now.
        scenarios: One for each feature that could be shared or withheld instead. Where none
            changes the outcome, also one for a few features that do so together. Those that change
            the outcome come first, and then those that move the score most.
    """

    now: Withholding
    scenarios: list[Scenario]

    def plot(self) -> Any:
        """Draw the score, or the chance of the outcome, in each scenario.

        Returns:
            A Matplotlib figure. It needs the `plot` extra.
        """
        return plots.scenarios(self.now, self.scenarios)

    def __str__(self) -> str:
        told = [s for s in self.scenarios if s.chance_of_change != 0][:_MOST_TOLD]
        lines = [f"  - {scenario}" for scenario in told] or [self.words.say("privacy_no_change")]
        return "\n".join([str(self.now), *lines])


def sharing(forecaster: Forecaster, target: Target, words: Wording) -> Sharing:
    questionnaire, (_, supplied, shared) = forecaster.donors.questionnaire, forecaster.person
    optional, singles = (
        questionnaire.is_question & ~questionnaire.required,
        np.eye(len(shared), dtype=bool),
    )
    toggles = singles[optional & supplied]
    now, *forecasts = forecaster.many(np.vstack([shared, shared ^ toggles]))
    tried = list(zip(toggles, forecasts, strict=True))
    for side in (shared, ~shared) if now.decision.labels else ():
        tried += _together(forecaster, now, [pair for pair in tried if pair[0][side].any()])

    wanted, ranked = WantedOutcome.of(target, now.decision, now.average), []
    for toggle, forecast in tried:
        outcome, score = wanted.verdict(forecast)
        change = float(forecast.label != now.label) if now.decision.labels else None
        names = questionnaire.names(toggle & ~shared), questionnaire.names(toggle & shared)
        effect = wanted.effect(now, forecast)
        sure, close = forecast.confidence, forecast.is_too_close
        scenario = Scenario(words, *names, outcome, sure, score, change, effect, close)
        ranked.append((scenario, np.abs(forecast.average.scores - now.average.scores).max()))
    if now.decision.labels and len(unknown := np.flatnonzero(optional & ~supplied)):
        for j, chance in _chances_of_change(forecaster, now, unknown).items():
            scenario = Scenario(
                words, questionnaire.names(singles[j]), [], None, None, None, chance, None
            )
            ranked.append((scenario, 0))
    ranked.sort(key=lambda pair: (-(pair[0].chance_of_change or 0), -pair[1]))
    return Sharing(words, withhold(forecaster, target, words), [s for s, _ in ranked])


def _together(
    forecaster: Forecaster, now: Forecast, singles: list[tuple[Flags, Forecast]]
) -> list[tuple[Flags, Forecast]]:
    """If no toggle changes the outcome alone, a few that do so together, with none to spare."""
    if len(singles) < 2 or any(forecast.label != now.label for _, forecast in singles):
        return []
    singles = sorted(singles, key=lambda pair: pair[1].weights @ pair[1].leads(now.label))
    shared, toggles = forecaster.person.shared, [toggle for toggle, _ in singles[:_MOST_TRIED]]
    needed = np.zeros_like(shared)
    for _ in range(_MOST_TOGETHER + 1):
        # Pile the others on those known to be needed. The one that tips the outcome is needed too.
        forecasts = forecaster.many(shared ^ np.logical_or.accumulate([needed, *toggles]))
        tipped = next((k for k, f in enumerate(forecasts) if f.label != now.label), None)
        if not tipped:
            return [] if tipped is None else [(needed, forecasts[0])]
        *toggles, last = toggles[:tipped]
        needed |= last
    return []


def _chances_of_change(forecaster: Forecaster, now: Forecast, features: Ints) -> dict[int, float]:
    """How often the outcome changes when a donor's value is shared as if it were the person's."""
    donors, (fact, _, shared), near = forecaster.donors, forecaster.person, forecaster.near
    if len(features) > _MOST_TRIED:
        strongest = np.argsort(-forecaster.influence(now.label, features), kind="stable")
        features = np.sort(features[strongest[:_MOST_TRIED]])
    guesses = []  # each a feature, a value, and the share of donors that it stands for
    for j in features.tolist():
        order = np.argsort(donors.matrix[near, j], kind="stable")
        givers = near[order[evenly(forecaster.near_weights[order], _GUESSES)]]
        values, counts = np.unique(donors.matrix[givers, j], return_counts=True)
        shares = counts / _GUESSES
        guesses += [(j, value, share) for value, share in zip(values, shares, strict=True)]

    chances = dict.fromkeys(features.tolist(), 0.0)
    for some in chunks(len(guesses), forecaster.cells):
        part = [guesses[k] for k in some]
        rows, own = np.tile(fact.matrix, (len(part), 1)), np.tile(shared, (len(part), 1))
        for i, (j, value, _) in enumerate(part):
            rows[i, j], own[i, j] = value, True
        for (j, _, share), then in zip(part, forecaster.for_others(rows, own), strict=True):
            chances[j] += float(share) * (then.label != now.label)
    return {j: round(chance, 12) for j, chance in chances.items()}
