"""A guess at the model near one fact: each feature adds its own gain to the lead.

A feature's curve is a sorted list of knots that the model's answers have fixed. Between them a
number's gain is interpolated, so asking at a predicted crossing is a step of the secant method.
"""

from typing import NamedTuple, Self

import numpy as np

from counterfoil._arrays import Floats, Ints
from counterfoil._jit import by_reference, copy, differs, first_at_least, inner
from counterfoil.moves.legal import NONE, count_differences
from counterfoil.search.auto.archive import Archive
from counterfoil.search.problem import Problem, effort_of, with_oddness

_KNOTS = 24


@by_reference
class Curves(NamedTuple):
    values: Floats  # a row of knots per feature
    gains: Floats
    efforts: Floats
    odds: Floats  # what a knot's change alone adds to the cost by being odd
    counts: Ints
    peaks: Floats  # per feature, no knot has a higher gain

    @classmethod
    def flat(cls, fact: Floats, effort: int) -> Self:
        """Only the fact's own values are known, with a gain of 0."""
        values, gains, efforts, odds = np.zeros((4, len(fact), _KNOTS * (1 + effort)))
        values[:, 0] = fact
        return cls(
            values, gains, efforts, odds, (fact == fact).astype(np.int64), np.zeros(len(fact))
        )


@inner
def gain(problem: Problem, curves: Curves, j: int, x: float) -> float:
    return _read(problem, curves, curves.gains, j, x)


@inner
def odd(problem: Problem, curves: Curves, j: int, x: float) -> float:
    return _read(problem, curves, curves.odds, j, x)


@inner
def _read(problem: Problem, curves: Curves, table: Floats, j: int, x: float) -> float:
    if not differs(x, problem.moves.fact[j]) or curves.counts[j] == 0:
        return 0.0
    values, gains, count = curves.values[j], table[j], curves.counts[j]
    at = first_at_least(values, 0, count, x)
    if at < count and values[at] == x:
        return float(gains[at])
    if problem.moves.is_category[j]:
        return 0.0
    if at in (0, count):
        return float(gains[min(at, count - 1)])
    share = (x - values[at - 1]) / (values[at] - values[at - 1])
    return float(gains[at - 1] + share * (gains[at] - gains[at - 1]))


@inner
def predict(problem: Problem, curves: Curves, archive: Archive, parent: int, row: Floats) -> float:
    """The lead of `row`, reckoned from the known one of its parent."""
    lead, start = archive.leads[parent], archive.rows[parent]
    for j in range(len(row)):
        if row[j] != start[j]:
            lead += gain(problem, curves, j, row[j]) - gain(problem, curves, j, start[j])
    return float(lead)


@inner
def learn(problem: Problem, curves: Curves, archive: Archive, start: int, scratch: Floats) -> None:
    """Put each surprise down to the blamed feature. Rows with one difference are the surest."""
    moves = problem.moves
    for alone in (True, False):
        for i in range(start, archive.size[0]):
            row, parent, j = archive.rows[i], archive.parents[i], archive.blamed[i]
            if j == NONE or (count_differences(moves, row, archive.rows[parent]) == 1) != alone:
                continue
            own = moves.fact[j]
            surprise, x = archive.leads[i] - predict(problem, curves, archive, parent, row), row[j]
            if not differs(x, own):  # taking a change back shows what it was worth
                surprise, x = -surprise, archive.rows[parent, j]
            if np.isfinite(surprise) and differs(x, own):
                to = gain(problem, curves, j, x) + surprise
                _set_knot(problem, curves, j, x, to, alone, scratch)


@inner
def _set_knot(
    problem: Problem,
    curves: Curves,
    j: int,
    x: float,
    to: float,
    overwrite: bool,
    scratch: Floats,
) -> None:
    count, values = curves.counts[j], curves.values[j]
    at, curves.peaks[j] = first_at_least(values, 0, count, x), max(curves.peaks[j], to)
    if at < count and values[at] == x:
        if overwrite:
            curves.gains[j, at] = to
    elif count < len(values):
        extra = odd(problem, curves, j, x)
        if overwrite and to > 0:  # only a change that helps is worth pricing
            copy(problem.moves.fact, scratch)
            scratch[j] = x
            least = effort_of(problem, j, x)
            extra = with_oddness(problem, scratch, least, np.inf) - least
        for column in (values, curves.gains[j], curves.efforts[j], curves.odds[j]):
            for k in range(count, at, -1):
                column[k] = column[k - 1]
        values[at], curves.gains[j, at], curves.efforts[j, at] = x, to, effort_of(problem, j, x)
        curves.odds[j, at] = extra
        curves.counts[j] += 1
