"""Random changes within a fact's limits: normal draws for numbers, Markov chains for categories."""

from typing import NamedTuple, Self

import numpy as np

from counterfoil._arrays import Flags, Floats
from counterfoil.search.limits import Limits
from counterfoil.search.problem import Problem
from counterfoil.table import changed


class Draws(NamedTuple):
    """The random numbers for some children, a row each. They do not depend on the parents."""

    picked: Flags
    normal: Floats
    uniform: Floats

    def take(self, children: slice) -> Self:
        return type(self)(self.picked[children], self.normal[children], self.uniform[children])


class Mutation:
    def __init__(self, problem: Problem) -> None:
        self._problem, self._limits = problem, Limits(problem)
        self.movable = self._limits.movable

    def draws(self, rng: np.random.Generator, children: int) -> Draws:
        """Each of the n features that may change is picked with probability 1/n."""
        shape = children, len(self.movable)
        picked = self.movable & (rng.random(shape) * self.movable.sum() < 1)
        return Draws(picked, rng.standard_normal(shape), rng.random(shape))

    def children(self, parents: Floats, draws: Draws) -> tuple[Floats, Flags]:
        """A child of each parent, or of the one parent for each draw; and which are legal."""
        problem, moves = self._problem, self._problem.moves
        centres = np.where(parents == parents, parents, moves.distance.medians)
        drawn = centres + draws.normal * problem.strides
        rows = np.where(draws.picked & ~moves.is_category, drawn, parents)
        for i, j in np.argwhere(draws.picked & moves.is_category).tolist():
            if routes := problem.constraints.domains[j].routes:
                rows[i, j] = routes.draw(rows[i, j], draws.uniform[i, j])
        rows = np.where(draws.picked, self._limits.confined(rows), rows)
        if moves.max_changes < rows.shape[1]:  # a new change takes the place of an old one
            claims = np.where(
                changed(rows, problem.fact) & self.movable, draws.picked + draws.uniform, -1
            )
            ranks = np.argsort(np.argsort(-claims))
            rows = np.where(ranks < moves.max_changes, rows, problem.fact)
        return rows, self._limits.repaired(rows, draws.picked)
