"""Random changes within a fact's limits: normal draws for numbers, Markov chains for categories."""

from fractions import Fraction
from typing import NamedTuple, Self

import numpy as np

from counterfoil._arrays import Flags, Floats
from counterfoil.moves.kinds import kinds, repeats
from counterfoil.search.job import Job
from counterfoil.search.papers.repair import repair
from counterfoil.table import changed


class Draws(NamedTuple):
    """The random numbers for some children, a row each. They do not depend on the parents."""

    picked: Flags
    normal: Floats
    uniform: Floats

    def take(self, children: slice) -> Self:
        return type(self)(self.picked[children], self.normal[children], self.uniform[children])


class Mutation:
    def __init__(self, job: Job) -> None:
        self._job, self._moves = job, job.problem.moves
        moves, columns = self._moves, job.facts.schema.columns
        self.movable = moves.first < moves.stop
        # The ends of the grid are round, so a draw that stops there shows no one's own value.
        self._low, self._high = job.fact.copy(), job.fact.copy()
        self._low[self.movable] = moves.grid[moves.first[self.movable]]
        self._high[self.movable] = moves.grid[moves.stop[self.movable] - 1]
        self._units = [
            (j, unit) for j in np.flatnonzero(self.movable).tolist() if (unit := _unit(job, j))
        ]
        self._codes = [
            (j, code)
            for j in np.flatnonzero(~moves.is_category).tolist()
            for code in columns[j].missing
            if isinstance(code, int | float)
        ]
        self._shown = kinds(moves, job.shown)

    def draws(self, rng: np.random.Generator, children: int) -> Draws:
        """Each of the n features that may change is picked with probability 1/n."""
        shape = children, len(self.movable)
        picked = self.movable & (rng.random(shape) * self.movable.sum() < 1)
        return Draws(picked, rng.standard_normal(shape), rng.random(shape))

    def children(self, parents: Floats, draws: Draws) -> tuple[Floats, Flags]:
        """A child of each parent, or of the one parent for each draw; and which are legal."""
        job, moves = self._job, self._moves
        centres = np.where(parents == parents, parents, moves.ruler.medians)
        drawn = centres + draws.normal * job.strides
        rows = np.where(draws.picked & ~moves.is_category, drawn, parents)
        for i, j in np.argwhere(draws.picked & moves.is_category).tolist():
            if routes := job.space.reaches[j].routes:
                rows[i, j] = routes.draw(rows[i, j], draws.uniform[i, j])
        rows = np.where(draws.picked, self.confined(rows), rows)
        if moves.max_changes < rows.shape[1]:  # a new change takes the place of an old one
            claims = np.where(
                changed(rows, job.fact) & self.movable, draws.picked + draws.uniform, -1
            )
            ranks = np.argsort(np.argsort(-claims))
            rows = np.where(ranks < moves.max_changes, rows, job.fact)
        return rows, self.settled(rows, draws.picked)

    def confined(self, rows: Floats) -> Floats:
        """Each changed value within its range, whole where it must be, and on its `step`."""
        fact, values = self._job.fact, rows.copy()
        for j, unit in self._units:
            values[:, j] = np.rint(values[:, j] / float(unit)) * unit.numerator / unit.denominator
        values = np.minimum(np.maximum(values, self._low), self._high)
        crossed = ((values - fact) * (rows - fact) < 0) & ~self._moves.is_category
        stays = crossed | (rows == fact) | (values != values) | ~self.movable
        for j, code in self._codes:
            stays[:, j] |= values[:, j] == code
        return np.where(stays, fact, values)

    def settled(self, rows: Floats, wanted: Flags) -> Flags:
        """Repair broken rules in place, sparing a `wanted` cell. Which rows are legal and new?"""
        legal = repair(self._moves, rows, wanted.argmax(axis=1))
        for shown in self._shown:
            legal &= ~repeats(self._moves, rows, shown)
        return legal


def _unit(job: Job, j: int) -> Fraction:
    """What a changed value must be a multiple of, or 0."""
    policy, own = job.space.settings.layers(job.facts.schema.names[j])
    step = Fraction(str(own.step or policy.step or 0))
    return Fraction(step.numerator or 1) if job.is_whole[j] else step
