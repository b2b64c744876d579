"""Round values that a person would say. Foils are built from these, so none is rounded later."""

from math import ceil, floor, log10

import numpy as np

from counterfoil._arrays import Floats

_PER_SCALE = 40  # at least this many values per MAD, where the column's own unit allows
_DAYS_PER_MONTH = 30


def round_numbers(low: float, high: float, centre: float, scale: float, unit: float) -> Floats:
    """Multiples of `unit` (if not 0) from `low` to `high`: close near the centre, sparse far out.

    Each has at most three significant digits, unless that is coarse for the column, as for years.
    """
    if low >= high:
        return np.array([low] if low == high and not (unit and low % unit) else [])
    centre, scale = min(max(centre, low), high), min(scale, high - low)
    finest = 10.0 ** ceil(log10(abs(centre) + 1e-290) - 15)  # a float has about 15 digits
    unit = max(unit or 10.0 ** floor(log10(scale / _PER_SCALE)), finest)
    steps = _steps(unit, scale, high - low)

    def step_at(values: Floats) -> Floats:
        digits = 10 ** (np.floor(np.log10(np.abs(values) + 1e-300)) - 2)
        wanted = np.maximum(np.minimum(digits, scale / 5), np.abs(values - centre) / 100)
        wanted = np.maximum(wanted, scale / _PER_SCALE) * (1 + 1e-9)
        return np.asarray(steps.take(steps.searchsorted(wanted, "right") - 1, mode="clip"))

    parts = []
    for step in steps[steps <= step_at(np.array([low, high])).max()]:
        first, last = max(low, centre - 600 * step), min(high, centre + 600 * step)
        values = np.arange(ceil(first / step - 1e-9), floor(last / step + 1e-9) + 1) * step
        parts.append(values[step_at(values) <= step])
    decimals = max(0, 4 - floor(log10(steps[0])))  # takes away the float noise that 3 x 0.1 has
    values = np.concatenate(parts)
    return np.unique(np.where(np.abs(values) < 2**53, np.round(values, decimals), values) + 0.0)


def _steps(unit: float, scale: float, span: float) -> Floats:
    """Rising multiples of `unit`: 0.25, 0.5, 1, 5, ... where it divides those, else 12, 60, ..."""
    ladder = np.outer(10.0 ** np.arange(max(ceil(log10(span / unit)), 0) + 3), [1, 5]).ravel()
    plain = ladder * 10.0 ** floor(log10(unit))
    plain = plain[(plain > unit) & np.isclose(plain / unit, np.round(plain / unit), 1e-12, 0)]
    if not len(plain) or plain[0] > 100 * unit:
        return np.asarray(unit * ladder)
    is_fiddly = float(f"{unit:.2g}") != unit and plain[0] <= scale / 4  # like 1/32 of an inch
    return np.asarray(plain if is_fiddly else np.r_[unit, plain])


def round_dates(low: float, high: float, centre: float, scale: float, step: float) -> Floats:
    """Whole days, or the first of each month where dates spread over years."""
    if step or min(scale, high - low) < _DAYS_PER_MONTH * 20:
        return round_numbers(ceil(low), floor(high), centre, min(scale, 100), step or 1)
    months = np.arange(
        *np.array([ceil(low), floor(high) + 31], "datetime64[D]").astype("datetime64[M]")
    )
    days = months.astype("datetime64[D]").astype(float)
    return days[(days >= low) & (days <= high)]
