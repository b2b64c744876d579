"""Set-up: everything that is fitted once to the model, the sample and the policy."""

from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np

from counterfoil._arrays import Flags, Floats
from counterfoil.core import Core
from counterfoil.density.coherence import NEIGHBOUR_ROWS, Coherence
from counterfoil.density.outcomes import outcome_columns
from counterfoil.distance import Chain, estimate_chains
from counterfoil.errors import SettingsError, suggest
from counterfoil.explainer.fingerprints import behaviour, digest, fingerprints
from counterfoil.explainer.retyping import retyped
from counterfoil.explainer.rivals import disagreement, learn_rival
from counterfoil.model import Answers, BlackBox, Oracle, schema_for
from counterfoil.model.influence import unread_columns
from counterfoil.moves.clocks import with_clock_limits
from counterfoil.search import Engine
from counterfoil.search.durability import Noise
from counterfoil.search.engine import Reading
from counterfoil.search.responses import Responses
from counterfoil.settings import (
    Policy,
    Settings,
    assume,
    check_adjustable,
    load,
)
from counterfoil.table import Records, Sample, Schema, Table, draw
from counterfoil.table.glances import glances
from counterfoil.table.identities import with_identities
from counterfoil.table.regrouping import regroup
from counterfoil.table.relations import with_relations

# The keys of a feature that decide how the sample is read, and what is estimated from it.
_TYPING = ("kind", "ignore", "order", "missing")
_SHAPING = (*_TYPING, "kernel", "bandwidth", "frequencies", "reweight")


class Drawn(NamedTuple):
    """The user's rows in random order, and the generator as drawing them left it."""

    table: Table
    weights: Floats
    rng: np.random.Generator


class Estimates(NamedTuple):
    """What the sample shows. Of its rows, only those that the search uses."""

    sample: Sample
    coherence: Coherence
    chains: dict[int, Chain]

    @classmethod
    def of(cls, sample: Sample, policy: Policy, rng: np.random.Generator, aside: Flags) -> Self:
        coherence = Coherence(sample, policy, rng, aside)
        chains = estimate_chains(sample, coherence.kde, policy)
        first = slice(NEIGHBOUR_ROWS)
        kept = replace(sample, matrix=sample.matrix[first], weights=sample.weights[first])
        return cls(kept, coherence, chains)


class Stability(NamedTuple):
    """What tells whether a foil will last: the model's own noise, and its rivals."""

    noise: Noise
    reading: Reading
    rivals: tuple[Oracle, ...]
    fingerprints: list[str]  # of the rivals


@dataclass(frozen=True)
class FittedState:
    policy: Policy  # as it was given
    seed: int
    rows: Records  # of the sample, as the model takes them
    estimates: Estimates
    oracle: Oracle
    answers: Answers  # for `rows`
    is_unread: Flags  # per feature
    drawn: Drawn | None = None  # a saved explainer has left them behind
    stability: Stability | None = None

    @classmethod
    def of(cls, model: Any, data: Any, policy: Policy, sample_weight: Any, seed: int) -> Self:
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise SettingsError(f"seed must be a whole number from 0 up, not {seed!r}.")
        rng, box = np.random.default_rng(seed), BlackBox(model)
        return cls._from(Drawn(*draw(data, sample_weight, rng), rng), box, policy, int(seed))

    @classmethod
    def _from(cls, drawn: Drawn, box: BlackBox, given: Policy, seed: int) -> Self:
        schema = schema_for(drawn.table, box, given)
        policy, _ = resolve(given, schema)
        records = schema.read(drawn.table)
        rows = records.take(slice(NEIGHBOUR_ROWS))
        oracle, answers = Oracle.learn(box, rows, policy.outcome)
        sample = Sample.of(schema, records.matrix, drawn.weights)
        return cls.estimated(given, seed, rows, sample, oracle, answers, drawn)

    @classmethod
    def estimated(
        cls,
        given: Policy,
        seed: int,
        rows: Records,
        sample: Sample,
        oracle: Oracle,
        answers: Answers,
        drawn: Drawn | None = None,
    ) -> Self:
        """With all that is learnt once the model has answered `rows`, the sample's first."""
        rng = deepcopy(drawn.rng) if drawn else np.random.default_rng(seed)
        is_unread = unread_columns(oracle, rows, sample.without_rare_values())
        aside = outcome_columns(sample, is_unread, answers.scores)
        estimates = Estimates.of(sample, resolve(given, sample.schema)[0], rng, aside)
        return cls(given, seed, rows, estimates, oracle, answers, is_unread, drawn)

    def with_policy(self, policy: Policy) -> Self:
        """The same as learning under another policy, but only what that changes is done again."""
        schema, box = self.rows.schema, self.oracle.box
        before, after = _shaping(self.policy), _shaping(policy)
        if self.drawn is None:  # a saved explainer learns again from the rows that it kept
            rows = retyped(self.rows, self.policy, policy)
            if rows is not self.rows or _shaping(self.policy, _TYPING) != _shaping(policy, _TYPING):
                sample = Sample.of(rows.schema, rows.matrix, self.estimates.sample.weights)
                oracle, answers = Oracle.learn(box, rows, policy.outcome)
                return self.estimated(policy, self.seed, rows, sample, oracle, answers)
        elif (
            before != after
            or schema_for(self.drawn.table, box, policy, schema).columns != schema.columns
        ):
            return self._from(self.drawn, box, policy, self.seed)
        if policy.outcome == self.policy.outcome:
            return replace(self, policy=policy)
        oracle, answers = Oracle.learn(box, self.rows, policy.outcome)
        return replace(self, policy=policy, oracle=oracle, answers=answers)

    def with_stability(self, rivals: tuple[Any, ...]) -> Self:
        """With its stability, which holds for as long as the model's answers do."""
        if self.stability and self.stability.noise.answers is self.answers:
            return self
        sample, outcome = self.estimates.sample, self.policy.outcome
        responses = Responses.of(self.oracle, self.rows, sample, self.answers)
        kept, decision = sample.without_rare_values(), self.oracle.decision
        common = self.rows.take(kept)  # the same rows in a saved file
        learnt = [learn_rival(k, m, self.oracle, common, outcome) for k, m in enumerate(rivals, 1)]
        marks = [behaviour(answers, oracle.decision) for oracle, answers in learnt]
        oracles, is_odds = tuple(oracle for oracle, _ in learnt), decision.kind == "probability"
        versions = [self.answers.take(kept), *(answers for _, answers in learnt)]
        apart = disagreement(versions, is_odds) if learnt and decision.kind != "label" else 0.0
        noise = Noise(sample, self.answers, responses, self.estimates.coherence.sample_size, apart)
        noise.fit_neighbours(is_odds)
        return replace(
            self, stability=Stability(noise, Reading(self.oracle, self.rows), oracles, marks)
        )

    def assemble(self) -> Core:
        assert self.stability is not None
        noise, reading, rivals, marks = self.stability
        sample, coherence, chains = self.estimates
        policy, assumptions = resolve(self.policy, sample.schema, sample)
        if policy.assume and policy.relations is None:
            policy = with_relations(
                policy, sample.relations, compress(sample.schema.names, coherence.aside)
            )
        engine = Engine(
            self.oracle,
            sample,
            self.answers,
            coherence,
            chains,
            Settings(policy),
            self.seed,
            noise,
            reading,
            self.is_unread,
            rivals,
        )
        prints = fingerprints(engine) | ({"rivals": digest(marks)} if marks else {})
        return Core.of(engine, assumptions, prints)


def resolve(
    policy: Policy, schema: Schema, sample: Sample | None = None
) -> tuple[Policy, dict[str, str]]:
    """The policy checked against the columns, with its assumptions written in, and those.

    Nothing is assumed without a `sample`.
    """
    policy = load(regroup(policy, schema))
    for name in policy.features:
        if name not in (known := [*schema.names, *schema.layout.keys]):
            raise SettingsError(
                f"features.{name}: the sample has no such column. {suggest(name, known)}"
            )
    check_adjustable(policy, schema.names)
    policy, formulas = with_identities(policy, sample.identities if sample else ())
    policy, guesses = assume(policy, glances(sample) if sample else ())
    return with_clock_limits(policy, schema), {**guesses, **formulas}


def _shaping(policy: Policy, but: tuple[str, ...] = ()) -> dict[str, Any]:
    return {
        f"features.{name}.{key}": value
        for name, feature in policy.features.items()
        for key, value in feature.model_dump(include=set(_SHAPING), exclude_defaults=True).items()
        if key not in but
    }
