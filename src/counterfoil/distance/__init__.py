"""Scales, the categories' Markov chains, the three distances."""

from counterfoil.distance.chains import Chain, Routes, estimate_chains
from counterfoil.distance.metric import Distance, Metric

__all__ = ["Chain", "Distance", "Metric", "Routes", "estimate_chains"]
