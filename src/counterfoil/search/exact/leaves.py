"""The trees, cut down to the leaves that a fact's limits leave within reach.

A unit of flow runs through each tree, and may take a branch only if its feature's cell lies there.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from counterfoil._arrays import Flags, Floats, Ints
from counterfoil._jit import jit
from counterfoil.model.structure.structure import Trees
from counterfoil.search.exact.branching import Branches
from counterfoil.search.exact.cells import Ladder
from counterfoil.search.exact.programme import Linear, Programme


class Splits(NamedTuple):
    """The nodes that test one feature, and per node and cell whether it goes left."""

    nodes: Ints
    left: Flags


class Reach:
    """`values` has, for each condition on the model's outputs, what each leaf adds to it."""

    def __init__(self, trees: Trees, splits: Mapping[int, Splits], values: Floats) -> None:
        self._trees, self._values = trees, values
        self._may_left, self._may_right = trees.own_left.copy(), ~trees.own_left
        for nodes, left in splits.values():
            self._may_left[nodes], self._may_right[nodes] = left.any(axis=1), ~left.all(axis=1)
        self._best = values.copy()
        for best in self._best:
            _raise_best(trees.left, trees.right, self._may_left, self._may_right, best)
        self.most = self._best[:, trees.roots].sum(axis=1)  # if every tree could give its best

    def open_splits(self, spare: Floats) -> Ints:
        """Those where the choice matters. No tree may lose more than `spare` against its best."""
        trees, size = self._trees, len(self._trees.left)
        tops = np.repeat(self._best[:, trees.roots], np.diff(np.r_[trees.roots, size]), axis=1)
        self._is_alive: Flags = np.asarray((tops - self._best <= spare[:, None]).all(axis=0))
        self._feeds, self._open = np.full(size, -2), np.zeros(size, bool)
        self._feeds[trees.roots] = -1
        _descend(
            trees.left,
            trees.right,
            self._may_left,
            self._may_right,
            self._is_alive,
            self._feeds,
            self._open,
        )
        return np.flatnonzero(self._open)

    def branches(self, splits: Mapping[int, Splits]) -> tuple[Branches, Floats]:
        """For `splits` by lever. Also each condition's sum over the trees that have none open."""
        trees, nodes = self._trees, self.open_splits(np.full(len(self._values), np.inf))
        places = np.full(len(trees.left) + 1, -1)  # by node; the last is that of a root's feed
        places[trees.left[nodes]] = 2 * np.arange(len(nodes))
        places[trees.right[nodes]] = 2 * np.arange(len(nodes)) + 1
        cells = max((left.shape[1] for own, left in splits.values() if len(own)), default=0)
        words = -(-cells // 64)
        levers, masks = np.empty((len(nodes), 2), np.int64), np.zeros((len(nodes), 8 * words), "u1")
        for k, (own, left) in splits.items():
            if (is_open := self._open[own]).any():
                at = np.searchsorted(nodes, own[is_open])
                bits = np.packbits(left[is_open], axis=1, bitorder="little")
                levers[at], masks[at, : bits.shape[1]] = k, bits
        both = np.stack([masks, ~masks], axis=1).reshape(2 * len(nodes), 8 * words)
        leaves = np.flatnonzero((trees.left < 0) & (self._feeds > -2))
        ends = places[self._feeds[leaves]]
        is_leaf, values = np.zeros(len(both), bool), np.zeros((len(self._values), len(both)))
        is_leaf[ends[ends >= 0]] = True
        values[:, ends[ends >= 0]] = self._values[:, leaves[ends >= 0]]
        branches = Branches(
            np.repeat(places[self._feeds[nodes]], 2),
            np.repeat(np.searchsorted(trees.roots, nodes, "right") - 1, 2),
            levers.ravel(),
            both.view("<u8"),
            is_leaf,
            values,
        )
        return branches, self._values[:, leaves[ends < 0]].sum(axis=1)

    def encode(
        self, programme: Programme, ladders: Mapping[int, Ladder], splits: Mapping[int, Splits]
    ) -> list[Linear]:
        """The sum of the leaves, for each condition. `splits` has only the open ones."""
        trees, nodes = self._trees, np.flatnonzero(self._open)
        branches = np.column_stack([trees.left[nodes], trees.right[nodes]])
        flows = np.full(len(trees.left) + 1, -1)  # by node; the last place is that of a root's feed
        alive = branches[self._is_alive[branches]]
        flows[alive] = programme.variables(len(alive), is_binary=False)

        # What enters a split leaves it.
        ends = np.column_stack([flows[branches], flows[self._feeds[nodes]]])
        rows, places = np.nonzero(ends >= 0)
        is_root = 1.0 * (ends[:, 2] < 0)
        programme.add_rows(
            rows, ends[rows, places], np.where(places < 2, 1.0, -1.0), is_root, is_root
        )
        for j, (own, left) in splits.items():
            for children, side in ((trees.left[own], left), (trees.right[own], ~left)):
                is_alive = self._is_alive[children]
                kept, goes = flows[children][is_alive], side[is_alive] * 1.0
                steps = goes[:, :-1] - goes[:, 1:]
                rows, at = np.nonzero(steps)
                programme.add_rows(
                    np.r_[np.arange(len(kept)), rows],
                    np.r_[kept, ladders[j].variables[at]],
                    np.r_[np.ones(len(kept)), -steps[rows, at]],
                    -np.inf,
                    goes[:, -1],
                )
        leaves = np.flatnonzero((trees.left < 0) & (self._feeds > -2))
        feeds = flows[self._feeds[leaves]]
        return [
            Linear(feeds[feeds >= 0], own[feeds >= 0], float(own[feeds < 0].sum()), -np.inf, np.inf)
            for own in self._values[:, leaves]
        ]


@jit
def _raise_best(left: Ints, right: Ints, may_left: Flags, may_right: Flags, best: Floats) -> None:
    """Give each split the best value of the leaves below it."""
    for node in range(len(left) - 1, -1, -1):
        if left[node] >= 0:
            below = best[left[node]] if may_left[node] else -np.inf
            best[node] = max(below, best[right[node]]) if may_right[node] else below


@jit
def _descend(
    left: Ints,
    right: Ints,
    may_left: Flags,
    may_right: Flags,
    is_alive: Flags,
    feeds: Ints,
    is_open: Flags,
) -> None:
    """Give each node within reach the branch whose flow it gets: -1 for its tree's, -2 for none."""
    for node in range(len(left)):
        if left[node] < 0 or feeds[node] == -2:
            continue
        is_open[node] = may_left[node] and may_right[node]
        if is_open[node]:
            feeds[left[node]] = left[node] if is_alive[left[node]] else -2
            feeds[right[node]] = right[node] if is_alive[right[node]] else -2
        else:
            feeds[left[node] if may_left[node] else right[node]] = feeds[node]
