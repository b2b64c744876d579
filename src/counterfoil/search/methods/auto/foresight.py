"""Asks the model now what a lone search will probably ask next, which saves a call.

A call mostly costs as much as hundreds of rows do, and one fact has no others to share it with.
The search cannot tell: it asks the same, and gets the same answers.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from counterfoil._arrays import Floats
from counterfoil.errors import ModelError
from counterfoil.model import Answers, Goal, ModelUnavailableError
from counterfoil.search import runner
from counterfoil.search.candidates import Candidates
from counterfoil.search.confirm import confirm
from counterfoil.search.edits import add_all
from counterfoil.search.engine import Engine
from counterfoil.search.lockstep import Asking, Call, alone
from counterfoil.search.method import Proposal
from counterfoil.search.methods.auto.rounds import search, search_with
from counterfoil.search.methods.auto.run import Run, start
from counterfoil.search.problem import Problem
from counterfoil.search.pruning import Path, Pruning
from counterfoil.search.query import Query
from counterfoil.search.steps import plan
from counterfoil.search.validity import Validity

Rehearsal: TypeAlias = Callable[[], Iterable[Asking[Any]]]  # steps that may come, on copies


def unknown_validity(engine: Engine, query: Query) -> Validity:
    """Before the model has been asked, no row is known to help. So the sweep leaves none out."""
    answers = engine.answers.take(slice(1))
    goal, robustness = Goal.unreachable(answers), query.settings.tastes.robustness
    return Validity(goal, 0, answers, engine.noise.blank, robustness=robustness)


class Foresight:
    """For one fact's calls. The first takes along the sweep of the problem as it is `before` it."""

    def __init__(self, before: Problem) -> None:
        oracles = before.engine.oracle, *before.engine.rivals
        room, alike = zip(*((o.cheap_rows, o.is_quick_exact) for o in oracles), strict=True)
        self._room, self._is_quick_exact = min(room), all(alike)
        self._ask = runner.asking(before.engine, before.facts)
        self._rehearsal: Rehearsal | None = lambda: [search(before)]
        self._positions: dict[bytes, int] = {}
        self._answers: list[Answers] = []

    def search(self, problem: Problem) -> Asking[Proposal]:
        """The default search. Those for limits to relax share their calls, and need no more."""
        if problem.effort < 1:
            return (yield from search(problem))
        run = yield from start(problem, partial(self._expect, is_examined=False))
        pruning = _Foreseeing(run, partial(self._expect, run, is_examined=True))
        return (yield from search_with(run, pruning))

    def answer(self, call: Call) -> list[Answers]:
        """From what was foreseen if that has every row, else from the model."""
        ask, rehearsal, self._rehearsal = self._ask, self._rehearsal, None
        if not self._serves(call):
            return ask(call)
        if None not in (known := [*map(self._positions.get, _keys(call.rows))]):
            return [each.take(np.array(known)) for each in self._answers]
        steps = rehearsal() if rehearsal and self._room else []
        firsts = [next(alone(step), None) for step in steps]
        later = [first.rows for first in firsts if first and self._serves(first)]
        rows, own = np.concatenate([call.rows, *later]), len(call.rows)
        if not own < len(rows) <= self._room:
            return ask(call)
        try:
            self._answers = ask(call._replace(rows=rows))
        except ModelUnavailableError:
            raise
        except ModelError:  # it may refuse a row that the search would never have asked about
            self._room = 0
            return ask(call)
        # Not the call's own rows, so that confirming a foil stays a second opinion.
        self._positions = dict(zip(_keys(rows[own:]), range(own, len(rows)), strict=True))
        return [each.take(slice(own)) for each in self._answers]

    def _expect(self, run: Run, is_examined: bool) -> None:
        """Let the next call take along what is to come if the best row so far is the foil."""
        row = run.candidates.archive.rows[run.candidates.shortlist.best].copy()
        self._rehearsal = partial(_rehearse, run, row, is_examined, self._is_quick_exact)

    def _serves(self, call: Call) -> bool:
        return self._is_quick_exact or not call.exact


class _Foreseeing(Pruning):
    def __init__(self, run: Run, expect: Callable[[], None]) -> None:
        super().__init__(run.candidates, run.least_polish)
        self._expect = expect

    def examine(self, i: int, polish: bool) -> Asking[None]:
        self._expect()
        return super().examine(i, polish)


def _rehearse(run: Run, row: Floats, is_examined: bool, confirms: bool) -> Iterator[Asking[Any]]:
    problem = run.problem
    if not is_examined:
        (candidates,) = Candidates.of_each([problem], 2)
        add_all(candidates.archive, row[None])
        yield Pruning(candidates, run.least_polish).examine(1, polish=True)
    is_last = len(run.paths) + 1 == problem.n
    if confirms and is_last and (steps := plan(problem, row)) is not None:
        paths = [*run.paths, Path(steps, 0.0)]
        yield confirm(problem, Proposal(row[None], np.zeros(1)).finished(paths))


def _keys(rows: Floats) -> list[bytes]:
    whole_rows = np.ascontiguousarray(rows).view(f"V{rows.itemsize * rows.shape[1]}")
    return list(whole_rows.ravel().tolist())
