"""The compiled loops that mix hybrids, and score them with a model's trees."""

import numpy as np

from counterfoil._arrays import Cells, Flags, Floats, Ints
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


@jit
def sum_both_ways(
    masks: Cells,
    of_facts: Ints,
    of_donors: Ints,
    features: Ints,
    coalitions: Flags,
    givers: Ints,
    differs: Flags,
    leaves: Floats,
    open_: Cells,
    sums: Floats,
) -> None:
    """Per pair of a fact and a feature, and per trial: the sums with and without the fact's value.

    Both share the masks of all other features. Where the value makes no difference, both stay 0.
    """
    for i in range(len(features)):
        j, fact = features[i], of_facts[i]
        for trial in range(len(coalitions)):
            donor = of_donors[givers[i, trial]]
            if not differs[i, trial] or fact[j] == donor[j]:
                continue
            own, donated = masks[fact[j]], masks[donor[j]]
            for tree in range(len(open_)):
                open_[tree] = own[tree] | donated[tree]
            for k in range(len(fact)):
                if k != j:
                    mask = masks[fact[k] if coalitions[trial, k] else donor[k]]
                    for tree in range(len(open_)):
                        open_[tree] &= mask[tree]
            present = absent = 0.0
            for tree in range(len(open_)):
                present += leaves[tree, trailing_zeros(open_[tree] & own[tree])]
                absent += leaves[tree, trailing_zeros(open_[tree] & donated[tree])]
            sums[0, i, trial], sums[1, i, trial] = present, absent


@jit
def mix_both_ways(
    of_facts: Floats,
    of_donors: Floats,
    features: Ints,
    coalitions: Flags,
    wanted: Ints,
    rows: Floats,
) -> None:
    """Per fact, donor, feature and trial that is `wanted`: the row with and without its value.

    The rows are prepared ones, so `features` and `coalitions` have an entry per prepared column.
    """
    for i in range(len(wanted)):
        fact, donor = of_facts[wanted[i, 0]], of_donors[wanted[i, 1]]
        j, own, present, absent = wanted[i, 2], coalitions[wanted[i, 3]], rows[0, i], rows[1, i]
        for k in range(len(fact)):
            mine, theirs, is_tried = fact[k], donor[k], features[k] == j
            present[k] = mine if own[k] | is_tried else theirs
            absent[k] = mine if own[k] > is_tried else theirs


@jit
def sum_trees(
    roots: Ints,
    nodes: Cells,
    limits: Floats,
    values: Floats,
    cells: Floats,
    lanes: Cells,
    sums: Floats,
) -> None:
    """Add each row's leaves. Some rows step in turn and never branch, so their steps overlap.

    A node is four words: two children, which a leaf is itself, a column, and the limit above which
    a value takes the second child. `limits` is the same memory, read as numbers. Flat arrays and
    unsigned positions halve the work of a step.
    """
    two, three, four = np.uint64(2), np.uint64(3), np.uint64(4)
    width = np.uint64(len(cells) // len(sums))
    for root in roots:
        for first in range(0, len(sums), len(lanes)):
            count, is_moving = np.uint64(min(len(lanes), len(sums) - first)), True
            for i in range(count):
                lanes[i] = root
            while is_moving:
                is_moving, row = False, np.uint64(first) * width
                for i in range(count):
                    node = lanes[i]
                    is_above = cells[row + nodes[four * node + two]] > limits[four * node + three]
                    lanes[i] = child = nodes[four * node + np.uint64(is_above)]
                    is_moving, row = is_moving | (child != node), row + width
            for i in range(count):
                sums[np.uint64(first) + i] += values[lanes[i]]
