"""Everything that the settings say about changes, ready to be applied to any fact."""

from collections.abc import Iterable
from functools import cached_property
from itertools import repeat
from typing import NamedTuple

import numpy as np

from counterfoil._arrays import Flags, Floats, Ints
from counterfoil._jit import Parts, jit, jit_each, stacked
from counterfoil.distance import Metric
from counterfoil.moves.domain import FeatureDomain, feature_domain
from counterfoil.moves.legal import Moves, apply_all, is_broken, narrow, permits, total_price
from counterfoil.moves.machine import STACK, Program
from counterfoil.moves.program import Source, compile_rules
from counterfoil.moves.space import Space
from counterfoil.moves.trees import column, literal, op
from counterfoil.settings import Feature, Limit, Settings, parse, without
from counterfoil.table import changed

_AGES = 1e6  # units of time, which no wait and no action takes
_NO_LIMIT = 1e300  # on prices; an infinite price is beyond it


class Violations(NamedTuple):
    """Why a row is not legal."""

    beyond: list[int]  # the columns that it changes beyond their limits
    rules: list[str]  # those that it breaks; "" for actions that rule each other out
    totals: list[str]  # "max_changes" and "budget", if it exceeds them

    def __bool__(self) -> bool:
        return bool(self.beyond or self.rules or self.totals)


class Constraints:
    """`base` is the policy's own; what the preferences leave alone is taken from it.
    What they say of a feature may be the same as in `like`, and is then taken from there.
    """

    def __init__(
        self,
        space: Space,
        settings: Settings,
        base: "Constraints | None" = None,
        like: "Constraints | None" = None,
    ) -> None:
        self.space, self.choices, self.settings, self._base = space, space.choices, settings, base
        sample, columns = space.sample, range(len(space.choices.subjects))
        for name in settings.preferences.features:
            sample.schema.position(name, "features")
        self._relaxed: dict[str, Constraints] = {}
        self.domains: list[FeatureDomain] = [self._domain(j, like) for j in columns]
        self.rules = [*settings.rules, *(settings.policy.relations or ())]
        self.program: Program = (
            base.program
            if base and not (settings.preferences.rules or self.choices.clocks.running)
            else compile_rules(sample.schema, self._rules(), space.formulas)
        )
        self.is_tied = self.choices.follows | np.isin(columns, self.program.reads)
        weights = np.array([*map(self._weight, columns)]) * ~self.choices.follows
        routes = {j: r.routes for j, r in enumerate(self.domains) if r.routes}
        self.metric = Metric(sample, routes, weights, settings.tastes.distance, space.policy.beta)

        self._grid = np.concatenate([r.values for r in self.domains])
        self._edges = np.cumsum([0, *(len(r.values) for r in self.domains)])
        self._bounds = np.array([(r.low, r.high, *r.widest) for r in self.domains], float).T.copy()
        self._units, self._most, self._most_share, self.steps = (
            np.array([getattr(r, key) for r in self.domains], float)
            for key in ("unit", "most", "most_share", "step")
        )
        self._may_fall = np.array([r.may_fall for r in self.domains])
        self._may_rise = np.array([r.may_rise for r in self.domains])
        self._is_whole = np.array([getattr(own, "whole", True) for own in sample.schema.columns])
        for j in self.program.targets:  # as many decimals as the sample has, or a step
            sizes = [sample.profiles[j].unit, self.steps[j]]
            fitting = [
                10.0**-k for k in range(7) if sizes[0] and np.round(sizes, k).tolist() == sizes
            ]
            self._units[j] = max(fitting, default=0)

    def without(self, limits: list[Limit], stated: bool = False) -> "Constraints":
        """With some of the user's limits dropped, and with `stated` the policy's too.

        The facts of a batch share the result.
        """
        if (key := repr((limits, stated))) not in self._relaxed:
            own = without(self.settings.preferences, limits)
            if stated:
                space = self.space.under(without(self.settings.policy, limits))
                self._relaxed[key] = Constraints(space, Settings(space.policy, own))
            else:
                settings = Settings(self.settings.policy, own)
                self._relaxed[key] = Constraints(self.space, settings, self._base, like=self)
        return self._relaxed[key]

    @cached_property
    def in_hindsight(self) -> "Constraints | None":
        """With the past open to have been different. None if no feature is past."""
        if not (space := self.space.in_hindsight):
            return None
        base = self._base.in_hindsight if self._base else None
        return Constraints(space, Settings(space.policy, self.settings.preferences), base)

    @cached_property
    def leaning(self) -> Floats:
        """Per column, the pull that it takes to bar the other way; infinite where none does.

        It is an assumption, so it yields to the policy's actions, prices and causes.
        """
        choices, policy = self.choices, self.settings.policy
        if not (policy.assume and self.settings.durability) or self.space.offers.is_priced:
            return np.full(len(choices.subjects), np.inf)
        is_stated = bool(policy.actions) or any(own.caused_by for own in policy.features.values())
        needed = np.where(choices.follows, np.inf if is_stated else 2.0, 1.0)
        return np.where(choices.subjects < 0, np.inf, needed)

    def around(self, fact: Floats, pulls: Floats | None = None) -> Moves:
        """With `pulls`, which are per feature, no number goes against its own."""
        return self.around_each(fact[None], None if pulls is None else pulls[None])[0]

    def around_each(self, facts: Floats, pulls: Floats | None = None) -> list[Moves]:
        return self._within(facts, self._bounds, pulls)

    def widely(self, fact: Floats) -> Moves:
        """With the bounds that a proof must cover: the real values beyond a default range too."""
        return self._within(fact[None], self._bounds[[2, 3, 2, 3]], None)[0]

    def spacing(self, k: int) -> float:
        """What a column's changed values are multiples of, or 0."""
        return float(self._units[k] == 1 if self.choices.follows[k] else self.domains[k].every)

    def listed(self, moves: Moves, k: int) -> Floats | None:
        """The values that a column may take, if they come from a list."""
        domain = self.domains[k]
        if k in self.choices.effects:
            offer = self.space.offers.open_to(moves.fact)[[*self.choices.effects].index(k)]
            return offer.sizes if offer.is_complete else None
        is_closed = moves.is_category[k] if self.choices.follows[k] else domain.is_closed
        return domain.values if is_closed else None

    def _within(self, facts: Floats, bounds: Floats, pulls: Floats | None) -> list[Moves]:
        choices, settings, facts = self.choices, self.settings, self.choices.extended(facts)
        (count, width), bounds = facts.shape, bounds[None].repeat(len(facts), axis=0)
        first, stop = (own[None].repeat(count, 0) for own in (self._edges[:-1], self._edges[1:]))
        limits = self._most, self._most_share, self._may_fall, self._may_rise
        _bind(facts, *map(repeat, limits), bounds)
        low, high, widest = bounds[:, 0], bounds[:, 1], bounds[:, 2:]
        if pulls is not None:
            pulls = pulls[:, choices.subjects]
            np.maximum(low, facts, out=low, where=pulls >= self.leaning)
            np.minimum(high, facts, out=high, where=-pulls >= self.leaning)
        if choices.wait is not None:
            for fact, own in zip(facts, high, strict=True):
                own[choices.wait] = min([own[choices.wait], *self._waits(fact, own)])
        grids: Iterable[Floats] = repeat(self._grid)
        if choices.actions:
            grids = Parts.of([*map(self._open_actions, facts, first, stop, low, high)])
        if width > choices.features:  # a wait or an action has no default range
            is_other = choices.subjects < 0
            widest[:, :, is_other] = bounds[:, :2, is_other]
        moves = stacked(
            Moves,
            {
                "fact": facts,
                "distance": self.metric.distances_from(facts),
                "low": low,
                "high": high,
                "widest": widest,
                "grid": grids,
                "first": first,
                "stop": stop,
                "holds": np.empty((count, len(self.program.rule)), bool),
                "stack": np.empty((count, STACK + width)),
            },
            units=self._units,
            is_category=choices.schema.is_category,
            is_whole=self._is_whole,
            follows=choices.follows,
            is_followed=self.is_tied,
            subjects=choices.subjects,
            features=choices.features,
            max_changes=settings.max_changes or width,
            budget=_NO_LIMIT if settings.budget is None else settings.budget,
            tariff=self.space.offers.tariff,
            program=self.program,
        )
        narrow(moves)
        return moves

    def _open_actions(
        self, fact: Floats, first: Ints, stop: Ints, low: Floats, high: Floats
    ) -> Floats:
        """Fills in the actions' places. Returns the grid, with the sizes that the fact may take."""
        offers, at = self.space.offers.open_to(fact), [*self.choices.actions.values()]
        edges = len(self._grid) + np.cumsum([0, *(len(offer.sizes) for offer in offers)])
        first[at], stop[at] = edges[:-1], edges[1:]
        low[at] = np.maximum(low[at], [offer.low for offer in offers])
        high[at] = np.minimum(high[at], [offer.high for offer in offers])
        return np.concatenate([self._grid, *(offer.sizes for offer in offers)])

    def calculate(self, rows: Floats) -> None:
        """Work out every derived feature of `rows`, which need not be variations of a fact."""
        unlike_any = np.full(rows.shape[1], np.inf)
        apply_all(
            self.around(rows[0])._replace(fact=unlike_any, program=self.space.calculation), rows
        )

    def inputs(self, of: str | int) -> list[int]:
        """The columns that a rule reads, or the formula of the column at a position."""
        program, starts = self.program, self.program.first_read
        if isinstance(of, str):
            own = np.flatnonzero(program.rule == (self.rules.index(of) if of else -2))
        else:
            own = np.flatnonzero(program.targets == of)
        return [int(j) for k in own for j in program.reads[starts[k] : starts[k + 1]]]

    def violations(self, moves: Moves, row: Floats) -> Violations:
        """Of a row whose choices have been applied."""
        beyond, broken = np.zeros(len(row), bool), np.zeros(len(moves.program.rule), bool)
        _check(moves, row, beyond, broken)
        made = self.choices.made(row, moves.fact)
        for j in (*made, *self.choices.clocks.running):
            beyond[j] |= row[j] != moves.fact[j] and self.is_off_step(row, j)
        rules = [self.rules[i] for i in moves.program.rule[broken] if i < len(self.rules)]
        rules += [""] * bool(broken.any() and not (rules or beyond.any()))
        totals = ["max_changes"] * (len(made) > moves.max_changes)
        totals += ["budget"] * (total_price(moves, row) > moves.budget * (1 + 1e-12))
        return Violations(np.flatnonzero(beyond).tolist(), list(dict.fromkeys(rules)), totals)

    def is_off_step(self, row: Floats, j: int) -> bool:
        """By more than round-off."""
        times = row[j] / self.steps[j] if self.steps[j] else 0.0
        return bool(abs(times - np.round(times)) > min(1e-6 * max(abs(times), 1), 1e-3))

    def is_crossed(self, limit: Limit, moves: Moves, steps: list[Floats]) -> bool:
        """Whether the steps to a foil, which was found without this limit, make use of that."""
        (name, key, value), row, choices = limit, steps[-1], self.choices
        if key == "rules":
            return any(value in self.violations(moves, step).rules for step in steps)
        beyond, _, totals = self.violations(moves, row)
        if key == "levers":
            return any(not self.settings.policy.is_lever(choices.name(j)) for j in beyond)
        if name is None:
            own = choices.wait if key == "longest_wait" else choices.actions.get(value)
            return key in totals or (key in ("longest_wait", "actions") and own in beyond)
        domain, now = self.domains[j := choices.schema.position(name, key)], moves.fact[j]
        is_past = {"min": row[j] < domain.low, "max": row[j] > domain.high}
        is_past["direction"] = not (domain.may_rise if row[j] > now else domain.may_fall)
        if key == "forbid":  # it may only have made the way longer
            return bool(changed(row, moves.fact)[j])
        return j in beyond and bool(is_past.get(key, True))

    def _rules(self) -> list[Source]:
        """The stated ones and the relations, then those that have no text."""
        stated = [Source(parse(text), f"In the rule {text!r}") for text in self.settings.rules]
        steps = []
        for j in self.choices.clocks.running:
            if self.domains[j].step:
                own, step = column(self.choices.name(j)), literal(self.domains[j].step)
                is_on_step = op("==", op("*", op("round", op("/", own, step)), step), own)
                steps.append(Source(op("or", op("not", op("changed", own)), is_on_step), "step"))
        return [*stated, *self.space.relations, *self.space.exclusions, *steps]

    def _domain(self, k: int, like: "Constraints | None") -> FeatureDomain:
        choices, settings, base = self.choices, self.settings, self._base
        if (j := choices.subjects[k]) < 0:
            return self._other_domain(k)
        layers = settings.layers(name := choices.name(j))
        if like and like.settings.preferences.feature(name) is layers[1]:
            return like.domains[k]
        if base and layers[1].model_fields_set <= {"weight", "immutable"}:
            return base.domains[k].locked() if layers[1].immutable else base.domains[k]
        sample, chain = self.space.sample, self.space.chains.get(j)
        domain = feature_domain(sample.schema.columns[j], sample.profiles[j], chain, layers)
        return domain if choices.follows[k] or settings.policy.is_lever(name) else domain.locked()

    def _other_domain(self, k: int) -> FeatureDomain:
        """An action's sizes depend on the fact, so `around` adds them."""
        choices, policy, sample = self.choices, self.settings.policy, self.space.sample
        if k == choices.passed != choices.wait:
            return FeatureDomain(low=0.0, high=_AGES, widest=(0.0, _AGES))
        if k != choices.wait:
            action = self.settings.action(choices.name(k).removeprefix("actions."))
            step = action.size.step or 0.0 if action.size else 1.0
            sizes = FeatureDomain(low=0.0, high=np.inf, step=step, every=step, widest=(0, np.inf))
            return FeatureDomain() if action.allowed is False else sizes
        is_open = policy.levers is None and not policy.actions
        if not (is_open or any(policy.is_lever(choices.name(j)) for j in choices.clocks.moved)):
            return FeatureDomain()
        longest = self.settings.longest_wait
        limit = Feature(max=choices.clocks.length(longest)) if longest else Feature()
        return feature_domain(
            sample.schema.columns[k], sample.profiles[k], None, (Feature(), limit)
        )

    def _weight(self, k: int) -> float:
        choices, settings = self.choices, self.settings
        if k == choices.wait:  # waiting is as hard as the hardest clock is to change
            names = map(choices.name, choices.clocks.moved)
            said = (name for name in names if any(own.weight for own in settings.layers(name)))
            return max(map(settings.weight, said), default=1.0)
        if k in choices.effects:
            return settings.action(choices.name(k).removeprefix("actions.")).weight or 1.0
        return settings.weight(choices.name(k))

    def _waits(self, fact: Floats, high: Floats) -> list[float]:
        """The time in which each clock that nothing else moves reaches its limit."""
        clocks, moved = (
            self.choices.clocks,
            {j for own in self.choices.effects.values() for j in own},
        )
        return [
            ((np.floor(high[j]) + 0.999 if clock.is_whole else high[j]) - fact[j]) / clock.rate
            for j, clock in clocks.running.items()
            if clocks.runs(j, fact) and (high[j] == -np.inf or not (clock.reset_by or j in moved))
        ]


@jit_each
def _bind(
    fact: Floats, most: Floats, share: Floats, may_fall: Flags, may_rise: Flags, bounds: Floats
) -> None:
    """Apply the limits that start from the fact's own value to each pair of bounds."""
    for k in range(0, len(bounds), 2):
        low, high = bounds[k], bounds[k + 1]
        for j in range(len(fact)):
            own = fact[j]
            if own != own:
                if min(most[j], share[j]) < np.inf:
                    high[j] = -np.inf  # no change from an unknown value is known to be small
                continue
            room = min(most[j], share[j] * abs(own) if share[j] < np.inf else np.inf) * (1 + 1e-13)
            low[j] = max(low[j], own - room if may_fall[j] else own)
            high[j] = min(high[j], own + room if may_rise[j] else own)


@jit
def _check(moves: Moves, row: Floats, beyond: Flags, broken: Flags) -> None:
    for j in range(len(row)):
        beyond[j] = not permits(moves, j, row[j])
    for clause in range(len(moves.program.targets), len(broken)):
        broken[clause] = is_broken(moves, clause, row)
