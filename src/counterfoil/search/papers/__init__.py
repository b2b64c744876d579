"""The papers' own methods, and the points at which a researcher's own parts plug in."""

from counterfoil.search.papers.becker import Becker
from counterfoil.search.papers.one_plus_one import Foerster, Wachter
from counterfoil.search.papers.proposal import Method, Proposal, conclude
from counterfoil.search.papers.terms import Density

__all__ = ["Becker", "Density", "Foerster", "Method", "Proposal", "Wachter", "conclude"]
