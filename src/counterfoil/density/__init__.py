"""Kernels, bandwidths, the KDE, and what else judges a row's coherence."""

from counterfoil.density.coherence import Coherence, Gauge
from counterfoil.density.kde import KDE
from counterfoil.density.mixed import MixedKDE

__all__ = ["KDE", "Coherence", "Gauge", "MixedKDE"]
