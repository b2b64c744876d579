"""A copy of the sample in which no value belongs to fewer than `MIN_ROWS` rows.

An average over donors hides none of them: by varying the fact, a client can find each donor's
value from where the average bends or jumps. So the values themselves must point to no one.
"""

import numpy as np

from counterfoil._arrays import Floats, Ints
from counterfoil.table import MIN_ROWS, Category, Column

_OFFSETS = np.array([0, 1, -1, 2, -2, 3, -3])  # round numbers tried around a pool's centre


def without_rare_categories(codes: Floats, column: Category, blank: float) -> Floats:
    """A common category takes the place of each rare one. The rows are in random order."""
    is_common = np.isin(codes, column.offered)
    is_rare = ~is_common & ~np.isnan(codes) if column.levels else ~is_common
    codes = codes.copy()
    codes[is_rare] = np.resize(codes[is_common] if is_common.any() else blank, is_rare.sum())
    return codes


def pooled_numbers(values: Floats, column: Column, unit: float) -> Floats:
    """Neighbouring rare numbers form pools of five to nine rows, which share one round number.

    Common numbers stay as they are. The few rare ones between two of them join the nearer one.
    """
    order = np.argsort(values, kind="stable")[: np.count_nonzero(~np.isnan(values))]
    ordered, pooled = values[order], np.full(len(values), np.nan)
    if len(ordered) < MIN_ROWS:
        return pooled if len(ordered) < len(values) else np.full(len(values), _rough(ordered))
    distinct, which, counts = np.unique(ordered, return_inverse=True, return_counts=True)
    is_rare, common = counts[which] < MIN_ROWS, distinct[counts >= MIN_ROWS]
    codes = [code for code in column.missing if isinstance(code, int | float)]
    taken = {*distinct[counts < MIN_ROWS].tolist(), *codes}
    unit = max(unit, getattr(column, "whole", 0))
    runs = np.flatnonzero(np.diff(np.r_[False, is_rare, False])).reshape(-1, 2)
    for start, stop in runs:
        run = ordered[start:stop]
        if len(run) < MIN_ROWS:
            pooled[order[start:stop]] = common[np.abs(run[:, None] - common).argmin(axis=1)]
        else:
            ends = np.linspace(0, len(run), len(run) // MIN_ROWS + 1).astype(int)
            pooled[order[start:stop]] = np.repeat(_centres(run, ends, unit, taken), np.diff(ends))
    pooled[order[~is_rare]] = ordered[~is_rare]
    return pooled


def _centres(run: Floats, ends: Ints, unit: float, taken: set[float]) -> Floats:
    """For each pool, a round number near its middle: if possible one that is not `taken`.

    A pool's lowest and highest number have no say, or an outlier would show in the result.
    """
    first, last = ends[:-1], ends[1:] - 1
    is_inner = np.ones(len(run), bool)
    is_inner[first] = is_inner[last] = False
    middle = np.add.reduceat(run * is_inner, first) / (last - first - 1)
    width = run[last - 1] - run[first + 1]
    width = np.where(width > 0, width, np.diff(np.unique(run)).min())
    step = 10.0 ** np.floor(np.log10(width / 2))
    if unit:
        step = unit * np.maximum(np.round(step / unit), 1)
    tried = (np.round(middle / step)[:, None] + _OFFSETS) * step[:, None]
    tried = np.where(step[:, None] > 1e-9, np.round(tried, 10), tried)
    is_inside = (tried >= run[first, None]) & (tried <= run[last, None])
    is_free = [[number not in taken for number in own] for own in tried.tolist()]
    best = (is_inside & is_free).argmax(axis=1)
    return np.asarray(tried[np.arange(len(tried)), best])


def _rough(values: Floats) -> float:
    """For a whole sample that is smaller than one pool."""
    return float(f"{values.mean():.0e}") // 1 if (values % 1 == 0).all() else float(values.mean())
