"""What the surrogate expects of each feature, within its limits and beyond them."""

import numpy as np

from counterfoil._arrays import Floats
from counterfoil._jit import jit
from counterfoil.moves import Moves
from counterfoil.search.additive import read
from counterfoil.search.problem import Problem
from counterfoil.search.surrogate import Surrogate
from counterfoil.settings import Limit, Policy, is_protected

_MOST = 3  # limits that are named
_KEYS = ("immutable", "direction", "max_change", "min", "max", "allowed")


def seems_hopeless(problem: Problem) -> bool:
    """Whether all gains within the limits together seem to fall short of the goal."""
    moves, validity = problem.moves, problem.validity
    _gains(validity.guide.surrogate, moves, gains := np.empty((3, moves.features)))
    return bool(gains[0].sum() < -validity.of_fact[1])


def in_the_way(problem: Problem) -> list[Limit]:
    """The policy's limits that keep back most, bar those on protected attributes."""
    moves, policy = problem.constraints.around(problem.fact), problem.settings.policy
    _gains(problem.validity.guide.surrogate, moves, gains := np.empty((3, moves.features)))
    forgone, found = gains[1] - gains[0], []
    for j in np.argsort(-forgone, kind="stable")[: (forgone > 0.2 * forgone.max()).sum()].tolist():
        name = problem.facts.schema.names[j]
        if not is_protected(policy, name):
            found += _limits_on(policy, name, rises=gains[2, j] > moves.fact[j])[:1]
    return found[:_MOST]


def _limits_on(policy: Policy, name: str, rises: bool) -> list[Limit]:
    """Those that can hold the feature back in that direction, the strongest first."""
    if not policy.is_lever(name):
        return [Limit(name, "immutable", True)]
    said = {key: getattr(policy.feature(name), key) for key in _KEYS}
    said["min" if rises else "max"] = None
    if said["direction"] == ("up" if rises else "down"):
        del said["direction"]
    return [Limit(name, k, v) for k, v in said.items() if v is not None and v is not False]


@jit
def _gains(surrogate: Surrogate, moves: Moves, gains: Floats) -> None:
    """Per feature, the most within its bounds, the most anywhere, and where that is."""
    knots, heights = surrogate.knots, surrogate.heights
    for j in range(moves.features):
        own, low, high = read(knots, heights, j, moves.fact[j]), moves.low[j], moves.high[j]
        gains[0, j] = gains[1, j] = gains[2, j] = 0.0
        for at in range(knots.start[j], knots.start[j + 1] - 1):
            if heights[at] - own > gains[1, j]:
                gains[1, j], gains[2, j] = heights[at] - own, knots.values[at]
            if low <= high:
                within = read(knots, heights, j, min(max(knots.values[at], low), high))
                gains[0, j] = max(gains[0, j], within - own)
