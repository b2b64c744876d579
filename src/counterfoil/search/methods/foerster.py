"""Algorithm 1 of Förster et al., "Capturing Users' Reality", and its BENCHMARK.

    O(x') = alpha / density(x') + mu x distance(x', x)

A child replaces its parent if its objective is lower. The printed algorithm leaves out the
constraint f(x') = y'; here a valid row beats any invalid one, and among invalid rows the child
wins unless the model's score takes it further from the target.

Most children lose. So several steps are taken at once from the same parent, and those after the
first winner are taken again from it, with the same random numbers. That gives exactly the run of
one step at a time, with fewer calls of the model.
"""

from dataclasses import dataclass, field
from math import inf
from typing import ClassVar

import numpy as np

from counterfoil._arrays import Flags, Floats, Ints
from counterfoil.moves.kinds import kinds
from counterfoil.search.findings import Trace
from counterfoil.search.lockstep import Asking
from counterfoil.search.method import Proposal
from counterfoil.search.methods.mutation import Draws, Mutation
from counterfoil.search.methods.terms import Density, Distance, Term, distance_term, rarity_term
from counterfoil.search.problem import Problem
from counterfoil.table import changed

_BLOCK = 125  # steps whose random numbers are drawn together
_LOOKAHEAD = 12  # steps taken at once, beyond twice those since the last winner
_LOG_HUGE = 700.0


@dataclass(frozen=True)
class Foerster:
    """Algorithm 1 of Förster et al., "Capturing Users' Reality": `method="foerster"`.

    A (1+1) optimiser minimises `alpha / density + mu x distance`; the paper calls it ARTIFACT.
    `steps`, `alpha`, `mu` and `beta` are set in the policy. Its foils are neither rounded nor
    pruned, and have no margin.

    Args:
        distance: "harmonized", "manhattan" or "euclidean", or a function from a frame of rows and
            the one-row fact to a number per row.
        density: Your own, in place of the plain KDE.

    Example:
        >>> explainer.explain(fact, "approved", method=Foerster(distance="manhattan")).trace
    """

    distance: Distance = "harmonized"
    density: Density | None = None
    verbatim: ClassVar[bool] = True
    weighs_density: ClassVar[bool] = True

    def __call__(self, problem: Problem) -> Asking[Proposal]:
        """One run for each foil that is wanted. Of runs that end alike, the best stands."""
        objective, mutation, runs = self._log_objective(problem), Mutation(problem), []
        for turn in range(problem.n):
            runs.append(run := _Optimiser(problem, objective, mutation))
            yield from run.optimise(np.random.default_rng([problem.seed, turn]))
        runs.sort(key=lambda run: (-min(run.margin, 0), run.cost))
        distinct: dict[bytes, _Optimiser] = {}
        for run in runs:
            distinct.setdefault(kinds(problem.moves, run.parents[-1][None]).tobytes(), run)
        rows = np.array([run.parents[-1] for run in distinct.values()])
        costs = np.exp([min(run.cost, _LOG_HUGE) for run in distinct.values()])
        return Proposal(rows, costs, runs[0].trace())

    def _log_objective(self, problem: Problem) -> Term:
        """In log space, where 1/density cannot overflow."""
        settings = problem.settings
        alpha = settings.policy.alpha * settings.tastes.realism * self.weighs_density
        distance, rarity = distance_term(self.distance, problem), rarity_term(self.density, problem)

        def objective(rows: Floats) -> Floats:
            far = np.log(settings.policy.mu * distance(rows) + 1e-300)
            return np.logaddexp(far, np.log(alpha) + rarity(rows)) if alpha else far

        return objective


@dataclass(frozen=True)
class Wachter(Foerster):
    """The optimiser of `Foerster` without a density: `method="wachter"`.

    Förster et al. call it BENCHMARK.

    Args:
        distance: As for `Foerster`. The default is L1/MAD for numbers plus Hamming for categories.
    """

    distance: Distance = "manhattan"
    density: None = field(default=None, init=False)
    weighs_density: ClassVar[bool] = False


class _Optimiser:
    def __init__(self, problem: Problem, objective: Term, mutation: Mutation) -> None:
        self._problem, self._objective, self._mutation = problem, objective, mutation
        self.parents, self.margin, self.cost = (
            [problem.fact],
            problem.validity.rate_fact(problem.moves)[0][0],
            inf,
        )
        self._steps = 0
        self._winners: list[int] = []
        self._parts: list[tuple[Ints, Floats, Flags]] = [
            (np.empty(0, np.int64), np.empty(0), np.empty(0, bool))
        ]

    def optimise(self, rng: np.random.Generator) -> Asking[None]:
        budget = self._problem.settings.policy.steps
        while self._steps < budget and not self._problem.is_late:
            if (at := self._steps % _BLOCK) == 0:
                block = self._mutation.draws(rng, _BLOCK)
            stalled = self._steps - (self._winners[-1] + 1 if self._winners else 0)
            ahead = _LOOKAHEAD + 2 * stalled
            yield from self._advance(block.take(slice(at, at + min(ahead, budget - self._steps))))

    def _advance(self, draws: Draws) -> Asking[None]:
        """Take steps up to the first child that wins."""
        parent = self.parents[-1]
        children, legal = self._mutation.children(parent, draws)
        moved = changed(children, parent)
        is_new = legal & moved.any(axis=1)
        contenders, taken = np.flatnonzero(is_new), len(children)
        if self.margin > 0 and len(contenders):  # only a lower objective is worth asking the model
            contenders = contenders[self._objective(children[contenders]) < self.cost]
        if len(contenders):
            margins, _ = yield from self._problem.rate(children[contenders])
            wins = margins > 0 if self.margin > 0 else margins >= self.margin
            if wins.any():
                winner = int(contenders[wins.argmax()])
                self.parents.append(children[winner].copy())
                self.margin = margins[wins.argmax()]
                self.cost = self._objective(children[winner, None])[0] if self.margin > 0 else inf
                self._winners.append(self._steps + winner)
                taken = winner + 1
        cells = np.flatnonzero(moved[:taken])
        self._parts.append(
            (cells + self._steps * len(parent), children.flat[cells], is_new[:taken])
        )
        self._steps += taken

    def trace(self) -> Trace:
        cells, values, is_new = map(np.concatenate, zip(*self._parts, strict=True))
        accepted = np.isin(np.arange(self._steps), self._winners)
        trace = Trace(np.array(self.parents), cells, values, accepted, np.full(self._steps, np.nan))
        trace.log_density[is_new] = self._problem.kde.log_density(trace.children[is_new])
        return trace
