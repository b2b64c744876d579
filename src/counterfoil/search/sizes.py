"""How large a margin is. docs/method.md says how these were chosen."""

from dataclasses import dataclass


@dataclass
class Sizes:
    # Retraining moves a network's log-odds nearly as much as a forest's, though the network's
    # residual is far smaller. So the margin levels off with the residual.
    noise: float = 0.5  # the margin of a very noisy model, in units of the surrogate's bandwidth
    half_noise: float = 0.1  # the residual at which it is half that
    sampling: float = 0.3  # times the sampling error, which even a linear model has
    distrust: float = 0.4  # the share of a row's own residual that retraining is expected to undo
    least: float = 0.3  # times the usual margin, where the model is warier than its surrogate
    most: float = 4.0  # times the usual margin, as a large residual may be a real interaction
    beside_rivals: float = 0.5  # of the margin, as rivals show the noise better
    rivals_spread: float = 1.0  # their standard deviations, which their mean must have to spare


SIZES = Sizes()
