"""How odd a row is, measured three ways against real rows that were held out.

fit      How much likelier its values are together than each on its own.
harmony  How little any two of its values clash, or numbers miss an equation that ties them.
company  A broad KDE, which falls far from every real row.

A row is odd as far as it falls below the lower end of real rows. Above that nothing is gained, or
every foil would be dragged to the average person.
"""

from typing import NamedTuple

import numpy as np

from counterfoil._arrays import Flags, Floats, Ints
from counterfoil._jit import by_reference, copy, differs, inner, inner_finite, kernel
from counterfoil.density.bins import Bins, bin_of
from counterfoil.density.kde import KDE, Points, add_column, log_sum_exp, log_terms
from counterfoil.density.kernels import smoothing
from counterfoil.density.pairs import affinities, loners
from counterfoil.density.ties import Ties, miss
from counterfoil.density.trees import Trees, score
from counterfoil.settings import Policy
from counterfoil.table import Sample, quantiles

FIT, HARMONY, COMPANY = range(3)
NEIGHBOUR_ROWS = 8_192  # rows that the model scores at set-up, and that lend foils their values
_COMPANY_ROWS = 1_024  # rows in the KDE that judges each candidate
_BROADER = 1.5  # its bandwidths against the usual ones, so that it counts neighbours, not twins
_HELD_OUT = 2_000
# Per measure: the share of real rows that are odd at all, and the share that are clearly odd.
_BEGINS = (0.3, 0.1, 0.12)
_CLEARLY = (0.06, 0.02, 0.06)
_NARROWEST = (0.4, 0.7, 0.5)  # differences below this are noise
_PER_TIE = 12.0  # missing an equation by twice its tolerance clashes like a pair that never meets
_CLASH = -1.5  # the affinity below which two values are said to clash


@by_reference
class Gauge(NamedTuple):
    """Measures variations of one fact, reusing all that they have in common with it."""

    bins: Bins
    affinities: Floats
    loners: Flags  # features that go with no other
    ties: Ties
    trees: Trees
    points: Points
    bars: Floats  # per measure, where oddness begins
    widths: Floats  # and the shortfall that counts as 1
    fact: Floats
    fact_bins: Ints
    fact_field: Floats  # per bin, its summed affinity with the fact's values
    fact_terms: Floats  # per sample row, its log kernel to the fact
    fact_clash: Floats  # of one element
    # Scratch, left as the last row that was measured had it
    row_bins: Ints
    ends: Ints
    field: Floats
    terms: Floats
    measures: Floats


class Coherence:
    def __init__(self, sample: Sample, policy: Policy, rng: np.random.Generator) -> None:
        rows = len(sample.matrix)
        kept = rows - min(rows // 4, _HELD_OUT)
        held_out = slice(kept if kept < rows else 0, None)
        self._profiles, self.bins = sample.profiles, Bins.of(sample)
        found, weights = self.bins.find(sample.matrix), sample.weights[held_out]
        known = found[:kept], sample.weights[:kept]
        is_ordered = np.array(
            [getattr(column, "ordered", True) for column in sample.schema.columns]
        )
        self.affinities = affinities(*known, self.bins)
        self.loners = loners(self.affinities, found, self.bins)
        self.ties = Ties.find(sample)
        self.trees = Trees.fit(known, (found[held_out], weights), self.bins, is_ordered, rng)
        self.kde = KDE(sample, policy, NEIGHBOUR_ROWS, smoothing(sample, NEIGHBOUR_ROWS))
        self._company = min(kept, _COMPANY_ROWS)
        self._broad = KDE(
            sample, policy, NEIGHBOUR_ROWS, _BROADER * smoothing(sample, self._company)
        )

        self._bars, self._widths = np.zeros(3), np.ones(3)
        measures = self.measure(sample.matrix[held_out])
        for m, values in enumerate(measures.T):
            clearly, self._bars[m] = quantiles(values, weights, [_CLEARLY[m], _BEGINS[m]])
            self._widths[m] = max(self._bars[m] - clearly, _NARROWEST[m])
        self._shares = np.linspace(0, 1, 201)
        self._scales = [quantiles(values, weights, self._shares) for values in measures.T]
        self._overall = quantiles(self._lowest_rank(measures), weights, self._shares)

    def gauge(self, fact: Floats) -> Gauge:
        points, bins, features = self._broad.points, len(self.bins.tops), len(fact)
        gauge = Gauge(
            bins=self.bins,
            affinities=self.affinities,
            loners=self.loners,
            ties=self.ties,
            trees=self.trees,
            points=points,
            bars=self._bars,
            widths=self._widths,
            fact=fact,
            fact_bins=np.empty(features, np.int64),
            fact_field=np.zeros(bins, np.float32),
            fact_terms=np.empty_like(points.log_weights),
            fact_clash=np.zeros(1),
            row_bins=np.empty(features, np.int64),
            ends=np.empty(len(self.trees.leaves), np.uint64),
            field=np.empty(bins, np.float32),
            terms=np.empty(self._company, np.float32),
            measures=np.empty(3),
        )
        _anchor(gauge)
        return gauge

    def measure(self, rows: Floats, gauge: Gauge | None = None) -> Floats:
        """The three measures of each row. A gauge of a similar row makes that quicker."""
        measures = np.empty((len(rows), 3))
        _measure(gauge or self.gauge(rows[0].copy()), np.ascontiguousarray(rows), measures)
        return measures

    def typicality(self, measures: Floats) -> Floats:
        """The percentage of real rows that are less typical, each judged by its worst measure."""
        return 100 * self._rank(self._lowest_rank(measures), self._overall)

    def clashes(self, row: Floats, most: int = 3) -> list[tuple[int, ...]]:
        """Pairs of features whose values hardly occur together, then single extreme values."""
        found = self.bins.find(row[None])[0]
        affinity = np.triu(self.affinities[np.ix_(found, found)])
        worst = np.argwhere(affinity < min(_CLASH, affinity.min() / 2)).tolist()
        pairs = sorted(map(tuple, worst), key=lambda pair: affinity[pair])
        extreme = [
            (j,)
            for j, profile in enumerate(self._profiles)
            if profile.low <= profile.high
            and row[j] not in profile.codes
            and (row[j] < profile.low or row[j] > profile.high)
        ]
        return [*list(dict.fromkeys([*self.ties.broken(row), *pairs]))[:most], *extreme]

    def _lowest_rank(self, measures: Floats) -> Floats:
        ranks = [self._rank(m, scale) for m, scale in zip(measures.T, self._scales, strict=True)]
        return np.minimum(np.minimum(ranks[FIT], ranks[HARMONY]), ranks[COMPANY])

    def _rank(self, values: Floats, scale: Floats) -> Floats:
        return np.asarray(np.interp(values + 1e-4, scale, self._shares))  # ties count as typical


@inner_finite
def _add(affinities: Floats, sign: float, field: Floats) -> None:
    factor = np.float32(sign)
    for b in range(len(field)):
        field[b] += factor * affinities[b]


@inner_finite
def clash_with(gauge: Gauge, b: int) -> float:
    """The summed squares of the negative affinities of bin `b` with the last row's bins."""
    affinities, total = gauge.affinities[b], 0.0
    for j in range(len(gauge.row_bins)):
        total += min(affinities[np.uint64(gauge.row_bins[j])] + 0.5, 0.0) ** 2
    return total


@kernel
def _anchor(gauge: Gauge) -> None:
    for j in range(len(gauge.fact)):
        gauge.fact_bins[j] = gauge.row_bins[j] = bin_of(gauge.bins, j, gauge.fact[j])
        _add(gauge.affinities[gauge.fact_bins[j]], 1.0, gauge.fact_field)
    for b in gauge.fact_bins:
        gauge.fact_clash[0] += clash_with(gauge, b) / 2
    log_terms(gauge.points, gauge.fact, 0, gauge.fact_terms)


@inner
def measure_harmony(gauge: Gauge, row: Floats) -> None:
    """Also finds the row's bins."""
    clash = gauge.fact_clash[0]
    copy(gauge.fact_bins, gauge.row_bins)  # type: ignore[arg-type]
    for j in range(len(row)):
        if differs(row[j], gauge.fact[j]):
            gauge.row_bins[j] = bin_of(gauge.bins, j, row[j])
            clash += clash_with(gauge, gauge.row_bins[j]) - clash_with(gauge, gauge.fact_bins[j])
    for t in range(len(gauge.ties.constants)):
        size = abs(miss(gauge.ties, t, row))
        clash += _PER_TIE * np.log(size) if size > 1 else 0.0
    gauge.measures[HARMONY] = -np.sqrt(max(clash, 0.0))


@inner
def fill_field(gauge: Gauge) -> None:
    """Each bin's summed affinity with the row whose bins were measured last."""
    copy(gauge.fact_field, gauge.field)
    for j in range(len(gauge.row_bins)):
        if gauge.row_bins[j] != gauge.fact_bins[j]:
            _add(gauge.affinities[gauge.fact_bins[j]], -1.0, gauge.field)
            _add(gauge.affinities[gauge.row_bins[j]], 1.0, gauge.field)


@inner
def _measure_company(gauge: Gauge, row: Floats) -> None:
    copy(gauge.fact_terms, gauge.terms)
    for j in range(len(row)):
        if differs(row[j], gauge.fact[j]):
            add_column(gauge.points, j, gauge.fact[j], -1.0, 0, gauge.terms)
            add_column(gauge.points, j, row[j], 1.0, 0, gauge.terms)
    gauge.measures[COMPANY] = log_sum_exp(gauge.terms)


@inner
def odd_by(gauge: Gauge, measure: int) -> float:
    """Rises steeply around "clearly odd", and slowly beyond.

    So a person who is unusual in what they cannot change is not asked for ever larger changes.
    """
    z = max(gauge.bars[measure] - gauge.measures[measure], 0.0) / gauge.widths[measure]
    return z * z / (1 + z * z) + 0.15 * np.log1p(z * z) if z > 0 else 0.0


@inner
def oddness(gauge: Gauge, row: Floats, enough: float) -> float:
    """0 for an ordinary row. It may stop early, at any value above `enough`."""
    measure_harmony(gauge, row)
    odd, gauge.measures[FIT], gauge.measures[COMPANY] = odd_by(gauge, HARMONY), np.inf, np.inf
    if odd <= enough:
        gauge.measures[FIT] = score(gauge.trees, gauge.row_bins, gauge.ends)
        odd += odd_by(gauge, FIT)
    if odd <= enough:
        _measure_company(gauge, row)
        odd += odd_by(gauge, COMPANY)
    return odd


@kernel
def _measure(gauge: Gauge, rows: Floats, measures: Floats) -> None:
    for i in range(len(rows)):
        oddness(gauge, rows[i], np.inf)
        copy(gauge.measures, measures[i])
