"""The search for the cheapest choices of what to share that keep the decision.

A beam grows choices on a surrogate of the model. The model then checks the most promising ones in
rounds; each round teaches the surrogate, and adds the neighbours of the best choices so far.
"""

from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

import numpy as np

from counterfoil._arrays import Flags, Floats, Ints
from counterfoil.disclosure.donors import chunks
from counterfoil.disclosure.forecast import Forecast, leads
from counterfoil.disclosure.forecaster import Forecaster
from counterfoil.disclosure.surrogate import SafetyGuess

_BEAM, _BRANCHES = 4, 16
_CHECKS_PER_ROUND = 24
_ROUNDS, _PATIENCE = 9, 2
_PROBES_PER_FEATURE, _PROBED_CELLS = 100, 5_000_000

Subset = frozenset[int]  # the shared features


class Checked(NamedTuple):
    shared: Flags
    confidence: float
    cost: float
    suffices: bool


class SubsetSearch:
    """One search, between the required features and all that the person would share."""

    def __init__(self, forecaster: Forecaster, costs: Floats, confidence: float) -> None:
        self._forecaster, self._wanted = forecaster, confidence
        self._costs, questionnaire = costs, forecaster.donors.questionnaire
        self._allowed = frozenset(np.flatnonzero(forecaster.person.shared).tolist())
        self._required = frozenset(np.flatnonzero(questionnaire.required).tolist())
        self._surrogate = SafetyGuess(forecaster.donors, confidence)
        self._candidates: dict[Subset, Ints] = {}  # with their donors
        self._checked: dict[Subset, Checked] = {}
        self._grown: set[Subset] = set()

    def run(self, count: int) -> tuple[Forecast, list[Checked]]:
        """The decision, and up to `count` choices, cheapest first; none contains another."""
        person = self._forecaster.person
        ends = [self._required, self._allowed]
        self._add(ends)
        known = person.supplied & self._forecaster.donors.questionnaire.is_question
        decision, *forecasts = self._forecaster.many(np.vstack([known, self._flags(ends)]))
        self._label, self._certainty = decision.label, decision.confidence or 0.0
        self._wanted = min(self._wanted, self._certainty)
        self._record(ends, forecasts)
        if not self._checked[self._required].suffices and self._required != self._allowed:
            self._probe()
            self._check(self._beam_search())
            self._improve()
            self._diversify(count)
        best = self._minimal()[:count] or [max(self._checked, key=self._confidence_and_cost)]
        return decision, [self._checked[choice] for choice in best]

    def _probe(self) -> None:
        """Teach the surrogate with random choices."""
        donors = self._forecaster.donors
        rng, features = np.random.default_rng(donors.engine.seed), len(self._costs)
        count = min(_PROBES_PER_FEATURE * len(self._allowed), _PROBED_CELLS // features)
        most, least = self._flags([self._allowed, self._required])
        own = (rng.random((count, features)) < rng.random((count, 1))) & most | least
        givers = rng.integers(len(donors.matrix), size=count)
        fact = self._forecaster.only(most[None])
        answers = donors.ask(fact, np.zeros(count, np.int64), own, donors.matrix[givers])
        self._surrogate.learn(own, givers, leads(answers, self._label))

    def _beam_search(self) -> list[Subset]:
        """The beam's best choice of each size, until they look amply safe."""
        beam, best_by_size, safe = [self._required], [], 0
        while beam[0] != self._allowed and safe < 3:
            grown = list({c | {j}: None for c in beam for j in self._most_useful(c)})
            safety, spent = self._safety(grown), self._cost(grown)
            gain = safety - self._safety([self._required])
            ranks = np.argsort(-gain / (spent - self._cost([self._required]) + 1e-9), kind="stable")
            beam = [grown[i] for i in ranks[: _BEAM if len(self._allowed) <= 50 else 1]]
            best_by_size.append(beam[0])
            safe += safety[ranks[0]] > 0
        places = np.linspace(
            0, len(best_by_size) - 1, min(len(best_by_size), _CHECKS_PER_ROUND // 2)
        )
        return [best_by_size[round(place)] for place in places]

    def _improve(self) -> None:
        idle = 0
        for _ in range(_ROUNDS):
            best = next(iter(self._minimal()), None)
            bound = np.inf if best is None else self._checked[best].cost
            misses = sorted(
                (c for c, checked in self._checked.items() if checked.cost < bound),
                key=self._confidence_and_cost,
            )
            self._grow([*self._minimal()[:2], *misses[-2:]])
            cheaper = [
                c for c in self._candidates if self._rank(c) < self._rank(best or self._allowed)
            ]
            pruned = self._pruned(best) if best and idle else []
            self._check([*pruned, *self._promising(cheaper, _CHECKS_PER_ROUND - len(pruned))])
            idle = idle + 1 if next(iter(self._minimal()), None) == best else 0
            if idle == _PATIENCE:
                return

    def _diversify(self, count: int) -> None:
        """Look for other choices, and take from them what they do not need."""
        for turn in range(3 if count > 1 else 0):
            found = self._minimal()
            self._grow(found[:count])
            others = [c for c in self._candidates if not any(f <= c for f in found)]
            pruned = [less for choice in found[:count] for less in self._pruned(choice)]
            is_short = len(found) < count and turn < 2
            self._check(self._promising(others if is_short else pruned, _CHECKS_PER_ROUND))

    def _grow(self, choices: Iterable[Subset]) -> None:
        """Add their neighbours: with one feature less, one more, or one exchanged."""
        worth = self._worth()
        for choice in [c for c in choices if c not in self._grown]:
            self._grown.add(choice)
            spare = sorted(choice - self._required, key=lambda j: (worth[j], j))[:_BRANCHES]
            less = [choice, *(choice - {j} for j in spare)]
            self._add(less)
            self._add([c | {j} for c, j in product(less, self._most_useful(choice))])
            while spare:  # also drop the least useful features one after another
                choice = choice - {spare.pop(0)}
                self._add([choice])

    def _worth(self) -> Floats:
        """Of sharing each feature, for its sensitivity."""
        return self._surrogate.harm / (self._costs + 1e-9)

    def _most_useful(self, choice: Subset) -> list[int]:
        worth = self._worth()
        return sorted(self._allowed - choice, key=lambda j: (-worth[j], j))[:_BRANCHES]

    def _pruned(self, choice: Subset) -> list[Subset]:
        less = [choice - {j} for j in sorted(choice - self._required)]
        return self._promising(less, _CHECKS_PER_ROUND)

    def _promising(self, choices: list[Subset], count: int) -> list[Subset]:
        """Unchecked choices: the cheapest that look safe, and then the safest."""
        choices = [c for c in dict.fromkeys(choices) if c not in self._checked]
        if not choices:
            return []
        safety = self._safety(choices)
        by_cost = np.lexsort((-safety, self._cost(choices)))
        order = [*by_cost[safety[by_cost] > 0][: count // 2], *np.argsort(-safety, kind="stable")]
        return [choices[i] for i in dict.fromkeys(order)][:count]

    def _check(self, choices: list[Subset]) -> None:
        if not (choices := [c for c in dict.fromkeys(choices) if c not in self._checked]):
            return
        flags, chosen = self._flags(choices), np.array([self._candidates[c] for c in choices])
        forecasts = self._forecaster.many(flags, chosen)
        self._record(choices, forecasts)
        whole = [i for i, f in enumerate(forecasts) if len(f.weights) == chosen.shape[1]]
        if whole:
            self._surrogate.learn(
                np.repeat(flags[whole], chosen.shape[1], axis=0),
                chosen[whole].ravel(),
                np.concatenate([forecasts[i].leads(self._label) for i in whole]),
            )

    def _record(self, choices: list[Subset], forecasts: list[Forecast]) -> None:
        parts = zip(choices, self._flags(choices), self._cost(choices), forecasts, strict=True)
        for choice, shared, cost, forecast in parts:
            # Sharing less can look surer, but only by leaving out what speaks against the outcome.
            confidence = min(float(forecast.chances[self._label]), self._certainty)
            suffices = confidence >= self._wanted and forecast.label == self._label
            self._checked[choice] = Checked(shared, confidence, float(cost), suffices)

    def _minimal(self) -> list[Subset]:
        enough = [choice for choice, checked in self._checked.items() if checked.suffices]
        minimal = [c for c in enough if not any(other < c for other in enough)]
        return sorted(minimal, key=lambda c: (self._rank(c), -self._checked[c].confidence))

    def _rank(self, choice: Subset) -> tuple[float, int]:
        return round(sum(self._costs[j] for j in choice), 9), len(choice)

    def _confidence_and_cost(self, choice: Subset) -> tuple[float, float]:
        return self._checked[choice].confidence, -self._checked[choice].cost

    def _safety(self, choices: list[Subset]) -> Floats:
        self._add(choices)
        flags, chosen = self._flags(choices), np.array([self._candidates[c] for c in choices])
        chosen = chosen[:, : self._forecaster.near_count]
        parts = chunks(len(choices), chosen.shape[1] * flags.shape[1])
        return np.concatenate([self._surrogate.safety(flags[p], chosen[p]) for p in parts])

    def _add(self, choices: list[Subset]) -> None:
        if new := [c for c in dict.fromkeys(choices) if c not in self._candidates]:
            self._candidates |= zip(new, self._forecaster.choose(self._flags(new)), strict=True)

    def _flags(self, choices: list[Subset]) -> Flags:
        flags = np.zeros((len(choices), len(self._costs)), bool)
        for row, choice in zip(flags, choices, strict=True):
            row[list(choice)] = True
        return flags

    def _cost(self, choices: list[Subset]) -> Floats:
        return np.asarray(np.round(self._flags(choices) @ self._costs, 9))
