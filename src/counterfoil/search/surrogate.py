"""A smooth, additive stand-in for the model, fitted to the model's own answers on the sample.

What the model says beyond it is mostly what retraining forgets. So the spread of that residual
sizes a foil's margin, and a foil gets little credit for its own. It needs no labels and no calls.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import expit

from counterfoil._arrays import Floats
from counterfoil._jit import by_reference
from counterfoil.search.additive import Knots
from counterfoil.table import Category, Sample

_CELLS = 100_000  # of the sample, in at least the first 3,000 rows
_KNOTS = 6  # per number: enough to bend, too few to follow noise
# Prior precisions. What few rows decide is left to the residual, as retraining moves it most.
_SLOPE_RIDGE = 10.0
_KNOT_RIDGE = 3.0
_EXACT = 20.0  # a predicted number says more than a class's odds, so a row counts so many times
_MONOTONE = 0.4  # the share of a curve's variance that must be one slope for it to have a trend
_FAINT = 0.01  # a curve whose deviation is less, in units of the bandwidth, has no trend


@by_reference
class Surrogate(NamedTuple):
    knots: Knots
    heights: Floats  # a row's values add up to the stand-in's contrast
    trends: Floats  # per feature: 1 or -1 if the contrast on the whole rises or falls with it
    noise: float  # the residual's standard deviation near the boundary
    sampling_error: float  # of a fit with this many parameters to this many rows
    bandwidth: float  # the contrast's scale: 1 for moderate log-odds
    usual_lead: float  # the upper quartile, among real rows past the boundary
    centre: float  # the mean lead, towards which a more regularised model pulls every row

    @classmethod
    def flat(cls, features: int) -> Self:
        knots = Knots.of([np.empty(0)] * features)
        return cls(knots, np.zeros(features), np.zeros(features), 0.0, 0.0, 1.0, np.inf, 0.0)

    def part(self, j: int, values: Floats) -> Floats:
        """What each value of feature `j` adds."""
        own = self.knots.of_feature(j)
        known = np.interp(values, self.knots.values[own], self.heights[own])
        return np.where(np.isnan(values), self.heights[own.stop], known)

    @classmethod
    def fit(
        cls, sample: Sample, contrasts: Floats, weights: Floats, boundary: float, is_odds: bool
    ) -> tuple[Self, Self]:
        """By logistic regression on the squashed contrasts, so that it fits best at `boundary`.

        `weights` say how many of the data's rows each row stands for. The second result is for the
        opposite contrast.
        """
        count = max(_CELLS // sample.matrix.shape[1], 3_000)
        kept = np.flatnonzero(weights > 0.01 * weights.max())
        share, kept = min(count / len(kept), 1), kept[:count]
        matrix, contrasts, weights = (
            sample.matrix[kept],
            contrasts[kept] - boundary,
            weights[kept] / share,
        )
        spread = np.subtract(*np.quantile(contrasts, [0.84, 0.16])) or np.ptp(contrasts)
        bandwidth = max(spread / 4, 1.0) if is_odds else spread / 4 or 1.0
        knots = Knots.of([_knots(sample, j, len(kept)) for j in range(matrix.shape[1])])
        basis, lines = _basis(knots, matrix), _lines(knots, sample)

        scaled = np.clip(contrasts / bandwidth, -30, 30)
        is_held_out = (np.arange(len(kept)) % 5 == 4) | (len(kept) < 5)
        heights = _regress(
            basis,
            lines,
            scaled,
            weights * (np.arange(len(kept)) % 5 < 4) * (1 if is_odds else _EXACT),
        )
        fitted = basis @ heights
        near = weights * (_slope(fitted) + _slope(scaled)) / 2
        squares = np.minimum((scaled - fitted) ** 2, 4)[is_held_out]
        noise = np.sqrt(squares @ near[is_held_out] / (near[is_held_out].sum() + 1e-300))
        parameters = np.count_nonzero(basis.sum(axis=0)[_is_level(knots, sample)]) + lines.shape[1]
        information = weights @ _slope(np.clip(contrasts, -30, 30)) + 1
        error = min(np.sqrt(parameters / information), 1.0) if is_odds else 0.0
        trends = _trends(knots, heights, basis.T @ weights, sample)
        heights *= bandwidth
        heights[knots.start[0] : knots.start[1]] += boundary
        sizes = float(noise * bandwidth), float(error), float(bandwidth)
        centre = float(np.average(scaled, weights=weights) * bandwidth)
        own, opposite = (
            cls(knots, k * heights, k * trends, *sizes, _usual_lead(k * contrasts), k * centre)
            for k in (1, -1)
        )
        return own, opposite


def _usual_lead(contrasts: Floats) -> float:
    past = contrasts[contrasts > 0]
    return float(np.quantile(past, 0.75)) if len(past) else np.inf


def _knots(sample: Sample, j: int, rows: int) -> Floats:
    column, profile, values = sample.schema.columns[j], sample.profiles[j], sample.matrix[:, j]
    if isinstance(column, Category):
        return np.arange(len(column.levels) + 1.0)
    count = int(np.clip(rows / sample.matrix.shape[1] / 8, 2, _KNOTS))
    usual = values[(values >= profile.low) & (values <= profile.high)]
    varying = usual[usual != profile.median]  # a mostly-zero column bends among the rest
    inner = np.quantile(varying, np.linspace(0, 1, count)[1:-1]) if len(varying) else []
    known = values[~np.isnan(values) & ~np.isin(values, profile.codes)]
    ends = [known.min(), known.max()] if len(known) else []
    return np.unique([*profile.codes, *ends, *inner, *[profile.median] * (count > 2 or not ends)])


def _is_level(knots: Knots, sample: Sample) -> np.ndarray:
    return np.repeat(sample.schema.is_category, np.diff(knots.start))


def _basis(knots: Knots, matrix: Floats) -> sparse.csr_array:
    """Each row's interpolation weight on each knot."""
    places = np.empty(matrix.shape)
    for j, values in enumerate(matrix.T):
        own = knots.of_feature(j)
        known = np.interp(values, knots.values[own], np.arange(own.start, own.stop))
        places[:, j] = np.where(np.isnan(values), own.stop, known)
    below = places.astype(np.int32)
    columns = np.hstack([below, np.ceil(places).astype(np.int32)])
    shares = np.hstack([1 - (places - below), places - below])
    layout = columns.ravel(), np.arange(0, columns.size + 1, columns.shape[1])
    basis = sparse.csr_array((shares.ravel(), *layout), (len(matrix), len(knots.values)))
    basis.eliminate_zeros()
    return basis


def _lines(knots: Knots, sample: Sample) -> sparse.csr_array:
    """The knots' heights under a constant, and under each number's standardised value."""
    features = np.repeat(np.arange(len(sample.profiles)), np.diff(knots.start))
    medians, spreads = np.array([(p.median, p.spread) for p in sample.profiles])[features].T
    slopes = np.nan_to_num((knots.values - medians) / spreads) * ~_is_level(knots, sample)
    lines = sparse.csr_array((slopes, (np.arange(len(slopes)), features)))
    return sparse.csr_array(sparse.hstack([(features == 0)[:, None].astype(float), lines]))


def _regress(
    basis: sparse.csr_array, lines: sparse.csr_array, targets: Floats, weights: Floats
) -> Floats:
    """The knots' heights: a straight line for each number, and bends and levels beside them."""
    heights = sparse.csr_array(sparse.hstack([lines, _diagonal(np.ones(basis.shape[1]))]))
    design = basis @ heights
    transposed, squares = design.T.tocsr(), design.power(2).T
    ridge = np.r_[np.full(lines.shape[1], _SLOPE_RIDGE), np.full(basis.shape[1], _KNOT_RIDGE)]
    ridge[0] = 1e-3  # the constant
    coefficients, fitted = np.zeros(len(ridge)), np.clip(targets, -4, 4)
    for turn in range(3):  # Newton's steps, the first of them from the targets themselves
        curvature = weights * _slope(fitted)
        working = curvature * (fitted if turn else targets)
        working += weights * (expit(targets) - expit(fitted)) * (turn > 0)
        shape, diagonal = (len(ridge), len(ridge)), squares @ curvature + ridge
        hessian = LinearOperator(
            shape, lambda v, c=curvature: transposed @ (c * (design @ v)) + ridge * v, dtype=float
        )
        inverse = _diagonal(1 / diagonal)
        coefficients, _ = cg(
            hessian, transposed @ working, coefficients, atol=0, maxiter=30, M=inverse
        )
        fitted = design @ coefficients
    return np.asarray(heights @ coefficients)


def _diagonal(values: Floats) -> sparse.dia_array:
    """SciPy 1.11, which PyCaret 3 needs, has no `diags_array`."""
    return sparse.dia_array((values[None], [0]), shape=(len(values), len(values)))


def _slope(logits: Floats) -> Floats:
    return np.asarray(expit(logits) * expit(-logits))


def _trends(knots: Knots, heights: Floats, masses: Floats, sample: Sample) -> Floats:
    """By the correlation of a curve with its feature's ranks, over the sample."""
    trends = np.zeros(len(sample.profiles))
    for j, column in enumerate(sample.schema.columns):
        own = np.arange(knots.start[j], knots.start[j + 1] - 1 - isinstance(column, Category))
        own = own[~np.isin(knots.values[own], sample.profiles[j].codes)]
        if not getattr(column, "ordered", True) or np.count_nonzero(mass := masses[own]) < 2:
            continue
        (spread, both), (_, size) = np.cov(
            mass.cumsum() - mass / 2, heights[own], ddof=0, aweights=mass
        )
        if size > _FAINT**2 and both**2 > _MONOTONE * spread * size:
            trends[j] = np.sign(both)
    return trends
