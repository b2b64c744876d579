"""The evolutionary search of Becker, "Personalized Explanations", section 3.1.

The paper names its ratings and gives no formulas. Here a set of foils is rated, lower is better, by

    mean(distance + sparsity x changed features) x (1 + diversity x mean overlap of two foils)

where the overlap is the share of their changed features that two foils have in common.
"""

from dataclasses import dataclass
from math import inf
from typing import ClassVar

import numpy as np

from counterfoil._arrays import Flags, Floats
from counterfoil.errors import SettingsError
from counterfoil.moves.kinds import kinds
from counterfoil.search.lockstep import Asking
from counterfoil.search.method import Proposal
from counterfoil.search.methods.mutation import Mutation
from counterfoil.search.methods.terms import Distance, distance_term
from counterfoil.search.problem import Problem
from counterfoil.table import changed

_REVERT = 0.15  # the chance that a child takes back one given change of its parent
_SIZES = (-2.0, 1.0)  # of a number's step, as powers of ten of its sampling bandwidth


@dataclass(frozen=True)
class Becker:
    """The evolutionary search of Becker, "Personalized Explanations": `method="becker"`.

    It runs until the rating stops changing, for at most the policy's `steps` generations. Its
    foils are neither rounded nor pruned, and have no margin.

    Args:
        distance: "harmonized", "manhattan" or "euclidean", or a function from a frame of rows and
            the one-row fact to a number per row.
        parents: Rows that survive each generation, beside the best set.
        children: Rows made in each generation.
        patience: Generations without change after which the search ends.
        tolerance: The share by which the rating must fall to count as changed.

    Raises:
        SettingsError: `parents`, `children` or `patience` is not a whole number from 1 up.

    Example:
        >>> explainer.explain(fact, "approved", method=Becker(children=50))
    """

    distance: Distance = "euclidean"
    parents: int = 20
    children: int = 100
    patience: int = 12
    tolerance: float = 0.001
    verbatim: ClassVar[bool] = True

    def __post_init__(self) -> None:
        for key in ("parents", "children", "patience"):
            if not isinstance(value := getattr(self, key), int) or value < 1:
                raise SettingsError(f"Becker: {key} is a whole number from 1 up, not {value!r}.")

    def __call__(self, problem: Problem) -> Asking[Proposal]:
        settings, rng = problem.settings, np.random.default_rng(problem.seed)
        mutation, distance = Mutation(problem), distance_term(self.distance, problem)
        rows, margins, costs = (
            problem.fact[None],
            problem.validity.rate_fact(problem.moves)[0],
            np.zeros(1),
        )
        best, size, stalls = (inf, inf), 0, 0  # the best set is the first `size` rows
        for _ in range(settings.policy.steps if mutation.movable.any() else 0):
            if stalls >= self.patience or problem.is_late:
                break
            stalls += 1
            if not len(new := self._offspring(rows, problem, mutation, rng)):
                continue
            counts = (changed(new, problem.fact) & mutation.movable).sum(axis=1)
            costs = np.r_[costs, distance(new) + settings.tastes.sparsity * counts]
            rows, margins = np.r_[rows, new], np.r_[margins, (yield from problem.rate(new))[0]]

            changes = changed(rows, problem.fact) & mutation.movable
            chosen, rating = _choose(problem, rows, changes, np.where(margins > 0, costs, inf))
            # A fuller set is better whatever its rating. Without one, the nearest miss is rated.
            standing = (-len(chosen), rating if chosen else -margins.max())
            if standing < (best[0], best[1] * (1 - self.tolerance)):
                stalls = 0
            if standing < best:
                best, size = standing, len(chosen)
            else:
                chosen = list(range(size))
            kept = list(dict.fromkeys([*chosen, *self._fittest(changes, margins, costs)]))
            rows, margins, costs = rows[kept], margins[kept], costs[kept]
        return Proposal(rows[: size or 1], costs[: size or 1])

    def _offspring(
        self, rows: Floats, problem: Problem, mutation: Mutation, rng: np.random.Generator
    ) -> Floats:
        parents, draws = rng.choice(rows, self.children), mutation.draws(rng, self.children)
        draws.normal[:] *= 10 ** rng.uniform(*_SIZES, draws.normal.shape)
        reverted = np.where(rng.random(parents.shape) < _REVERT, problem.fact, parents)
        children, legal = mutation.children(reverted, draws)
        return np.asarray(children[legal & changed(children, parents).any(axis=1)])

    def _fittest(self, changes: Flags, margins: Floats, costs: Floats) -> list[int]:
        """The best row for each set of changed features, so that one idea cannot take over.

        Among misses that are equally near the boldest wins, which leads off a flat score.
        """
        order = np.lexsort((np.where(margins > 0, costs, -costs), -np.minimum(margins, 0)))
        firsts: dict[bytes, int] = {}
        for i in order.tolist():
            firsts.setdefault(changes[i].tobytes(), i)
        return list(firsts.values())[: self.parents]


def _choose(
    problem: Problem, rows: Floats, changes: Flags, costs: Floats
) -> tuple[list[int], float]:
    """Up to n rows of finite cost, each added for the lowest rating of the set; and that rating."""
    diversity = problem.settings.tastes.diversity
    # Unless near neighbours are wanted, foils that differ only in the size of a change are one.
    ideas = kinds(problem.moves, rows) if diversity else rows
    chosen: list[int] = []
    rating, own_overlap = inf, 0.0
    totals, overlaps = costs, np.zeros(len(rows))  # were each row to join the set
    while len(chosen) < problem.n and totals.min() < inf:
        size = len(chosen) + 1
        overlap = (own_overlap + overlaps) / max(size * (size - 1) // 2, 1)
        ratings = totals / size * (1 + diversity * overlap)
        chosen.append(i := int(ratings.argmin()))
        rating, own_overlap = float(ratings[i]), own_overlap + overlaps[i]
        overlaps += (changes & changes[i]).sum(axis=1) / (changes | changes[i]).sum(axis=1)
        totals = np.where(changed(ideas, ideas[i]).any(axis=1), totals + costs[i], inf)
    return chosen, rating
