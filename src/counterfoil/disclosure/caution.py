"""The problem of a person who withholds: only shared features change, and most donors must pass."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from counterfoil._arrays import Flags, Floats
from counterfoil.disclosure.donors import chunks
from counterfoil.disclosure.forecast import Forecast
from counterfoil.disclosure.forecaster import Forecaster
from counterfoil.disclosure.questionnaire import Questionnaire
from counterfoil.model import Answers
from counterfoil.model.decision import NO_LABEL
from counterfoil.search.lockstep import Asking
from counterfoil.search.validity import Validity
from counterfoil.settings import Policy, Settings, parse

_FEW = 12  # donors
_SLACK = 0.25  # by which their share may fall short of the confidence by chance


@dataclass(frozen=True)
class ForMostDonors(Validity):
    """A row is valid if it reaches the goal with the withheld values of enough donors."""

    forecaster: Forecaster = field(kw_only=True)
    confidences: tuple[float, ...] = field(kw_only=True)  # the first is asked for

    @property
    def can_prove(self) -> bool:
        return False

    def at(self, confidences: tuple[float, ...], fact: Floats) -> Self:
        validity = replace(self, confidences=confidences)
        return replace(validity, fact_answers=validity._deciding(self.forecaster, fact[None]))

    def weaker(self, fact: Floats, is_reachable: bool) -> Self | None:
        if weaker := super().weaker(fact, is_reachable):
            return weaker
        return self.at(self.confidences[1:], fact) if len(self.confidences) > 1 else None

    def answers(self, rows: Floats) -> Asking[list[Answers]]:
        yield from ()  # the donors' rows have their own cells, so the forecaster asks the model
        return [self._deciding(own, rows) for own in (self.forecaster, *self.forecaster.rivals)]

    def confidence(self, forecast: Forecast) -> float:
        return forecast.chance(self.goal.is_met(forecast.answers))

    def _deciding(self, forecaster: Forecaster, rows: Floats) -> Answers:
        """Most rows of a search are hopeless, which a few typical donors are enough to show."""
        confidence, donors = self.confidences[0], forecaster.typical_donors(_FEW)
        hybrids = np.where(forecaster.person.shared, rows[:, None], donors)
        few = forecaster.of_hybrids(hybrids)
        margins = self.goal.rate(few)[0].reshape(len(rows), -1)
        edges = np.argsort(margins, kind="stable")[:, int((1 - confidence) * len(donors))]
        answers = few.take(np.arange(len(rows)) * len(donors) + edges)
        if (is_open := (margins > 0).mean(axis=1) >= confidence - _SLACK).any():
            for own, full in zip(answers, self._of_all(forecaster, rows[is_open]), strict=True):
                own[is_open] = full
        return answers

    def _of_all(self, forecaster: Forecaster, rows: Floats) -> Answers:
        """For each row, the answer of the donor on whom reaching the confidence hinges."""

        def edge(forecast: Forecast) -> tuple[float, Answers]:
            margins = self.goal.rate(forecast.answers)[0]
            if (deciding := forecast.deciding(margins, self.confidences[0])) is not None:
                return margins[deciding], forecast.answers.take([deciding])
            scores, logits, _ = forecast.answers.take([0])  # too many donors got no answer
            return -np.inf, Answers(scores * np.nan, logits * np.nan, np.array([NO_LABEL]))

        worse = [
            min(map(edge, pair), key=lambda found: found[0])[1]
            for some in chunks(len(rows), 2 * forecaster.cells)
            for pair in forecaster.for_changed(rows[some])
        ]
        return Answers(*map(np.concatenate, zip(*worse, strict=True)))


def locked(settings: Settings, questionnaire: Questionnaire, visible: Flags) -> Settings:
    """Locks what is withheld. A rule about it cannot be checked, so its columns are locked too."""
    columns = {rule: questionnaire.sources(parse(rule).columns()) for rule in settings.rules}
    blind = [rule for rule, used in columns.items() if (used & ~visible).any()]
    is_locked = np.any([~visible, *(columns[rule] for rule in blind)], axis=0)
    names = [questionnaire.schema.names[j] for j in np.flatnonzero(is_locked)]

    def narrowed(layer: Policy, features: dict[str, Any]) -> Policy:
        features |= {name: own for name, own in layer.features.items() if name not in names}
        rules = {"rules": [r for r in layer.rules if r not in blind]} if layer.rules else {}
        return layer.model_copy(update={"features": features, **rules})

    lock = {"immutable": True, "derived": None}
    locks = {name: settings.policy.feature(name).model_copy(update=lock) for name in names}
    return Settings(narrowed(settings.policy, locks), narrowed(settings.preferences, {}))
