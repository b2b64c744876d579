"""The mixed product-kernel density estimate of Förster et al., section 3.2.

KDE(x) = sum_i w_i prod_j K_j(x_j, sample_ij),   with the weights summing to 1
"""

from collections.abc import Mapping
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from counterfoil._arrays import Flags, Floats, Ints
from counterfoil._jit import by_reference, copy, jit, jit_finite, jit_inner
from counterfoil.density.kernels import choose, kernel_of
from counterfoil.settings import Policy
from counterfoil.table import Sample, quantiles

# Single precision is twice as fast, and good to 1e-4 this many bandwidths from the centre and
# this far below the highest possible log density. Other queries take double precision.
_NEAR = 40.0
_DEEP = 60.0
_BLOCK = 1_024  # sample rows that stay in the processor's cache while all queries pass
_HELD_OUT = 500  # rows whose median density is taken


@by_reference
class Points(NamedTuple):
    values: Floats  # a row per column of the sample, in its kernel's units
    log_weights: Floats
    kernels: Floats  # a `Kernel` per column
    reach: float  # values are held within this, so that sums of their squares stay precise


class KDE:
    """The estimate over a sample's first `rows` rows, for queries that are already a matrix."""

    def __init__(self, sample: Sample, policy: Policy, rows: int, factor: float) -> None:
        features = [policy.feature(name) for name in sample.schema.names]
        self.kernels = np.array([kernel_of(sample, j, f, factor) for j, f in enumerate(features)])
        self.bandwidths = {
            name: choose(sample, j, features[j], factor)[1]
            for j, name in enumerate(sample.schema.names)
        }
        self._matrix, self._weights = sample.matrix[:rows], sample.weights[:rows]
        self.points = self._points(np.float32, 3 * _NEAR)

    def log_density(self, rows: Floats) -> Floats:
        rows = np.ascontiguousarray(rows[:, : len(self.kernels)])  # without further choices
        densities = _evaluate(self.points, rows)
        if _any_far(self.kernels, rows, densities, far := np.empty(len(rows), bool)):
            densities[far] = _evaluate(self._precise, rows[far])
        return densities

    @cached_property
    def median_log_density(self) -> float:
        """Of real rows. They are held out, or each one's own kernel would outweigh all others."""
        count = max(min(len(self._matrix) // 10, _HELD_OUT), 1)
        values, log_weights = self._precise[:2]
        rest = slice(count if count < len(log_weights) else 0, None)
        others = self._precise._replace(
            values=np.ascontiguousarray(values[:, rest]),
            log_weights=log_weights[rest] - np.logaddexp.reduce(log_weights[rest]),
        )
        densities = _evaluate(others, np.ascontiguousarray(self._matrix[:count]))
        return float(quantiles(densities, self._weights[:count], 0.5))

    def by_level(self, members: Mapping[int, Ints], levels: Mapping[int, int]) -> dict[int, Floats]:
        """Per column, the density of some sample rows under each level, each row left out of it.

        A column's are all scaled alike. One pass over the sample serves every level: it sums the
        other columns' kernels by the sample's own level, and the column's kernel mixes those sums.
        """
        log_sums = {j: np.empty((len(rows), levels[j] + 2)) for j, rows in members.items()}
        codes = {j: np.nan_to_num(self._matrix[:, j], nan=levels[j] + 1) for j in members}
        tasks = sorted(
            (i, j, m) for j, rows in members.items() for m, i in enumerate(rows.tolist())
        )
        whole, terms = np.empty((2, len(self._matrix)), np.float32)
        for i, some in groupby(tasks, itemgetter(0)):  # a row's kernels serve all its columns
            log_terms(self.points, self._matrix[i], 0, whole)
            whole[i] = -1e30
            for _, j, m in some:
                _sum_by_level(self.points, j, codes[j], i, whole, terms, log_sums[j][m])
        return {
            j: np.exp(own - own.max(initial=-1e30)) @ self._mixing(j, levels[j])
            for j, own in log_sums.items()
        }

    def _mixing(self, j: int, levels: int) -> Floats:
        """Column `j`'s kernel between each state of a sample row and each level."""
        _, unit, same, other, slope, filled, *_ = self.kernels[j]
        gaps = np.abs(np.subtract.outer(np.arange(levels + 2), np.arange(levels))) / unit
        mixing = np.where(gaps == 0, same, other - slope * gaps)
        mixing[-1] = filled
        return np.asarray(np.exp(mixing))

    def marginal(self, j: int, values: Floats) -> Floats:
        """The estimate for column `j` alone, at `values`."""
        points = self._points(np.float64, 1e100, slice(j, j + 1))
        return np.exp(_evaluate(points, np.ascontiguousarray(values[:, None], float)))

    @cached_property
    def _precise(self) -> Points:
        return self._points(np.float64, 1e100)

    def _points(self, dtype: Any, reach: float, columns: slice = slice(None)) -> Points:
        kernels = self.kernels[columns]
        values = np.clip((self._matrix[:, columns] - kernels[:, 0]) / kernels[:, 1], -reach, reach)
        log_weights = np.log(self._weights / self._weights.sum()).astype(dtype)
        return Points(np.ascontiguousarray(values.T, dtype), log_weights, kernels, reach)


def _evaluate(points: Points, rows: Floats) -> Floats:
    densities = np.full(len(rows), -np.inf)
    _log_densities(points, rows, np.empty(_BLOCK, points.values.dtype), densities)
    return densities


@jit
def _any_far(kernels: Floats, rows: Floats, densities: Floats, far: Flags) -> bool:
    """Marks the rows for which single precision will not do."""
    found = False
    for i in range(len(rows)):
        far[i], peak = False, 0.0
        for j in range(len(kernels)):
            far[i] |= abs(rows[i, j] - kernels[j, 0]) > _NEAR * kernels[j, 1]
            peak += kernels[j, 2]
        far[i] |= densities[i] < peak - _DEEP
        found |= far[i]
    return found


@jit_inner
def add_column(points: Points, j: int, x: float, sign: float, start: int, terms: Floats) -> None:
    """Add `sign` times log K_j(x, value) to `terms`, for the sample's rows from `start` on."""
    real, k = terms.dtype.type, points.kernels[j]
    values = points.values[j, start : start + len(terms)]
    same, other, filled = real(sign * k[2]), real(sign * k[3]), real(sign * k[5])
    at = real(_place(points, j, x))
    if x != x:
        emptied, both = real(sign * k[6]), real(sign * k[7])
        for i in range(len(terms)):
            terms[i] += emptied if values[i] == values[i] else both
    elif k[4] < 0:  # Gaussian
        curve = real(sign)
        for i in range(len(terms)):
            d = values[i] - at
            terms[i] += same - curve * d * d if d == d else filled
    else:
        slope = real(sign * k[4])
        for i in range(len(terms)):
            d = abs(values[i] - at)
            term = same if d == 0 else other - slope * d
            terms[i] += term if d == d else filled


@jit_inner
def move_column(points: Points, j: int, old: float, new: float, start: int, terms: Floats) -> None:
    """Turn the terms of a row that has `old` into those of one that has `new`."""
    real, k = terms.dtype.type, points.kernels[j]
    if k[4] >= 0 or old != old or new != new:
        add_column(points, j, old, -1.0, start, terms)
        add_column(points, j, new, 1.0, start, terms)
        return
    values = points.values[j, start : start + len(terms)]
    a, b = real(_place(points, j, old)), real(_place(points, j, new))
    for i in range(len(terms)):  # of two Gaussians, the squares cancel
        gain = (b - a) * (values[i] + values[i] - (a + b))
        terms[i] += gain if gain == gain else real(0)


@jit_inner
def _place(points: Points, j: int, x: float) -> float:
    k = points.kernels[j]
    return float(min(max((x - k[0]) / k[1], -points.reach), points.reach))


@jit
def log_terms(points: Points, row: Floats, start: int, terms: Floats) -> None:
    """Each sample row's share of the density at `row`, in log space."""
    copy(points.log_weights[start:], terms)
    for j in range(len(row)):
        add_column(points, j, row[j], 1.0, start, terms)


@jit_finite
def fast_exp(x: float) -> float:
    """exp(x) for x <= 0, to about 1e-6. Plain arithmetic vectorises; the C library's does not."""
    f = np.float32
    t = max(f(x), f(-32)) * f(1 / 32)
    y = f(1 / 24) + t * (f(1 / 120) + t * f(1 / 720))
    y = f(1) + t * (f(1) + t * (f(1 / 2) + t * (f(1 / 6) + t * y)))
    y *= y
    y *= y
    y *= y
    y *= y
    return y * y  # type: ignore[return-value]


@jit_finite
def highest(terms: Floats) -> float:
    """The largest term, or at most 2 more: a maximum of integers vectorises, one of floats not."""
    if terms.itemsize == 8:  # far from the data, terms outgrow any integer
        exact = float(terms[0])
        for i in range(len(terms)):
            exact = max(exact, terms[i])
        return exact
    peak = np.int32(-(2**30))
    for i in range(len(terms)):
        peak = max(peak, np.int32(max(terms[i], np.float32(-(2**30)))))
    return float(peak) + 1


@jit_finite
def log_sum_exp(terms: Floats) -> float:
    peak, total = terms.dtype.type(highest(terms)), np.float32(0)
    for i in range(len(terms)):
        total += fast_exp(terms[i] - peak)
    return float(peak + np.log(np.float64(total)))


@jit
def _log_densities(points: Points, rows: Floats, scratch: Floats, densities: Floats) -> None:
    size = len(points.log_weights)
    for start in range(0, size, len(scratch)):
        terms = scratch[: min(len(scratch), size - start)]
        for i in range(len(rows)):
            log_terms(points, rows[i], start, terms)
            densities[i] = np.logaddexp(densities[i], log_sum_exp(terms))


@jit
def _sum_by_level(
    points: Points, j: int, codes: Floats, row: int, whole: Floats, terms: Floats, sums: Floats
) -> None:
    """Logarithms of the sums of a row's `whole` terms without column `j`, by that column's code."""
    copy(whole, terms)
    add_column(points, j, codes[row] if codes[row] < len(sums) - 1 else np.nan, -1.0, 0, terms)
    peak = np.float32(highest(terms))
    for i in range(len(terms)):
        terms[i] = fast_exp(terms[i] - peak)
    for code in range(len(sums)):
        sums[code] = 0.0
    for i in range(len(terms)):
        if terms[i] > 1e-9:
            sums[int(codes[i])] += terms[i]
    for code in range(len(sums)):
        sums[code] = peak + np.log(sums[code])
