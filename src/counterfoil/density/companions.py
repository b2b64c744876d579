"""Which change of a row calls for which other.

A change calls for another if the other feature's old value fits it less well than before, and its
new value better; or if an equation has both.
"""

import numpy as np

from counterfoil._arrays import Floats, Ints
from counterfoil._jit import jit, jit_inner
from counterfoil.density.bins import bin_of
from counterfoil.density.coherence import RealismScorer
from counterfoil.density.equations import Equations
from counterfoil.density.pairs import affinity

_CALLS_FOR = 0.1  # the affinity that a change must cost a value, and that value's change win back


def callers(
    scorer: RealismScorer, row: Floats, needed: list[int], spare: list[int]
) -> dict[int, int]:
    """For each `spare` change that a `needed` one calls for, directly or not, that change."""
    features = [*needed, *spare]
    _fill(scorer, row, np.array(features), table := np.empty([len(features)] * 2))
    calls, explained = table.tolist(), {*range(len(needed))}
    found: dict[int, int] = {}
    while True:
        known, others = sorted(explained), (k for k in range(len(calls)) if k not in explained)
        strongest = {k: max(known, key=calls[k].__getitem__) for k in others}
        if not (new := {k: m for k, m in strongest.items() if calls[k][m] > _CALLS_FOR}):
            return found
        found |= {features[k]: features[m] for k, m in new.items()}
        explained.update(new)


@jit
def _fill(scorer: RealismScorer, row: Floats, features: Ints, calls: Floats) -> None:
    """A row for each feature: how much each other's change calls for its own."""
    pairs, old = scorer.pairs, scorer.fact_bins
    for k in range(len(features)):
        own = features[k]
        own_new = bin_of(scorer.bins, own, row[own])
        for m in range(len(features)):
            other = features[m]
            new = bin_of(scorer.bins, other, row[other])
            before, after = affinity(pairs, old[other], old[own]), affinity(pairs, new, own_new)
            calls[k, m] = np.float32(min(before, after) - affinity(pairs, new, old[own]))
            if _share_equation(scorer.equations, own, other):
                calls[k, m] = np.inf


@jit_inner
def _share_equation(equations: Equations, a: int, b: int) -> bool:
    for t in range(len(equations.constants)):
        has_a = has_b = False
        for j in equations.features[t]:
            has_a, has_b = has_a or j == a, has_b or j == b
        if has_a and has_b:
            return True
    return False
