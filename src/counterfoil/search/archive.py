"""Every row that one search has shown to the model. Row 0 is the fact."""

from typing import NamedTuple, Self

import numpy as np

from counterfoil._arrays import Floats, Ints
from counterfoil._jit import by_reference, copy, jit_inner, stacked


@by_reference
class Archive(NamedTuple):
    rows: Floats
    keys: Ints  # a hash of each row
    costs: Floats  # NaN until needed; infinite for a row that must not be returned
    margins: Floats
    leads: Floats
    plain_margins: Floats  # positive if the model gives the row the outcome, valid or not
    risks: Floats  # a valid row's cost includes its own
    parents: Ints  # the row that each was made from
    probed: Ints  # the feature whose effect each was meant to find out
    size: Ints  # of one element, so that compiled code can raise it
    scratch: Floats  # a few rows
    penalties: Floats  # scratch, for each row

    @classmethod
    def of_each(cls, facts: Floats, capacity: int) -> list[Self]:
        count, width = facts.shape
        rows, size = np.empty((count, capacity, width)), np.ones((count, 1), np.int64)
        keys, parents, probed = np.empty((3, count, capacity), np.int64)
        costs, *rating, penalties = np.empty((6, count, capacity))
        rows[:, 0], keys[:, 0], costs[:, 0] = facts, 0, 0.0
        scratch = np.empty((count, 4, width))
        columns = rows, keys, costs, *rating, parents, probed, size, scratch, penalties
        return stacked(cls, dict(zip(cls._fields, columns, strict=True)))

    def with_room(self, more: int) -> Self:
        size = int(self.size[0])
        if size + more <= len(self.keys):
            return self
        (larger,) = self.of_each(self.rows[:1], size + size // 2 + more)
        for old, new in zip(self, larger, strict=True):
            new[:size] = old[:size]
        return larger


@jit_inner
def mix(bits: int) -> int:
    """The finaliser of SplitMix64."""
    z = np.uint64(bits)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(z ^ (z >> np.uint64(31)))  # type: ignore[return-value]


@jit_inner
def key_of(row: Floats, fact: Floats) -> int:
    key = 0
    for j in range(len(row)):
        if row[j] != fact[j] and row[j] == row[j]:
            key = mix(key + j + 1 + mix(np.float64(row[j] + 0.0).view(np.int64)))  # type: ignore[arg-type]
    return key


@jit_inner
def find(archive: Archive, key: int) -> int:
    """The position of the row with this key, or -1."""
    found = -1
    for i in range(archive.size[0]):  # without an early exit, the loop vectorises
        found = max(found, i if archive.keys[i] == key else -1)
    return found


@jit_inner
def add(archive: Archive, row: Floats, cost: float, parent: int, probed: int) -> int:
    """The row's position, after adding it if it is new; -1 if there is no room."""
    key, i = key_of(row, archive.rows[0]), archive.size[0]
    known = find(archive, key)
    if known >= 0 or i == len(archive.keys):
        return known
    copy(row, archive.rows[i])
    archive.keys[i] = key
    archive.costs[i] = cost
    archive.parents[i] = parent
    archive.probed[i] = probed
    archive.size[0] += 1
    return int(i)
