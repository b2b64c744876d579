"""A cautious stand-in for the model, on which the usual search finds foils without the secrets.

For each candidate it gives the answer that all but the riskiest few donors do at least as well as.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from counterfoil._arrays import Flags, Floats, Ints
from counterfoil.disclosure.donors import chunks
from counterfoil.disclosure.forecast import Forecast
from counterfoil.disclosure.forecaster import Forecaster
from counterfoil.model import Answers, Goal, Oracle
from counterfoil.model.decision import NO_LABEL
from counterfoil.model.oracle import Ask
from counterfoil.search import Engine
from counterfoil.settings import Policy, Settings, parse
from counterfoil.table import Records


@dataclass(frozen=True)
class Caution:
    forecaster: Forecaster
    goal: Goal

    @cached_property
    def visible(self) -> Flags:
        return self.forecaster.donors.questionnaire.with_derived(self.forecaster.person.shared)

    @cached_property
    def fact(self) -> Records:
        """The shared values, and a middling donor's for the rest, so that realism can be judged."""
        fact, middle = self.forecaster.only(self.visible[None]), self.forecaster.typical_donor
        return replace(fact, matrix=np.where(self.visible, fact.matrix, middle))

    def settings(self, settings: Settings) -> Settings:
        """Locks the secrets. A rule about one cannot be checked, so its columns are locked too."""
        questionnaire = self.forecaster.donors.questionnaire
        columns = {rule: questionnaire.sources(parse(rule).columns()) for rule in settings.rules}
        blind = [rule for rule, used in columns.items() if (used & ~self.visible).any()]
        is_locked = np.any([~self.visible, *(columns[rule] for rule in blind)], axis=0)
        locked = [questionnaire.schema.names[j] for j in np.flatnonzero(is_locked)]

        def narrowed(layer: Policy, features: dict[str, Any]) -> Policy:
            features |= {name: own for name, own in layer.features.items() if name not in locked}
            rules = {"rules": [r for r in layer.rules if r not in blind]} if layer.rules else {}
            return layer.model_copy(update={"features": features, **rules})

        lock = {"immutable": True, "derived": None}
        locks = {name: settings.policy.feature(name).model_copy(update=lock) for name in locked}
        return Settings(narrowed(settings.policy, locks), narrowed(settings.preferences, {}))

    def engine(self, policy: Policy, confidence: float) -> Engine:
        engine = self.forecaster.donors.engine
        oracle = _Oracle(engine.oracle.box, engine.oracle.decision, None, self, confidence)
        return replace(engine, oracle=oracle, settings=Settings(policy))

    def chance(self, forecast: Forecast) -> float:
        return forecast.chance(self.goal.is_met(forecast.answers))

    def answers(self, rows: Floats, confidence: float) -> Answers:
        """Each meets the goal just if at least that share of the donors' answers do."""

        def edge(forecast: Forecast) -> tuple[float, Answers]:
            margins = self.goal.rate(forecast.answers)[0]
            if (deciding := forecast.deciding(margins, confidence)) is not None:
                return margins[deciding], forecast.answers.take([deciding])
            scores, strengths, _ = forecast.answers.take([0])  # too many donors got no answer
            return -np.inf, Answers(scores * np.nan, strengths * np.nan, np.array([NO_LABEL]))

        worse = [
            min(map(edge, pair), key=lambda found: found[0])[1]
            for some in chunks(len(rows), 2 * self.forecaster.cells)
            for pair in self.forecaster.for_changed(rows[some])
        ]
        return Answers(*map(np.concatenate, zip(*worse, strict=True)))


@dataclass(frozen=True)
class _Oracle(Oracle):
    caution: Caution
    confidence: float

    def exact(self, facts: Records) -> Ask:
        def ask(rows: Floats, owners: Ints) -> Answers:
            return self.caution.answers(rows, self.confidence)

        return ask

    def quick(self, facts: Records) -> Ask:
        return self.exact(facts)
