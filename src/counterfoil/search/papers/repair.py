"""Makes rows follow the rules. Without rules, it only checks the limits."""

import numpy as np

from counterfoil._arrays import Flags, Floats, Ints
from counterfoil._jit import kernel
from counterfoil.moves import Moves
from counterfoil.moves.legal import settle


def repair(moves: Moves, rows: Floats, pinned: Ints) -> Flags:
    """Which rows are legal, once features other than each row's `pinned` one have given way."""
    legal = np.empty(len(rows), bool)
    _settle(moves, rows, pinned, legal)
    return legal


@kernel
def _settle(moves: Moves, rows: Floats, pinned: Ints, legal: Flags) -> None:
    for i in range(len(rows)):
        legal[i] = settle(moves, rows[i], pinned[i])
