"""Every row that one search has shown to the model. Row 0 is the fact."""

from typing import NamedTuple, Self

import numpy as np

from counterfoil._arrays import Floats, Ints
from counterfoil._jit import by_reference, copy, inner


@by_reference
class Archive(NamedTuple):
    rows: Floats
    keys: Ints  # a hash of each row
    costs: Floats  # NaN until needed; infinite for a row that must not be returned
    margins: Floats
    leads: Floats
    parents: Ints  # the row that each was made from
    blamed: Ints  # the feature whose effect each was meant to find out
    size: Ints  # of one element, so that kernels can raise it

    @classmethod
    def empty(cls, capacity: int, features: int) -> Self:
        keys, parents, blamed = np.empty((3, capacity), np.int64)
        costs, margins, leads = np.empty((3, capacity))
        rows, size = np.empty((capacity, features)), np.zeros(1, np.int64)
        return cls(rows, keys, costs, margins, leads, parents, blamed, size)

    def with_room(self, more: int) -> Self:
        size = int(self.size[0])
        if size + more <= len(self.keys):
            return self
        larger = self.empty(size + size // 2 + more, self.rows.shape[1])
        for old, new in zip(self, larger, strict=True):
            new[:size] = old[:size]
        return larger


@inner
def mix(bits: int) -> int:
    """The finaliser of SplitMix64."""
    z = np.uint64(bits)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(z ^ (z >> np.uint64(31)))  # type: ignore[return-value]


@inner
def key_of(row: Floats, fact: Floats) -> int:
    key = 0
    for j in range(len(row)):
        if row[j] != fact[j] and row[j] == row[j]:
            key = mix(key + j + 1 + mix(np.float64(row[j] + 0.0).view(np.int64)))  # type: ignore[arg-type]
    return key


@inner
def find(archive: Archive, key: int) -> int:
    """The position of the row with this key, or -1."""
    found = -1
    for i in range(archive.size[0]):  # without an early exit, the loop vectorises
        found = max(found, i if archive.keys[i] == key else -1)
    return found


@inner
def add(archive: Archive, row: Floats, cost: float, parent: int, blamed: int) -> int:
    """The row's position, after adding it if it is new; -1 if there is no room."""
    key, i = key_of(row, archive.rows[0]), archive.size[0]
    known = find(archive, key)
    if known >= 0 or i == len(archive.keys):
        return known
    copy(row, archive.rows[i])
    archive.keys[i] = key
    archive.costs[i] = cost
    archive.parents[i] = parent
    archive.blamed[i] = blamed
    archive.size[0] += 1
    return int(i)
