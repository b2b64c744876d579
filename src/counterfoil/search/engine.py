"""Runs a search method on a batch of facts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import blake2b
from math import inf

import numpy as np

from counterfoil._arrays import Flags, Floats
from counterfoil.density import Coherence
from counterfoil.distance import Chain
from counterfoil.errors import ModelError
from counterfoil.model import Answers, Goal, Oracle, Target
from counterfoil.model.oracle import BY_CHANCE, Ask, refuse_gaps
from counterfoil.moves import Space
from counterfoil.search import auto, lockstep
from counterfoil.search.confirm import confirm
from counterfoil.search.findings import Finding
from counterfoil.search.job import Job, Outcome
from counterfoil.search.lockstep import Asking
from counterfoil.search.papers import Becker, Foerster, Method, Wachter, conclude
from counterfoil.search.problem import Problem
from counterfoil.settings import Settings
from counterfoil.table import Records, Sample

PAPERS: dict[str, Method] = {"foerster": Foerster(), "wachter": Wachter(), "becker": Becker()}
METHODS = ("auto", *PAPERS)


@dataclass(frozen=True)
class Query:
    """What is asked about one fact."""

    target: Target
    space: Space
    n: int = 1
    method: str | Method = "auto"
    shown: tuple[Floats, ...] = ()  # foils that must not come again
    deadline: float = inf


@dataclass(frozen=True)
class Engine:
    """Everything that was learnt from the sample. It keeps nothing of any query."""

    oracle: Oracle
    sample: Sample
    answers: Answers  # for the sample's first rows
    coherence: Coherence
    chains: Mapping[int, Chain]
    settings: Settings  # of the policy alone
    seed: int

    def __post_init__(self) -> None:
        _ = self.base  # a policy that does not fit the columns fails at once

    @cached_property
    def base(self) -> Space:
        return Space(self.sample, self.chains, self.settings)

    @cached_property
    def _strides(self) -> Floats:
        features = map(self.settings.policy.feature, self.sample.schema.names)
        pairs = zip(features, self.sample.profiles, strict=True)
        return np.array([feature.sampling_bandwidth or profile.scale for feature, profile in pairs])

    @cached_property
    def _is_whole(self) -> Flags:
        return np.array([getattr(column, "whole", True) for column in self.sample.schema.columns])

    def space(self, settings: Settings) -> Space:
        if not settings.preferences.model_fields_set:
            return self.base
        return Space(self.sample, self.chains, settings, self.base)

    def knowing(self, targets: Sequence[Target]) -> "Engine":
        """An engine that knows the targets' labels, where the sample could not show them."""
        decision = self.oracle.decision
        if decision.closed:
            return self
        decision = decision.knowing([t.label for t in targets if t.label is not None])
        padding = ((0, 0), (0, len(decision.labels) - self.answers.scores.shape[1]))
        scores = np.pad(self.answers.scores, padding)
        answers = Answers(scores, scores, self.answers.decided)
        return replace(self, oracle=replace(self.oracle, decision=decision), answers=answers)

    def find(self, facts: Records, queries: Sequence[Query]) -> list[Finding]:
        """Search with the quick model, and again with the exact one wherever that disagrees."""
        findings: dict[int, Finding] = {}
        exact = self.oracle.exact(facts)
        for ask in (self.oracle.quick(facts), exact):
            if left := [i for i in range(len(facts)) if i not in findings]:
                findings |= self._attempt(facts, {i: queries[i] for i in left}, ask, exact)
        if len(findings) < len(facts):
            raise ModelError(BY_CHANCE)
        return [findings[i] for i in range(len(facts))]

    def _attempt(
        self, facts: Records, queries: dict[int, Query], ask: Ask, exact: Ask
    ) -> dict[int, Finding]:
        positions = np.array(list(queries))
        answers = ask(facts.matrix[positions], positions)
        refuse_gaps(answers, facts, "the facts", positions)
        jobs = {
            i: self._job(facts, i, query, answers.take(slice(k, k + 1)))
            for k, (i, query) in enumerate(queries.items())
        }
        unmet = [i for i, job in jobs.items() if not job.goal.is_met(job.answers)[0]]
        outcomes = lockstep.run({i: _search(queries[i].method, jobs[i]) for i in unmet}, ask)
        nothing = Outcome([], None, exhausted=False, timed_out=False)
        checks = {
            i: confirm(job, outcomes.get(i, nothing), self.coherence) for i, job in jobs.items()
        }
        return {i: finding for i, finding in lockstep.run(checks, exact).items() if finding}

    def _job(self, facts: Records, position: int, query: Query, answers: Answers) -> Job:
        fact = facts.matrix[position]
        values = np.where(fact == fact, fact + 0.0, np.inf).tobytes()
        digest = blake2b(values + str(self.seed).encode(), digest_size=7).digest()
        return Job(
            problem=Problem.of(fact, query.space, self.coherence),
            space=query.space,
            goal=Goal.of(query.target, self.oracle.decision, answers),
            answers=answers,
            n=query.n,
            shown=np.array(query.shown, float).reshape(-1, len(fact)),
            seed=int.from_bytes(digest),
            deadline=query.deadline,
            strides=self._strides,
            is_whole=self._is_whole,
            sample=self.sample.matrix,
            sample_answers=self.answers,
            kde=self.coherence.kde,
            facts=facts,
            position=position,
        )


def _search(method: str | Method, job: Job) -> Asking[Outcome]:
    if method == "auto":
        return auto.search(job)
    return conclude(PAPERS[method] if isinstance(method, str) else method, job)
