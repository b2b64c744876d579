"""Changes regardless of their size: to which category, or in which direction."""

from collections.abc import Sequence

import numpy as np

from counterfoil._arrays import Flags, Floats
from counterfoil._jit import differs, jit, jit_each, jit_inner
from counterfoil.moves.legal import Moves


@jit_inner
def kind(moves: Moves, j: int, x: float) -> int:
    """0 where the feature stays, or only follows others. Equal for changes of the same kind."""
    if moves.follows[j] or not differs(x, moves.fact[j]):
        return 0
    if moves.is_category[j]:
        return 1 + int(x) if x == x else -1
    return 1 if x > moves.fact[j] else -1


def kinds(moves: Moves, rows: Floats) -> np.ndarray:
    found = np.empty(rows.shape, np.int64)
    _fill(moves, np.ascontiguousarray(rows), found)
    return found


def kinds_of_each(moves: Sequence[Moves], rows: Floats) -> np.ndarray:
    """Each row has its own fact."""
    found = np.empty(rows.shape, np.int64)
    _fill_each(moves, rows[:, None], found[:, None])
    return found


def repeats(moves: Moves, rows: Floats, earlier: np.ndarray) -> Flags:
    """Which rows make all the kinds of change in `earlier`, and perhaps more."""
    return np.asarray((kinds(moves, rows) == earlier)[:, earlier != 0].all(axis=1))


@jit
def _fill(moves: Moves, rows: Floats, found: np.ndarray) -> None:
    for i in range(len(rows)):
        for j in range(rows.shape[1]):
            found[i, j] = kind(moves, j, rows[i, j])


_fill_each = jit_each(_fill)
