"""Rows that undo a part of an archived row. Each is added to the archive, if it is legal."""

import numpy as np

from counterfoil._arrays import Floats, Ints
from counterfoil._jit import copy, differs, jit, jit_each, jit_inner
from counterfoil.moves.legal import NONE, Moves, can_move, count_changes, repair, snap
from counterfoil.search.archive import Archive, add

SHARES = (0.03, 0.1, 0.25, 0.5)  # by which polishing shrinks a change
_STEPS = 24  # in which many spare changes are taken back


@jit_inner
def revert(moves: Moves, archive: Archive, parent: int, j: int) -> int:
    """Take one change back, and any that a rule ties to it.

    Returns the row's position, unless a rule then needs another change in its place.
    """
    row = archive.scratch[0]
    if not differs(archive.rows[parent, j], moves.fact[j]) or moves.follows[j]:
        return NONE
    copy(archive.rows[parent], row)
    row[j] = moves.fact[j]
    if not repair(moves, row, j):
        return NONE
    i = add(archive, row, np.nan, parent, j)
    return i if count_changes(moves, row) < count_changes(moves, archive.rows[parent]) else NONE


@jit_inner
def shrink(moves: Moves, archive: Archive, parent: int, j: int, share: float) -> int:
    """Make a number's change smaller by `share`, and by at least one round value."""
    row, now, own = archive.scratch[0], archive.rows[parent, j], moves.fact[j]
    if not abs(now - own) > 0 or moves.is_category[j] or not can_move(moves, j):
        return NONE
    copy(archive.rows[parent], row)
    row[j] = snap(moves, j, np.nextafter(now + share * (own - now), own), 1 if own > now else -1)
    return add(archive, row, np.nan, parent, j) if repair(moves, row, j) else NONE


@jit_each
def revert_each(moves: Moves, archive: Archive, parent: int, least: float, positions: Ints) -> None:
    """Also shrink each number by the share `least`, and if that row is new, by larger ones."""
    for j in range(len(positions)):
        positions[j] = revert(moves, archive, parent, j)
        known = archive.size[0]
        if least < 1 and shrink(moves, archive, parent, j, least) >= known:
            for share in SHARES:
                if share > least:
                    shrink(moves, archive, parent, j, share)


@jit
def revert_many(moves: Moves, archive: Archive, parent: int, features: Ints) -> None:
    """Take back the first 2, 3, ... of `features`."""
    row, trial = archive.scratch[0], archive.scratch[1]
    copy(archive.rows[parent], row)
    for k, j in enumerate(features):
        row[j] = moves.fact[j]
        if (len(features) - 1 - k) % (1 + len(features) // _STEPS) == 0:
            copy(row, trial)
            if repair(moves, trial, j):
                add(archive, trial, np.nan, parent, NONE)


@jit
def add_all(archive: Archive, rows: Floats) -> None:
    for i in range(len(rows)):
        add(archive, rows[i], np.nan, 0, NONE)
