"""Scales, the categories' Markov chains, the three distances."""

from counterfoil.distance.chains import Chain, Routes, estimate_chains
from counterfoil.distance.metric import Metric, Ruler

__all__ = ["Chain", "Metric", "Routes", "Ruler", "estimate_chains"]
