"""The problem of a person who withholds: only shared features change, and most donors must pass."""

from dataclasses import dataclass, field, replace
from operator import itemgetter
from typing import Any, Self

import numpy as np

from counterfoil._arrays import Flags, Floats, Ints
from counterfoil.disclosure.forecast import Forecast, unanswered
from counterfoil.disclosure.forecaster import evenly
from counterfoil.disclosure.questionnaire import Questionnaire
from counterfoil.disclosure.variations import Variations
from counterfoil.errors import ModelError
from counterfoil.model import Answers, Goal
from counterfoil.search import Engine, Point, Query
from counterfoil.search.lockstep import Asking, together
from counterfoil.search.validity import Validity
from counterfoil.settings import Node, Policy, Settings, parse
from counterfoil.table import Records

_FEW = 12  # donors
_SLACK = 0.1  # by which their share may fall short of the confidence


@dataclass(frozen=True)
class ForMostDonors(Validity):
    """A row is valid if it reaches the goal with the withheld values of enough donors."""

    variations: Variations = field(kw_only=True)
    few: Ints = field(kw_only=True)  # from `spread_donors`
    level: float = field(kw_only=True)  # the confidence that is asked for
    lower: tuple[tuple[float, Answers], ...] = ()  # to settle for, each with the fact's answers

    @property
    def can_prove(self) -> bool:
        return False

    @property
    def work(self) -> int:
        return self.variations.forecaster.rows

    def at(self, levels: tuple[float, ...], fact: Floats) -> Self:
        """Asks for the first of these confidences, and settles for the others in turn."""
        asked = [replace(self, level=level, exact=True).answers(fact[None]) for level in levels]
        answers = [own for own, *_ in self.variations.run(together(asked))]
        return replace(self, lower=tuple(zip(levels, answers, strict=True)))._lowered()

    def weaker(self, reached: float) -> Self | None:
        return super().weaker(reached) or (self._lowered() if self.lower else None)

    def exactly(self, engine: Engine, facts: Records, query: Query) -> Asking[Self]:
        yield from ()  # the fact's answers are exact already
        return replace(self, exact=True)

    def answers(self, rows: Floats) -> Asking[list[Answers]]:
        """For each row, the answer of the donor on whom reaching the confidence hinges.

        Most rows of a search are hopeless, which a few donors are enough to show.
        """
        few = yield from self.variations.screen(rows, self.few, self.exact)
        margins = [self.goal.rate(each)[0].reshape(len(rows), _FEW) for each in few]
        edges = np.argsort(margins, kind="stable")[..., int((1 - self.level) * _FEW)]
        found = [*map(Answers.take, few, edges + np.arange(len(rows)) * _FEW)]
        hopeful = np.flatnonzero((margins[0] > 0).mean(axis=1) >= self.level - _SLACK)
        forecasts = yield from self.variations.forecasts(rows[hopeful], self.exact)
        for i, pairs in zip(hopeful, forecasts, strict=True):
            for answers, pair in zip(found, pairs, strict=True):
                _, worse = min(map(self._edge, pair), key=itemgetter(0))
                for own, part in zip(answers, worse, strict=True):
                    own[i] = part[0]
        return found

    def told(self, points: list[Point], ends: list[int]) -> Asking[list[Point]]:
        """With forecasts, so that nothing rests on a single donor."""
        variations, foils = self.variations, {end - 1 for end in ends[1:]}
        whole = sorted({*foils, *range(1, ends[0])})
        rows = np.array([points[i].row for i in whole])
        forecasts = yield from variations.forecasts(rows, exact=True)
        pairs, told = {i: pair for i, (pair, *_) in zip(whole, forecasts, strict=True)}, []
        steps = [i for i in range(1, len(points)) if i not in pairs]
        on_the_way = iter((yield from together([self._on_the_way(points[i]) for i in steps])))
        for i, point in enumerate(points):
            answers, confidence = point.answers, None
            if i in foils:  # where several labels are wanted, the likeliest may be none of them
                answers = pairs[i].like_row.average._replace(decided=answers.decided)
                confidence = min(map(self.confidence, pairs[i]))
            elif i in pairs:  # a miss that would probably get the outcome is just not sure enough
                answers = min(pairs[i], key=self.confidence).average
            elif i:
                answers = next(on_the_way)
            typicality = variations.typicality(point.row)
            told.append(point.retold(answers, typicality, confidence))
        return told

    def _on_the_way(self, step: Point) -> Asking[Answers]:
        """Unlike a foil, a step may be a row for which the model has no answer."""
        try:
            ((pair, *_),) = yield from self.variations.forecasts(step.row[None], exact=True)
        except ModelError:
            return unanswered(step.answers)
        return pair.like_row.average

    def confidence(self, forecast: Forecast) -> float:
        return forecast.chance(self.goal.is_met(forecast.answers))

    def _lowered(self) -> Self:
        (level, answers), *lower = self.lower
        return replace(self, level=level, fact_answers=answers, lower=tuple(lower))

    def _edge(self, forecast: Forecast) -> tuple[float, Answers]:
        margins = self.goal.rate(forecast.answers)[0]
        if (deciding := forecast.deciding(margins, self.level)) is not None:
            return margins[deciding], forecast.answers.take([deciding])
        return -np.inf, unanswered(forecast.answers)  # too many donors got no answer


def spread_donors(variations: Variations, goal: Goal) -> Ints:
    """A few that stand for the donors like the person, from the least to the most helpful."""
    forecaster = variations.forecaster
    asking = variations.answers(forecaster.record.matrix, forecaster.near[None], exact=True)
    margins, _ = goal.rate(variations.run(asking)[0])
    order = np.argsort(margins.astype(np.float32), kind="stable")  # round-off breaks no tie
    return np.asarray(forecaster.near[order[evenly(forecaster.near_weights[order], _FEW)]])


def locked(settings: Settings, questionnaire: Questionnaire, visible: Flags) -> Settings:
    """Locks what is withheld. A rule about it cannot be checked, so its columns are locked too.

    Actions and relations that need a withheld value are left out.
    """

    def is_blind(*nodes: Node) -> bool:
        return any((questionnaire.sources(node.columns()) & ~visible).any() for node in nodes)

    policy, schema = settings.policy, questionnaire.schema
    blind = [rule for rule in settings.rules if is_blind(parse(rule))]
    is_locked = np.any([~visible, *(questionnaire.sources(parse(r).columns()) for r in blind)], 0)
    names = [schema.names[j] for j in np.flatnonzero(is_locked)]
    actions = [
        name
        for name, action in policy.actions.items()
        if not (is_blind(*action.formulas()) or action.effects.keys() & names)
    ]

    def narrowed(layer: Policy, features: dict[str, Any], **keys: Any) -> Policy:
        features |= {name: own for name, own in layer.features.items() if name not in names}
        keys |= {"rules": [r for r in layer.rules if r not in blind]} if layer.rules else {}
        keys |= {"actions": {n: own for n, own in layer.actions.items() if n in actions}}
        return layer.model_copy(update={"features": features, **keys})

    lock = {"immutable": True, "caused_by": [], "price": None}
    lock |= dict.fromkeys(["derived", "follows", "clock", "lapses_after"])
    locks = {name: policy.feature(name).model_copy(update=lock) for name in names}
    levers = policy.levers or ([] if policy.actions else policy.levers)
    relations = [rule for rule in policy.relations or () if not is_blind(parse(rule))]
    return Settings(
        narrowed(policy, locks, levers=levers, relations=relations),
        narrowed(settings.preferences, {}),
    )
