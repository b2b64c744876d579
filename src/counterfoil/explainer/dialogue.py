"""Answers requests: foils, the limits to relax where there are none, and what-if."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import Any

import numpy as np

from counterfoil.errors import DataError, SettingsError, suggest
from counterfoil.explainer.learning import regroup
from counterfoil.model import Goal, Target
from counterfoil.model.oracle import refuse_chance, refuse_gaps
from counterfoil.moves.space import with_derived
from counterfoil.results import Case, Change, Context, Explanation, Request, WhatIf
from counterfoil.results.narrator import UNUSUAL, Narrator
from counterfoil.results.parts import Reader
from counterfoil.results.wording import Wording
from counterfoil.search import Engine, Query, Status
from counterfoil.search.confirm import locate
from counterfoil.search.engine import METHODS
from counterfoil.settings import Limit, Settings, SettingsLike, own_limits, without
from counterfoil.table import Records, Sample

MAX_FOILS = 50
_MOST_LIMITS_TRIED_ALONE = 40


@dataclass(frozen=True)
class Dialogue:
    engine: Engine
    context: Context

    @property
    def sample(self) -> Sample:
        return self.engine.sample

    def regroup(self, preferences: SettingsLike) -> SettingsLike:
        return regroup(preferences, self.context.schema)

    def settings(self, preferences: SettingsLike) -> Settings:
        if preferences is None or (isinstance(preferences, Mapping) and not preferences):
            return self.engine.settings
        return Settings(self.engine.settings.policy, self.regroup(preferences))

    def knowing(self, targets: Sequence[Target]) -> "Dialogue":
        engine = self.engine.knowing(targets)
        return (
            self
            if engine is self.engine
            else Dialogue(engine, replace(self.context, decision=engine.oracle.decision))
        )

    def answer(self, fact: Records, request: Request) -> Explanation:
        informed = self.knowing([request.target])
        (case,) = informed.cases(fact, [request], deadline(request.time_limit))
        return Explanation(fact, case, informed.context, self)

    def cases(self, facts: Records, requests: Sequence[Request], until: float) -> list[Case]:
        cases = self._find(facts, dict(enumerate(requests)), until)
        failed = (Status.NOT_FOUND, Status.IMPOSSIBLE)
        stuck = {
            i: c.request
            for i, c in cases.items()
            if c.finding.status in failed and own_limits(c.request.settings.preferences)
        }
        for i, relaxed in (self._relax(facts, stuck, until) if stuck else {}).items():
            cases[i] = replace(cases[i], relaxed=tuple(relaxed))
        return list(cases.values())

    def what_if(self, fact: Records, edits: Mapping[Any, Any], request: Request) -> WhatIf:
        if not isinstance(edits, Mapping):
            raise DataError(
                f"Edits are a dict of columns and their new values, not {type(edits).__name__}."
            )
        informed, settings, schema = self.knowing([request.target]), request.settings, fact.schema
        engine, decision = informed.engine, informed.context.decision
        for name in map(str, edits):
            if formula := settings.policy.feature(name).derived:
                raise SettingsError(
                    f"{name!r} follows from {formula!r}. Edit those columns instead."
                )
        edited, space = fact.edited(edits), engine.space(settings)
        moves, rows, first = space.around(fact.matrix[0]), edited.matrix.copy(), np.zeros(1, int)
        with_derived(moves, rows)
        before = engine.oracle.exact(fact)(fact.matrix, first)
        twice = engine.oracle.exact(edited)(rows[[0, 0]], first[[0, 0]])
        refuse_chance(after := twice.take([0]), twice.take([1]))
        refuse_gaps(before, fact, "the facts", first)
        refuse_gaps(after, edited, "the edited facts", first)
        is_aimless = request.target == Target() and len(decision.labels) < 2
        anything = Target(decision.labels[0]) if decision.labels else Target(min=-inf)
        goal = Goal.of(anything if is_aimless else request.target, decision, before)

        start = Reader(fact, decision, goal, settings.policy).step(
            locate(fact.matrix, before, engine.coherence)[0], fact.matrix[0]
        )
        end = Reader(edited, decision, goal, settings.policy).step(
            locate(rows, after, engine.coherence)[0], rows[0]
        )
        shown = {name: edited.value(0, j, rows[0, j]) for j, name in enumerate(schema.names)}
        changes = [
            Change(name, old, shown[name])
            for j, name in enumerate(schema.names)
            if (old := fact.value(0, j)) != shown[name]
        ]
        beyond, broken = space.violations(moves, rows[0])
        clashes = engine.coherence.clashes(rows[0]) if end.typicality < UNUSUAL else []
        return WhatIf(
            **vars(replace(end, changes=changes)),
            fact=start,
            reached=None if is_aimless else bool(goal.is_met(after)[0]),
            clashes=[tuple(schema.names[j] for j in clash) for clash in clashes],
            beyond_limits=[schema.names[j] for j in beyond],
            broken_rules=broken,
            narrator=Narrator(Wording(informed.context, settings), goal),
            shown=shown,
        )

    def _find(
        self, facts: Records, requests: Mapping[int, Request], until: float
    ) -> dict[int, Case]:
        """The case of each request, by the position of its fact."""
        if not requests:
            return {}
        spaces, queries = {}, []
        for request in requests.values():
            _check(request)
            if request.settings not in spaces:
                spaces[request.settings] = self.engine.space(request.settings)
            space = spaces[request.settings]
            queries.append(
                Query(request.target, space, int(request.n), request.method, request.shown, until)
            )
        some = facts if len(requests) == len(facts) else facts.take(list(requests))
        findings = self.engine.find(some, queries)
        return {
            i: Case(request, finding)
            for (i, request), finding in zip(requests.items(), findings, strict=True)
        }

    def _relax(
        self, facts: Records, stuck: Mapping[int, Request], until: float
    ) -> dict[int, list[tuple[list[Limit], Case]]]:
        """Limits whose removal gives a foil: each one that does so alone, else a few together."""

        def succeed(dropped: Mapping[int, list[Limit]]) -> dict[int, tuple[list[Limit], Case]]:
            requests = {}
            for i, some in dropped.items():
                settings = self.settings(without(stuck[i].settings.preferences, some))
                requests[i] = replace(stuck[i], settings=settings, n=1)
            cases = self._find(facts, requests, until)
            return {i: (dropped[i], case) for i, case in cases.items() if case.finding.foils}

        limits = {i: own_limits(request.settings.preferences) for i, request in stuck.items()}
        together = succeed(limits)
        alone: dict[int, list[tuple[list[Limit], Case]]] = {i: [] for i in together}
        turns = range(min(max(map(len, limits.values())), _MOST_LIMITS_TRIED_ALONE))
        for k in turns:
            for i, found in succeed(
                {i: [limits[i][k]] for i in together if k < len(limits[i]) > 1}
            ).items():
                alone[i].append(found)
        for k in turns:  # put back each limit that a foil can live with
            left = {
                i: [x for x in together[i][0] if x != limits[i][k]]
                for i in together
                if not alone[i] and k < len(limits[i])
            }
            together |= succeed({i: some for i, some in left.items() if some})
        return {
            i: sorted(alone[i], key=lambda r: r[1].finding.foils[0].cost or 0) or [together[i]]
            for i in together
        }


def deadline(time_limit: float | None) -> float:
    if time_limit is not None and not (isinstance(time_limit, int | float) and time_limit >= 0):
        raise SettingsError(f"time_limit is a number of seconds, not {time_limit!r}.")
    return inf if time_limit is None else time.monotonic() + time_limit


def _check(request: Request) -> None:
    if not isinstance(request.n, int | np.integer) or not 1 <= request.n <= MAX_FOILS:
        raise SettingsError(f"n must be a whole number from 1 to {MAX_FOILS}, not {request.n!r}.")
    if not callable(request.method) and request.method not in METHODS:
        raise SettingsError(
            f"There is no method {request.method!r}. {suggest(request.method, METHODS)}"
        )
