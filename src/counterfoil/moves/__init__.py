"""What a given fact may legally become."""

from counterfoil.moves.legal import Moves
from counterfoil.moves.space import Space

__all__ = ["Moves", "Space"]
