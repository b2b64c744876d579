"""How large a margin is. docs/method.md says how these sizes were chosen."""

from math import hypot
from typing import NamedTuple, Self

from counterfoil.search.surrogate import Surrogate

# Retraining moves a network's log-odds as much as a forest's, though the network's residual is far
# smaller. So the margin rises steeply with the residual and then eases off, as a noisy model's
# foils mostly pay through `_DISTRUST`. Both are in units of the surrogate's bandwidth.
_NOISE = 0.52
_HALF_NOISE = 0.1  # the residual at which the margin is half that
_SAMPLING = 0.35  # times the sampling error, which even a linear model has
_DISTRUST = 0.4  # the share of a row's own residual that retraining is expected to undo
_LEAST = 0.3  # times the usual margin, where the model is warier than its surrogate
_MOST = 4.0  # times the usual margin, as a large residual may be a real interaction
RIVALS_SPREAD = 1.6  # the rivals' standard deviations, which their mean lead must have to spare


class Margin(NamedTuple):
    """The lead that a row needs: `base` plus `distrust` times its residual, within two bounds."""

    base: float
    distrust: float
    least: float
    most: float

    @classmethod
    def of(cls, surrogate: Surrogate, durability: float) -> Self:
        noise = surrogate.noise / surrogate.bandwidth
        rise = noise**2 / (noise**2 + _HALF_NOISE**2)
        from_noise = _NOISE * surrogate.bandwidth * rise / (1 + noise)
        base = durability * hypot(from_noise, _SAMPLING * surrogate.sampling_error)
        # A foil need not be safer than most real rows, which a model with few steps may not allow.
        most = min(_MOST * base, 0.9 * durability * surrogate.usual_lead)
        return cls(base, min(durability, 1.0) * _DISTRUST, _LEAST * base, most)
