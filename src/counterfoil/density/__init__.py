"""Kernels, bandwidths, the KDE, and what else judges a row's coherence."""

from counterfoil.density.coherence import Coherence, RealismScorer
from counterfoil.density.kde import KDE
from counterfoil.density.mixed import MixedKDE

__all__ = ["KDE", "Coherence", "MixedKDE", "RealismScorer"]
