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
from counterfoil.search.job import Job
from counterfoil.search.lockstep import Asking
from counterfoil.search.papers.mutation import Draws, Mutation
from counterfoil.search.papers.proposal import Proposal
from counterfoil.search.papers.terms import Density, Distance, Term, distance_term, rarity_term
from counterfoil.table import changed

_BLOCK = 125  # steps whose random numbers are drawn together
_LOOKAHEAD = 12  # steps taken at once, beyond twice those since the last winner
_LOG_HUGE = 700.0


@dataclass(frozen=True)
class Foerster:
    """The paper's ARTIFACT. `steps`, `alpha`, `mu` and `beta` are set in the policy.

    Args:
        distance: The name of a built-in distance, or a function of rows and the one-row fact.
        density: In place of the plain KDE.
    """

    distance: Distance = "harmonized"
    density: Density | None = None
    weighs_density: ClassVar[bool] = True

    def __call__(self, job: Job) -> Asking[Proposal]:
        """One run for each foil that is wanted. Of runs that end alike, the best stands."""
        objective, mutation, runs = self._log_objective(job), Mutation(job), []
        for turn in range(job.n):
            runs.append(run := _Run(job, objective, mutation))
            yield from run.optimise(np.random.default_rng([job.seed, turn]))
        runs.sort(key=lambda run: (-min(run.margin, 0), run.cost))
        distinct: dict[bytes, _Run] = {}
        for run in runs:
            distinct.setdefault(kinds(job.problem.moves, run.parents[-1][None]).tobytes(), run)
        rows = np.array([run.parents[-1] for run in distinct.values()])
        costs = np.exp([min(run.cost, _LOG_HUGE) for run in distinct.values()])
        return Proposal(rows, costs, runs[0].trace())

    def _log_objective(self, job: Job) -> Term:
        """In log space, where 1/density cannot overflow."""
        settings = job.space.settings
        alpha = settings.policy.alpha * settings.tastes.realism * self.weighs_density
        distance, rarity = distance_term(self.distance, job), rarity_term(self.density, job)

        def objective(rows: Floats) -> Floats:
            far = np.log(settings.policy.mu * distance(rows) + 1e-300)
            return np.logaddexp(far, np.log(alpha) + rarity(rows)) if alpha else far

        return objective


@dataclass(frozen=True)
class Wachter(Foerster):
    """The paper's BENCHMARK: the same optimiser, with L1/MAD + Hamming and no density."""

    distance: Distance = "manhattan"
    density: None = field(default=None, init=False)
    weighs_density: ClassVar[bool] = False


class _Run:
    def __init__(self, job: Job, objective: Term, mutation: Mutation) -> None:
        self._job, self._objective, self._mutation = job, objective, mutation
        self.parents, self.margin, self.cost = [job.fact], job.goal.rate(job.answers)[0][0], inf
        self._steps = 0
        self._winners: list[int] = []
        self._parts: list[tuple[Ints, Floats, Flags]] = [
            (np.empty(0, np.int64), np.empty(0), np.empty(0, bool))
        ]

    def optimise(self, rng: np.random.Generator) -> Asking[None]:
        budget = self._job.space.settings.policy.steps
        while self._steps < budget and not self._job.is_late:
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
        rivals, taken = np.flatnonzero(is_new), len(children)
        if self.margin > 0 and len(rivals):  # only a lower objective is worth asking the model
            rivals = rivals[self._objective(children[rivals]) < self.cost]
        if len(rivals):
            margins, _ = yield from self._job.rate(children[rivals])
            wins = margins > 0 if self.margin > 0 else margins >= self.margin
            if wins.any():
                winner = int(rivals[wins.argmax()])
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
        trace.log_density[is_new] = self._job.kde.log_density(trace.children[is_new])
        return trace
