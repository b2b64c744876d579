"""How odd a row is, measured three ways against real rows that were held out.

fit      How much likelier the values are together than each on its own.
weakest  The same for the one value that the others speak against most.
density  The KDE, which falls far from every real row.

A row is odd as far as it falls below the lower end of real rows. Above that nothing is gained, or
every foil would be dragged to the average person.
"""

from typing import NamedTuple

import numpy as np

from counterfoil._arrays import Floats, Ints
from counterfoil._jit import copy, differs, inner, inner_finite, kernel
from counterfoil.density.bins import Bins, bin_of
from counterfoil.density.kde import KDE, Points, add_column, fast_exp, log_sum_exp, log_terms
from counterfoil.density.kernels import smoothing
from counterfoil.density.pairs import Pairs
from counterfoil.settings import Policy
from counterfoil.table import Sample, quantiles

FIT, WEAKEST, DENSITY = range(3)
NEIGHBOUR_ROWS = 8_192  # rows that the model scores at set-up, and that lend foils their values
_DENSITY_ROWS = 2_048  # rows in the KDE that judges each candidate
_HELD_OUT = 2_000
import os

_ORDINARY = eval(
    os.environ.get("ORD", "(0.2, 0.05, 0.15)")
)  # per measure, the share of real rows that count as a little odd
_STRENGTH = eval(os.environ.get("STR", "(1.0, 1.0, 1.0)"))


class Gauge(NamedTuple):
    """Measures variations of one fact, reusing all that they have in common with it."""

    bins: Bins
    pairs: Pairs
    points: Points
    bars: Floats  # per measure, where oddness begins
    widths: Floats  # and the shortfall that counts as 1
    fact: Floats
    fact_bins: Ints
    fact_field: Floats  # per bin, its log odds given the fact's other values
    fact_terms: Floats  # per sample row, its log kernel to the fact
    # Scratch, left as the last row that was measured had it
    row_bins: Ints
    field: Floats
    odds: Floats
    terms: Floats
    measures: Floats


class Coherence:
    def __init__(self, sample: Sample, policy: Policy, rng: np.random.Generator) -> None:
        rows = len(sample.matrix)
        kept = rows - min(rows // 4, _HELD_OUT)
        self.sample = sample
        self.bins = Bins.of(sample)
        self.pairs = Pairs.fit(sample, self.bins, slice(kept), rng)
        self._density_rows = min(kept, _DENSITY_ROWS)
        self.kde = KDE(sample, policy, NEIGHBOUR_ROWS, smoothing(sample, self._density_rows))
        self._log_part = np.logaddexp.reduce(self.kde.points.log_weights[: self._density_rows])
        self._bars, self._widths = np.zeros(3), np.ones(3)

        held_out = slice(kept if kept < rows else 0, None)
        measures, weights = self.measure(sample.matrix[held_out]), sample.weights[held_out]
        for m, values in enumerate(measures.T):
            low, bar, middle = quantiles(values, weights, [0.05, _ORDINARY[m], 0.5])
            self._bars[m], self._widths[m] = bar, max((middle - low) / 2, 0.5) / _STRENGTH[m]
        self._shares = np.linspace(0, 1, 201)
        self._scales = [quantiles(values, weights, self._shares) for values in measures.T]
        self._overall = quantiles(self._lowest_rank(measures), weights, self._shares)

    def gauge(self, fact: Floats) -> Gauge:
        field = np.empty((3, len(self.bins.tops)), np.float32)
        found = np.empty((2, len(fact)), np.int64)
        fact_terms = np.empty_like(self.kde.points.log_weights)
        gauge = Gauge(
            *(self.bins, self.pairs, self.kde.points, self._bars, self._widths),
            *(fact, found[0], field[0], fact_terms),
            *(found[1], field[1], field[2], np.empty(self._density_rows, np.float32), np.empty(3)),
        )
        _anchor(gauge)
        return gauge

    def measure(self, rows: Floats, gauge: Gauge | None = None) -> Floats:
        """The three measures of each row. A gauge of a similar row makes that quicker."""
        measures = np.empty((len(rows), 3))
        _measure(gauge or self.gauge(self.sample.matrix[0]), np.ascontiguousarray(rows), measures)
        return measures

    def typicality(self, measures: Floats) -> Floats:
        """The percentage of real rows that are less typical, each row judged by its worst measure."""
        return 100 * self._rank(self._lowest_rank(measures), self._overall)

    def log_density(self, measures: Floats) -> Floats:
        """The KDE, which the gauge sums over a first part of its rows, scaled to the whole."""
        return measures[:, DENSITY] - self._log_part

    def clashes(self, row: Floats, most: int = 3) -> list[tuple[int, ...]]:
        """Pairs of features whose values hardly occur together, then single values that are rare."""
        found = self.bins.find(row[None])[0]
        matches = (self.bins.find(self.sample.matrix[: 2 * NEIGHBOUR_ROWS]) == found).astype(
            np.float32
        )
        together = matches.T @ matches
        alone = np.diag(together)
        expected = np.outer(alone, alone) / len(matches)
        # Counts find the clash; the field tells a direct one from one that only follows from it.
        field, rare = self.pairs.weights, (together + 0.2) / (expected + 0.2) < 0.25
        shares = np.exp(self.pairs.log_share)
        usual = np.add.reduceat(field[found] * shares, self.bins.start[:-1], axis=1)
        against = field[np.ix_(found, found)] - np.maximum(usual, usual.T)
        pairs = sorted(zip(*np.nonzero(np.triu(rare)), strict=True), key=lambda p: against[p])
        clashes = [(int(j), int(k)) for j, k in pairs if against[j, k] <= against[pairs[0]] / 2]
        outside = [
            (j,)
            for j, profile in enumerate(self.sample.profiles)
            if not self.sample.schema.is_category[j]
            and row[j] not in profile.codes
            and (row[j] < profile.low or row[j] > profile.high)
        ]
        return [*clashes[:most], *outside]

    def _lowest_rank(self, measures: Floats) -> Floats:
        ranks = [self._rank(m, scale) for m, scale in zip(measures.T, self._scales, strict=True)]
        return np.minimum(np.minimum(ranks[FIT], ranks[WEAKEST]), ranks[DENSITY])

    def _rank(self, values: Floats, scale: Floats) -> Floats:
        return np.asarray(np.interp(values + 1e-4, scale, self._shares))  # ties count as typical


@inner_finite
def _add(weights: Floats, sign: float, field: Floats) -> None:
    factor = np.float32(sign)
    for b in range(len(field)):
        field[b] += factor * weights[b]


@kernel
def _anchor(gauge: Gauge) -> None:
    copy(gauge.pairs.bias, gauge.fact_field)
    for j in range(len(gauge.fact)):
        gauge.fact_bins[j] = bin_of(gauge.bins, j, gauge.fact[j])
        _add(gauge.pairs.weights[gauge.fact_bins[j]], 1.0, gauge.fact_field)
    log_terms(gauge.points, gauge.fact, 0, gauge.fact_terms)


@inner_finite
def _read_field(gauge: Gauge) -> None:
    field, odds, pairs, start = gauge.field, gauge.odds, gauge.pairs, gauge.bins.start
    # Log odds stay far below 30 and above -60, so a fixed shift and a third of each will do.
    for b in range(len(field)):
        root = fast_exp(min(field[b] - np.float32(20), np.float32(0)) * np.float32(0.5))
        odds[b] = root * root
    fit, weakest = 0.0, 1e30
    for j in range(len(gauge.row_bins)):
        b, total, own = gauge.row_bins[j], np.float32(0), odds[start[j] : start[j + 1]]
        for other in range(len(own)):
            total += own[other]
        fit += (field[b] + pairs.bias[b]) / 2 - pairs.log_share[b]
        weakest = min(weakest, field[b] - 20 - np.log(total) - pairs.log_share[b])
    gauge.measures[FIT], gauge.measures[WEAKEST] = fit, weakest


@inner
def measure_pairs(gauge: Gauge, row: Floats) -> None:
    copy(gauge.fact_field, gauge.field)
    for j in range(len(row)):
        b = own = gauge.fact_bins[j]
        if differs(row[j], gauge.fact[j]):
            b = bin_of(gauge.bins, j, row[j])
        if b != own:
            _add(gauge.pairs.weights[own], -1.0, gauge.field)
            _add(gauge.pairs.weights[b], 1.0, gauge.field)
        gauge.row_bins[j] = b
    _read_field(gauge)


@inner
def _measure_density(gauge: Gauge, row: Floats) -> None:
    copy(gauge.fact_terms, gauge.terms)
    for j in range(len(row)):
        if differs(row[j], gauge.fact[j]):
            add_column(gauge.points, j, gauge.fact[j], -1.0, 0, gauge.terms)
            add_column(gauge.points, j, row[j], 1.0, 0, gauge.terms)
    gauge.measures[DENSITY] = log_sum_exp(gauge.terms)


@inner
def shortfall(gauge: Gauge, measure: int) -> float:
    return max(gauge.bars[measure] - gauge.measures[measure], 0.0) / gauge.widths[measure]  # type: ignore[no-any-return]


@inner
def oddness(gauge: Gauge, row: Floats, enough: float) -> float:
    """0 for an ordinary row. It may stop early, at any value above `enough`.

    The logarithm keeps a person who is unusual in what they cannot change from being asked for
    ever larger changes.
    """
    measure_pairs(gauge, row)
    odd = np.log1p(shortfall(gauge, FIT)) + np.log1p(shortfall(gauge, WEAKEST))
    if odd <= enough:
        _measure_density(gauge, row)
        odd += np.log1p(shortfall(gauge, DENSITY))
    return odd  # type: ignore[no-any-return]


@kernel
def _measure(gauge: Gauge, rows: Floats, measures: Floats) -> None:
    for i in range(len(rows)):
        oddness(gauge, rows[i], np.inf)
        copy(gauge.measures, measures[i])
