"""One document for a person: the decision, its reasons, the options, and the data that was used."""

from counterfoil.letters.letter import Letter, Link
from counterfoil.letters.stationery import Stationery

__all__ = ["Letter", "Link", "Stationery"]
