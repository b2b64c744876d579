"""The closest foil of a model that can be read: a short search, and the proof does the rest.

The long search is kept for a first foil that is not proved, and for the options after it.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property

from counterfoil.errors import ModelError
from counterfoil.model import View
from counterfoil.search import runner
from counterfoil.search.engine import Engine
from counterfoil.search.findings import Finding, Status
from counterfoil.search.lockstep import Asking
from counterfoil.search.method import Method
from counterfoil.search.problem import Problem
from counterfoil.search.query import Query
from counterfoil.search.settling import wants_closest
from counterfoil.table import Records, changed


@dataclass(frozen=True)
class Shared(Problem):
    """A problem whose view of the model may have been prepared along with the batch's others."""

    views: Callable[[], dict[int, View | None]] = dict

    @cached_property
    def view(self) -> View | None:
        if wants_closest(self.query) and (i := self.validity.fact_index) in (views := self.views()):
            return (own := views[i]) and replace(own)  # so that the batch keeps no one's trees
        return super().view


def views_of(
    engine: Engine, facts: Records, queries: Sequence[Query]
) -> Callable[[], dict[int, View | None]]:
    """For all facts that want the closest foil, as a pipeline prepares many as quickly as one."""

    def views() -> dict[int, View | None]:
        wanted = [i for i, query in enumerate(queries) if wants_closest(query)]
        with suppress(ModelError):  # each fact then finds out for itself
            if wanted and (structure := engine.reading.structure):
                return dict(zip(wanted, structure.at(facts.take(wanted)), strict=True))
        return {}

    return cache(views)


def opening(problem: Problem) -> Problem:
    """What is searched first: with little effort, if a proof is likely to follow."""
    if problem.effort > 1 and wants_closest(problem.query) and problem.validity.is_plain:
        with suppress(ModelError):
            return replace(problem, effort=1) if problem.view else problem
    return problem


def explain(problem: Problem, method: Method) -> Asking[Finding]:
    """As `runner.explain`. Which of equally close foils comes first does not depend on `n`."""
    short = yield from runner.explain(first := opening(problem), method)
    if first is problem or problem.is_late or _is_final(short):
        return short
    long = yield from runner.explain(problem, method)
    if not (short.foils and long.foils) or short.advice or long.advice:
        return short if short.way_back.foils and not long.way_back.foils else long
    own, other = short.foils[0], long.foils[0]
    if own.is_optimal:
        return short if changed(own.point.choices, other.point.choices).any() else long
    return min(long, short, key=lambda finding: finding.foils[0].cost or 0.0)


def _is_final(finding: Finding) -> bool:
    if not finding.foils:
        return finding.status != Status.NOT_FOUND
    return finding.query.n == 1 and finding.foils[0].is_optimal
