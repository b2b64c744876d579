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
    base = unit or 10.0 ** floor(log10(scale / _PER_SCALE))

    def step_at(values: Floats) -> Floats:
        digits = 10 ** (np.floor(np.log10(np.abs(values) + 1e-300)) - 2)
        wanted = np.maximum(np.minimum(digits, scale / 5), np.abs(values - centre) / 100)
        ratio = np.maximum(np.maximum(wanted, scale / _PER_SCALE) / base, 1) * (1 + 1e-9)
        power = 10 ** np.floor(np.log10(ratio))
        return np.asarray(base * np.where(ratio >= 5 * power, 5 * power, power))

    parts = []
    finest, *_, coarsest = np.sort(step_at(np.array([low, centre, high, min(max(0, low), high)])))
    finest = min(finest, step_at(np.array([centre]))[0] / 10) if finest > base else finest
    for power in range(max(floor(log10(finest / base)), 0), floor(log10(coarsest / base)) + 2):
        for step in (base * 10**power, base * 10**power * 5):
            first, last = max(low, centre - 600 * step), min(high, centre + 600 * step)
            values = np.arange(ceil(first / step - 1e-9), floor(last / step + 1e-9) + 1) * step
            parts.append(values[step_at(values) <= step * (1 + 1e-9)])
    return np.unique(tidy(np.concatenate(parts), base))


def round_dates(low: float, high: float, centre: float, scale: float, step: float) -> Floats:
    """Whole days, or the first of each month where dates spread over years."""
    if step or min(scale, high - low) < _DAYS_PER_MONTH * 20:
        return round_numbers(ceil(low), floor(high), centre, min(scale, 100), step or 1)
    months = np.arange(
        *np.array([ceil(low), floor(high) + 31], "datetime64[D]").astype("datetime64[M]")
    )
    days = months.astype("datetime64[D]").astype(float)
    return days[(days >= low) & (days <= high)]


def tidy(values: Floats, unit: float) -> Floats:
    """Without the float noise that 3 x 0.1 has."""
    return np.round(values, max(0, 4 - floor(log10(unit)))) + 0.0
