"""How many decimals a number is written with. Text, pages and plots all go by this."""

from decimal import Decimal
from math import floor, log10

from counterfoil.table import Profile

_MOST = 15


def decimals_of(value: float) -> int:
    """Those that it takes to write a value exactly."""
    exponent = Decimal(repr(float(f"{value:.15g}"))).normalize().as_tuple().exponent
    return min(max(-int(exponent), 0), _MOST)


def usual_decimals(profile: Profile) -> int:
    """Those of the sample's values; where these were never rounded, about three digits' worth."""
    if profile.unit and (own := decimals_of(profile.unit)) < 6:
        return own
    return min(max(2 - floor(log10(profile.scale)), 0), _MOST)


def beside(value: float, other: float, least: int) -> int:
    """The fewest decimals from `least` up with which `value` stays on its side of `other`."""
    for decimals in range(least, _MOST):
        short = round(value, decimals)
        if short == value or (short and (short - other) * (value - other) > 0):
            return decimals
    return _MOST
