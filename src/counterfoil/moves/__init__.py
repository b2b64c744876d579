"""What a given fact may legally become."""

from counterfoil.moves.constraints import Constraints
from counterfoil.moves.legal import Moves

__all__ = ["Constraints", "Moves"]
