"""How the model responds to each number alone: individual conditional expectation curves.

They show a tree model's spikes and dips. A tree can split only between values of its training
data, so the sample's own values are the ones to try. The curves guide; no person is shown them.
"""

from typing import NamedTuple, Self

import numpy as np

from counterfoil._arrays import Floats, Ints
from counterfoil._jit import by_reference, first_at_least, jit_inner
from counterfoil.errors import ModelError
from counterfoil.model import Answers, ModelUnavailableError, Oracle
from counterfoil.search.additive import Knots, locate
from counterfoil.table import Records, Sample

CURVES = 4  # per number, each through a real row
_POINTS = 128  # per curve
_CELLS = 1_000_000  # that the model is handed; the curves of a wide table are coarser


@by_reference
class Responses(NamedTuple):
    knots: Knots
    logits: Floats  # by class, curve and knot; the last curve is the mean of the others
    is_smooth: bool = True  # as a network or a formula is; trees rise in steps

    @classmethod
    def of(cls, oracle: Oracle, rows: Records, sample: Sample, answers: Answers) -> Self:
        most = min(_CELLS // (CURVES * rows.matrix.shape[1] ** 2), _POINTS)
        knots = Knots.of([_points(sample, j, most) for j in range(rows.matrix.shape[1])])
        logits = np.zeros((answers.logits.shape[1], CURVES + 1, len(knots.values)))
        if len(known := np.flatnonzero(~np.isnan(knots.values))):
            bases = rows.take(_near_a_boundary(answers, sample.without_rare_values()[:400]))
            fact_index = np.repeat(np.arange(CURVES), len(known))
            varied, at = bases.matrix[fact_index], np.tile(known, CURVES)
            varied[np.arange(len(at)), knots.start.searchsorted(at, "right") - 1] = knots.values[at]
            try:
                logits[:, fact_index, at] = oracle.quick(bases)(varied, fact_index).logits.T
            except ModelUnavailableError:
                raise
            except ModelError:  # it may refuse changes that no search would make
                return cls(knots, logits)
        logits[~np.isfinite(logits)] = 0
        logits[:, -1] = logits[:, :-1].mean(axis=1)
        return cls(knots, logits, _is_smooth(knots, logits))


def _is_smooth(knots: Knots, logits: Floats) -> bool:
    """Whether the curves' slopes mostly change little from knot to knot, unless they stay flat."""
    slopes = np.diff(logits[:, :-1]) / np.diff(knots.values)  # NaN between two features
    before, after = slopes[..., :-1], slopes[..., 1:]
    sizes = np.abs(before) + np.abs(after)
    return bool((np.abs(after - before) > sizes / 2).sum() <= (sizes > 0).sum() / 2)


def _points(sample: Sample, j: int, most: int) -> Floats:
    profile, values = sample.profiles[j], sample.matrix[:, j]
    distinct = np.unique(values[(values >= profile.low) & (values <= profile.high)])
    if min(len(distinct), most) < 3:  # too few for a dip
        return np.empty(0)
    return np.unique(distinct[np.linspace(0, len(distinct) - 1, most).astype(int)])


def _near_a_boundary(answers: Answers, rows: Ints) -> Ints:
    """Foils lie there, and there a forest's votes are not all for one class."""
    top = np.sort(answers.logits[rows], axis=1)[:, -2:]
    return np.resize(rows[np.argsort(np.ptp(top, axis=1).round(5), kind="stable")], CURVES)


@by_reference
class Contrast(NamedTuple):
    """The logit of one class less that of another: what a foil has to raise."""

    wanted: int
    other: int

    def of(self, logits: Floats) -> Floats:
        return np.asarray(logits[:, self.wanted] - logits[:, self.other])


@jit_inner
def height(responses: Responses, contrast: Contrast, curve: int, j: int, x: float) -> float:
    """At the nearest knot, as a tree splits halfway between two values."""
    at, weight = locate(responses.knots, j, x)
    return _height(responses, contrast, curve, at - (weight > 0.5))


@jit_inner
def lowest(
    responses: Responses, contrast: Contrast, curve: int, j: int, a: float, b: float
) -> tuple[float, float]:
    """A curve's lowest knot between `a` and `b`: its height and its value. Infinite without one."""
    values, stop = responses.knots.values, responses.knots.start[j + 1] - 1
    least, where = np.inf, np.nan
    at = first_at_least(values, responses.knots.start[j], stop, min(a, b))
    while at < stop and values[at] <= max(a, b):
        if _height(responses, contrast, curve, at) < least:
            least, where = _height(responses, contrast, curve, at), values[at]
        at += 1
    return least, where


@jit_inner
def _height(responses: Responses, contrast: Contrast, curve: int, at: int) -> float:
    logits = responses.logits
    return float(logits[contrast.wanted, curve, at] - logits[contrast.other, curve, at])
