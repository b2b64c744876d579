"""The compiled loop that scores hybrids with a boosted model's masks."""

from counterfoil._arrays import Cells, Floats, Ints
from counterfoil._jit import jit, trailing_zeros


@jit
def sum_leaves(masks: Cells, picks: Ints, leaves: Floats, open_: Cells, sums: Floats) -> None:
    """Per row of `picks`, AND those rows of `masks`, and add up each tree's first open leaf."""
    for i in range(len(picks)):
        first = masks[picks[i, 0]]
        for tree in range(len(open_)):
            open_[tree] = first[tree]
        for j in range(1, picks.shape[1]):
            mask = masks[picks[i, j]]
            for tree in range(len(open_)):
                open_[tree] &= mask[tree]
        total = 0.0
        for tree in range(len(open_)):
            total += leaves[tree, trailing_zeros(open_[tree])]
        sums[i] = total
