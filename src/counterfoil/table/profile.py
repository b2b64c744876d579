"""What the sample shows of a numeric column: its middle, its scale and its usable range."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from counterfoil._arrays import Floats

_REPEATS = 5


def quantiles(values: Floats, weights: Floats, shares: Any) -> Floats:
    if (weights == weights[:1]).all():  # sorting is far quicker than finding the order
        values = np.sort(values)
    else:
        order = np.argsort(values, kind="stable")
        values, weights = values[order], weights[order]
    middles = (np.cumsum(weights) - weights / 2) / weights.sum()
    return np.asarray(np.interp(shares, middles, values))


@dataclass(frozen=True)
class Profile:
    median: float = 0.0
    scale: float = 1.0  # the MAD; where that is 0, the standard deviation
    spread: float = 1.0  # the standard deviation with the outer 1% on each side pulled in
    low: float = np.inf  # the range that changes stay in; its ends are nobody's own values
    high: float = -np.inf
    unit: float = 0.0  # every value is a multiple of this; 0 if they are not rounded at all
    listed: tuple[float, ...] = ()  # its values, if they come from a closed list
    codes: tuple[float, ...] = ()  # negative values that look like codes for missing
    mostly_whole: bool = False  # like ages, where only infants have fractions
    left_out: tuple[bool, bool] = (False, False)  # whether real values lie below, and above
    unlisted: bool = False  # whether real values in the range are not on the list

    @classmethod
    def of(cls, values: Floats, weights: Floats) -> Self:
        known = ~np.isnan(values)
        values, weights = values[known], weights[known]
        if not len(values):
            return cls()
        bottom, median, top = quantiles(values, weights, [0.01, 0.5, 0.99])
        distinct, counts = np.unique(values, return_counts=True)
        codes = _codes(distinct, counts)
        ordered = np.sort(values[~np.isin(values, codes)])
        floor, ceiling = _without_outliers(ordered, median)
        deviation = _deviation(np.clip(values, min([floor, *codes]), ceiling), weights) or 1.0
        unit = _unit(distinct[(distinct >= floor) & (distinct <= ceiling)])
        mad = float(quantiles(np.abs(values - median), weights, 0.5))
        scale = mad if mad > 1e-9 * deviation else deviation
        low, high = _range(ordered, floor, ceiling, max(scale / 2, unit))
        usable = (distinct >= low) & (distinct <= high)
        listed = _listed(distinct[usable], counts[usable])
        return cls(
            median=float(median),
            scale=scale,
            spread=_deviation(np.clip(values, bottom, top), weights) or deviation,
            low=low,
            high=high,
            unit=unit,
            listed=listed,
            codes=codes,
            mostly_whole=_is_mostly_whole(values[values != median]),
            left_out=(bool(ordered[0] < low), bool(ordered[-1] > high)),
            unlisted=0 < len(listed) < usable.sum(),
        )


def _deviation(values: Floats, weights: Floats) -> float:
    if values.min() == values.max():
        return 0.0
    mean = np.average(values, weights=weights)
    return float(np.sqrt(np.average((values - mean) ** 2, weights=weights)))


def _without_outliers(ordered: Floats, median: float) -> tuple[float, float]:
    """Leaves out what is far beyond the central 98%, and in large samples the few most extreme."""
    varying = ordered[ordered != median]  # a mostly-zero column is judged by the rest
    if len(varying):
        bottom = min(np.quantile(varying, 0.01, method="higher"), median)
        top = max(np.quantile(varying, 0.99, method="lower"), median)
        reach = 3 * (top - bottom) or np.inf
        ordered = ordered[(ordered >= bottom - reach) & (ordered <= top + reach)]
    extreme = min(len(varying) // 2_000, _REPEATS - 1)
    return float(ordered[extreme]), float(ordered[-1 - extreme])


def _range(ordered: Floats, floor: float, ceiling: float, fine: float) -> tuple[float, float]:
    """Anyone can find the ends by trying, so each is a value that many share, or a round one."""
    # A far tail of many different values is real. One far value that repeats is rather a code.
    below, above = ordered < floor, ordered > ceiling
    is_wild = [tail & (len(np.unique(ordered[tail])) < _REPEATS) for tail in (below, above)]
    ordered = ordered[~is_wild[0] & ~is_wild[1]]
    step = 10.0 ** np.floor(np.log10(fine))
    step *= 5 if 5 * step <= fine else 1
    low, high = -_top(-ordered[::-1], step), _top(ordered, step)
    return (low + 0.0, high + 0.0) if low <= high else (np.inf, -np.inf)


def _top(ordered: Floats, step: float) -> float:
    def rows(value: float) -> int:
        return int(ordered.searchsorted(value, "right") - ordered.searchsorted(value))

    def multiple(times: float) -> float:
        return float(f"{times * step:.15g}")

    if rows(ordered[-1]) >= _REPEATS:
        return float(ordered[-1])
    if len(ordered) < 20 * _REPEATS:  # a small sample cannot spare its most extreme rows
        return multiple(np.ceil(ordered[-1] / step))
    if rows(top := ordered[-_REPEATS]) >= _REPEATS:
        return float(top)
    nearby = [multiple(np.floor(top / step) - k) for k in range(4)]
    return next((value for value in nearby if not 0 < rows(value) < _REPEATS), nearby[0])


def _codes(distinct: Floats, counts: np.ndarray) -> tuple[float, ...]:
    """A few frequent negative whole numbers, set apart from a column that is otherwise positive."""
    negative = distinct < 0
    codes, others = distinct[negative], distinct[~negative]
    if not 0 < len(codes) <= 3 or (codes % 1).any() or counts[negative].min() < _REPEATS:
        return ()
    after_gap = codes.max() <= -7 and len(others) > 5 and others[1] - others[0] <= -codes.max() / 2
    spike = len(others) >= 15 and counts[negative].max() > 3 * counts[~negative][1:4].max()
    return tuple(codes.tolist()) if after_gap or spike else ()


def _unit(distinct: Floats) -> float:
    for decimals in range(7):
        scaled = distinct * 10**decimals
        if np.abs(scaled).max() < 2**53 and np.abs(scaled - np.round(scaled)).max() < 1e-6:
            divisor = int(np.gcd.reduce(np.round(scaled).astype(np.int64)))
            return (divisor if len(distinct) > 3 else 1) / 10.0**decimals
    return 0.0


def _is_mostly_whole(values: Floats) -> bool:
    whole = values[values % 1 == 0]
    return len(whole) >= 0.9 * len(values) and len(np.unique(whole)) >= 10


def _listed(distinct: Floats, counts: np.ndarray) -> tuple[float, ...]:
    """Loan terms or codes: nearly every value repeats, so values in between do not exist."""
    repeats = counts >= _REPEATS
    if len(distinct) > 100 or repeats.mean() < (0.7 if len(distinct) <= 20 else 0.97):
        return ()
    is_count = not (distinct % 1).any() and len(distinct) > 0.7 * np.ptp(distinct)
    return () if is_count else tuple(distinct[repeats].tolist())
