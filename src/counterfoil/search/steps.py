"""An order of steps from the fact to a foil, through legal and realistic rows."""

from itertools import combinations

import numpy as np

from counterfoil._arrays import Floats
from counterfoil.search.problem import Problem

_TOLERANCE = 1.5  # how much odder than both ends a row on the way may be
_MOST_FOR_PAIRS = 12


def plan(problem: Problem, foil: Floats) -> Floats | None:
    """The row after each step, or None if no legal order is found.

    A step changes one feature, unless a rule or a tie in the data needs several to move together.
    A category passes through each value on its route. A wait comes last, as one acts first.
    """
    row, wait = problem.fact, problem.constraints.choices.wait
    steps: list[Floats] = []
    pending = {j: _route(problem, j, foil[j]) for j in problem.changes(foil)}
    while pending:
        if sum(map(len, pending.values())) == 1:  # the last step leads to the foil, which is legal
            return np.array([*steps, foil])
        groups: list[tuple[int, ...]] = [(j,) for j in pending]
        groups += combinations(pending, 2) if 2 < len(pending) <= _MOST_FOR_PAIRS else []
        groups += [tuple(pending)] if len(pending) > 1 else []
        rows = np.array([row] * (len(groups) + 1) + [foil])
        for candidate, group in zip(rows, groups, strict=False):
            for j in group:
                candidate[j] = pending[j][0]
        legal, odd = problem.objective.assess(rows)
        usual = max(odd[-2] if legal[-2] else 0, odd[-1]) + _TOLERANCE
        ranks = [
            (not legal[i], wait in group, odd[i] > usual, len(group), odd[i])
            for i, group in enumerate(groups)
        ]
        best = ranks.index(min(ranks))
        if not legal[best]:
            return None
        steps.append(row := rows[best])
        pending = {j: rest for j, route in pending.items() if (rest := route[j in groups[best] :])}
    return np.array(steps)


def _route(problem: Problem, j: int, value: float) -> list[float]:
    routes, own = problem.constraints.domains[j].routes, problem.moves.fact[j]
    if routes is None:
        return [value]
    return [*routes.path(int(own) if own == own else len(routes.costs) - 1, int(value))]
