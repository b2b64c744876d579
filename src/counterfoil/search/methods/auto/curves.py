"""A guess at the model near one fact: each feature adds its own gain to the lead.

A feature's curve is a sorted list of knots that the model's answers have fixed. Between them a
number's gain is interpolated, so asking at a predicted crossing is a step of the secant method.
"""

from typing import NamedTuple, Self

import numpy as np

from counterfoil._arrays import Floats, Ints
from counterfoil._jit import by_reference, copy, differs, first_at_least, jit_inner, stacked
from counterfoil.moves.legal import NONE, apply, count_differences
from counterfoil.search.archive import Archive
from counterfoil.search.objective import Objective, change_cost, with_oddness

_KNOTS = 24


@by_reference
class Curves(NamedTuple):
    values: Floats  # a row of knots per feature
    gains: Floats
    base_costs: Floats
    oddness_costs: Floats  # what a knot's change alone adds to the cost by being odd
    counts: Ints
    peaks: Floats  # per feature, no knot has a higher gain
    bargains: Floats  # nor a higher gain per base cost

    @classmethod
    def flat(cls, facts: Floats, effort: int) -> list[Self]:
        """For each fact. Only its own values are known, with a gain of 0."""
        tables = np.zeros((4, *facts.shape, _KNOTS * (1 + effort)))
        tables[0, :, :, 0] = facts
        columns = *tables, (facts == facts).astype(np.int64), *np.zeros((2, *facts.shape))
        return stacked(cls, dict(zip(cls._fields, columns, strict=True)))


@jit_inner
def gain(objective: Objective, curves: Curves, j: int, x: float) -> float:
    return _read(objective, curves, curves.gains, j, x)


@jit_inner
def oddness_cost(objective: Objective, curves: Curves, j: int, x: float) -> float:
    return _read(objective, curves, curves.oddness_costs, j, x)


@jit_inner
def _read(objective: Objective, curves: Curves, table: Floats, j: int, x: float) -> float:
    if not differs(x, objective.moves.fact[j]) or curves.counts[j] == 0:
        return 0.0
    values, gains, count = curves.values[j], table[j], curves.counts[j]
    at = first_at_least(values, 0, count, x)
    if at < count and values[at] == x:
        return float(gains[at])
    if objective.moves.is_category[j]:
        return 0.0
    if not 0 < at < count:
        return float(gains[min(at, count - 1)])
    share = (x - values[at - 1]) / (values[at] - values[at - 1])
    return float(gains[at - 1] + share * (gains[at] - gains[at - 1]))


@jit_inner
def predict(objective: Objective, curves: Curves, start: Floats, row: Floats) -> float:
    """How much more lead `row` should have than `start`."""
    more = 0.0
    for j in range(len(row)):
        if row[j] != start[j]:
            more += gain(objective, curves, j, row[j]) - gain(objective, curves, j, start[j])
    return more


@jit_inner
def learn(
    objective: Objective, curves: Curves, archive: Archive, start: int, ceiling: float
) -> None:
    """Put each surprise down to the probed feature. Rows with one difference are the surest."""
    moves = objective.moves
    for alone in (True, False):
        for i in range(start, archive.size[0]):
            row, parent, j = archive.rows[i], archive.parents[i], archive.probed[i]
            if j == NONE or (count_differences(moves, row, archive.rows[parent]) == 1) != alone:
                continue
            own, x, surprise = moves.fact[j], row[j], archive.leads[i] - archive.leads[parent]
            surprise -= predict(objective, curves, archive.rows[parent], row)
            if not differs(x, own):  # taking a change back shows what it was worth
                surprise, x = -surprise, archive.rows[parent, j]
            if np.isfinite(surprise) and differs(x, own):
                to = gain(objective, curves, j, x) + surprise
                is_priced = alone and to > 0 and change_cost(objective, j, x) < ceiling
                set_knot(objective, curves, j, x, to, alone, is_priced, archive.scratch[0])


@jit_inner
def set_knot(
    objective: Objective,
    curves: Curves,
    j: int,
    x: float,
    to: float,
    overwrite: bool,
    is_priced: bool,
    scratch: Floats,
) -> None:
    count, values = curves.counts[j], curves.values[j]
    at, curves.peaks[j] = first_at_least(values, 0, count, x), max(curves.peaks[j], to)
    least = change_cost(objective, j, x)
    curves.bargains[j] = max(curves.bargains[j], to / max(least, 1e-3))
    if at < count and values[at] == x:
        if overwrite:
            curves.gains[j, at] = to
    elif count < len(values):
        extra = oddness_cost(objective, curves, j, x)
        if is_priced:  # only a change that helps, and can be afforded, is worth that
            copy(objective.moves.fact, scratch)
            scratch[j] = x
            apply(objective.moves, scratch)
            extra = with_oddness(objective, scratch, least, np.inf) - least
        for column in (values, curves.gains[j], curves.base_costs[j], curves.oddness_costs[j]):
            for k in range(count, at, -1):
                column[k] = column[k - 1]
        values[at], curves.gains[j, at], curves.base_costs[j, at] = x, to, least
        curves.oddness_costs[j, at] = extra
        curves.counts[j] += 1
