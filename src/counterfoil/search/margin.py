"""How much margin a foil must have, and what more of it is worth.

docs/method.md says how these sizes were chosen.
"""

from math import hypot
from typing import NamedTuple, Self

import numpy as np

from counterfoil._jit import by_reference, jit_inner
from counterfoil.search.durability import Guide

# Retraining moves a network's log-odds more than a forest's, though the network's residual is far
# smaller. So the margin rises steeply with the residual and then eases off, as a noisy model's
# foils mostly pay through `_DISTRUST`. Both are in units of the surrogate's bandwidth.
_NOISE = {"steps": 0.38, "smooth": 0.58}
_HALF_NOISE = 0.1  # the residual at which the margin is half that
_SAMPLING = 0.35  # times the sampling error, which even a linear model has
_DISTRUST = 0.38  # the share of a row's own residual that retraining is expected to undo
_LEAST = 0.3  # times the margin, where the model is warier than its surrogate
_MOST = 4.0  # times the usual margin, as a large residual may be a real interaction
_BY_RIVALS = (0.4, 2.0)  # times that guess, within which the rivals' disagreement replaces it
# What is at stake for a foil with just enough, as a share of its cost, and the lead over which it
# falls to 1/e. The near risk is that the model is trained again, the far one that it is replaced.
_NEAR_STAKE = 0.1
_NEAR = 0.6  # usual margins
_FAR_STAKE = 0.06  # half of that with rivals, which show what the user expects to change
_FAR = 0.3  # bandwidths
_SHRINK = 0.1  # and this share of the way to the mean row, where regularising takes every row
_FAR_MOST = 10.0  # usual margins, so that an exact formula needs none


@by_reference
class Margin(NamedTuple):
    """The lead that a row needs: `base` plus `distrust` times its residual, within two bounds.

    A row that has it still runs two risks, which fade as its lead grows: that the model is trained
    again, and that it is built otherwise. Each has a stake, which is a share of the row's cost.
    """

    base: float = 0.0
    distrust: float = 0.0
    least: float = 0.0
    most: float = 0.0
    near_stake: float = 0.0
    near: float = 1.0  # the lead over which that risk falls to 1/e
    far_stake: float = 0.0
    far: float = 1.0

    @classmethod
    def of(cls, guide: Guide, durability: float, buys: bool) -> Self:
        """Only a foil that `buys` margin has anything at stake."""
        surrogate, usual = guide.surrogate, durability * _usual(guide)
        # A foil need not be safer than most real rows, which a model with few steps may not allow.
        most = min(_MOST * usual, 0.9 * durability * surrogate.usual_lead)
        need = usual, min(durability, 1.0) * _DISTRUST, _LEAST * usual, float(most)
        if not (buys and usual):
            return cls(*need)
        far = durability * (_FAR * surrogate.bandwidth + _SHRINK * max(-surrogate.centre, 0))
        far_stake = _FAR_STAKE / 2 if guide.disagreement else _FAR_STAKE
        return cls(*need, _NEAR_STAKE, _NEAR * usual, far_stake, min(far, _FAR_MOST * usual))


def _usual(guide: Guide) -> float:
    """About how far retraining moves a row's lead."""
    surrogate = guide.surrogate
    noise = surrogate.noise / surrogate.bandwidth
    rise = noise**2 / (noise**2 + _HALF_NOISE**2) / (1 + noise)
    from_noise = _NOISE["smooth" if guide.responses.is_smooth else "steps"] * rise
    guess = hypot(from_noise * surrogate.bandwidth, _SAMPLING * surrogate.sampling_error)
    least, most = _BY_RIVALS
    return min(max(guide.disagreement or guess, least * guess), most * guess)


@jit_inner
def needed_lead(margin: Margin, residual: float) -> float:
    return min(max(margin.base + margin.distrust * residual, margin.least), margin.most)


@jit_inner
def risk_at(margin: Margin, spare: float) -> float:
    """What a row stands to lose that has this much more lead than it needs."""
    if margin.near_stake == 0:
        return 0.0
    near, far = np.exp(-max(spare, 0.0) / margin.near), np.exp(-max(spare, 0.0) / margin.far)
    return float(margin.near_stake * near + margin.far_stake * far)


@jit_inner
def worth_buying(margin: Margin, price: float) -> float:
    """About the spare lead that pays best, if a unit of it adds the share `price` to the cost."""
    if margin.near_stake == 0:
        return 0.0
    near = margin.near * np.log(margin.near_stake / (margin.near * price))
    return float(max(near, margin.far * np.log(margin.far_stake / (margin.far * price)), 0.0))
