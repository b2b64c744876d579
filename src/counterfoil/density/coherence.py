"""How odd a row is, measured four ways against real rows that were held out.

density ratio  How much likelier its values are together than each on its own.
pair score     How little any two of its values clash, or numbers miss an equation among them.
KDE score      A broad KDE, which falls far from every real row.
rank score     How well the ranks of its numbers go together.

A row is odd as far as it falls below the lower end of real rows. Above that nothing is gained, or
every foil would be dragged to the average person. The fact is real, so its own oddness is free.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from counterfoil._arrays import Flags, Floats, Ints
from counterfoil._jit import (
    Parts,
    by_reference,
    copy,
    differs,
    first_at_least,
    jit,
    jit_each,
    jit_inner,
    stacked,
)
from counterfoil.density.bins import Bins, bin_of
from counterfoil.density.copula import Copula, added_strain, strain
from counterfoil.density.equations import Equations, miss
from counterfoil.density.kde import KDE, Points, log_sum_exp, log_terms, move_column
from counterfoil.density.kernels import smoothing
from counterfoil.density.pairs import PairTable, add_affinities, add_clashes, added_clash
from counterfoil.density.trees import Trees, score
from counterfoil.settings import Policy
from counterfoil.table import Sample, quantiles

DENSITY_RATIO, PAIR_SCORE, KDE_SCORE, RANK_SCORE = range(_MEASURES := 4)
NEIGHBOUR_ROWS = 8_192  # rows that the model scores at set-up, and that lend foils their values
_KDE_ROWS = 1_024  # rows in the KDE that judges each candidate
_BROADER = 1.5  # its bandwidths against the usual ones, so that it counts neighbours, not twins
_HELD_OUT = 2_000
# Per measure: the share of real rows that are odd at all, and the share that are clearly odd.
_BEGINS = (0.3, 0.1, 0.12, 0.3)
_CLEARLY = (0.06, 0.02, 0.06, 0.06)
_NARROWEST = (0.4, 0.7, 0.5, 2.0)  # differences below this are noise
# A fact that is very usual in some columns must not thereby pay for a clash among others. So a
# foil has to keep a share of what the fact has to spare, and in return oddness begins a bit lower.
_KEPT = (0.5, 0.5, 0.0, 0.5)
_LOWER = (0.3, 1.0, 0.0, 0.3)  # in widths
_FIRST_ROWS = 256  # of the KDE, which are mostly enough to show that a row is not remote
_PER_EQUATION = (
    12.0  # missing an equation by twice its tolerance clashes like a pair that never meets
)
_CLASH = -1.5  # the affinity below which two values are said to clash


@by_reference
class RealismScorer(NamedTuple):
    """Measures variations of one fact, reusing all that they have in common with it."""

    bins: Bins
    pairs: PairTable
    independent_features: Flags  # those that go with no other
    counts: Flags  # per feature, whether its change does; else it is measured as the fact has it
    equations: Equations
    trees: Trees
    copula: Copula
    points: Points
    thresholds: Floats  # per measure, where oddness begins
    widths: Floats  # and the shortfall that counts as 1
    fact: Floats
    fact_bins: Ints
    fact_affinities: Floats  # per bin, its summed affinity with the fact's values
    fact_clashes: Floats  # and its summed clash with them
    fact_terms: Floats  # per row of the KDE, its log kernel to the fact
    fact_pulls: Floats  # as the copula has them
    fact_sums: Floats  # its clash and its strain
    fact_oddness: Floats  # per measure
    # Scratch, left as the last row that was measured had it
    row_bins: Ints
    moved: Ints
    ends: Ints
    summed_bins: Ints  # those of the row whose affinities were summed last
    row_affinities: Floats
    terms: Floats
    measures: Floats


class Coherence:
    """It takes the columns that are `aside` to go with nothing."""

    def __init__(self, sample: Sample, policy: Policy, rng: np.random.Generator, aside: Flags):
        self.kde = KDE(sample, policy, NEIGHBOUR_ROWS, smoothing(sample, NEIGHBOUR_ROWS))
        self.aside = aside
        if aside.any():
            shuffled = np.where(aside, rng.permuted(sample.matrix, axis=0), sample.matrix)
            sample = replace(sample, matrix=shuffled)
        self.sample_size = rows = len(sample.matrix)
        kept = rows - min(rows // 4, _HELD_OUT)
        held_out = slice(kept if kept < rows else 0, None)
        self._profiles, self.bins = sample.profiles, Bins.of(sample)
        found, weights = self.bins.find(sample.matrix), sample.weights[held_out]
        known = found[:kept], sample.weights[:kept]
        is_ordered = np.array(
            [getattr(column, "ordered", True) for column in sample.schema.columns]
        )
        self.pairs = PairTable.fit(*known, self.bins)
        self.equations = Equations.find(sample)
        self.trees = Trees.fit(known, (found[held_out], weights), self.bins, is_ordered, rng)
        is_ranked = is_ordered | (np.diff(self.bins.start) <= 4)  # two levels have an order too
        self.copula = Copula.fit(*known, self.bins, is_ranked)
        self._kde_rows = min(kept, _KDE_ROWS)
        self._broad = KDE(
            sample, policy, NEIGHBOUR_ROWS, _BROADER * smoothing(sample, self._kde_rows)
        )

        self._thresholds, self._widths = np.zeros(_MEASURES), np.ones(_MEASURES)
        measures = self.measure(sample.matrix[held_out])
        for m, values in enumerate(measures.T):
            clearly, self._thresholds[m] = quantiles(values, weights, [_CLEARLY[m], _BEGINS[m]])
            self._widths[m] = max(self._thresholds[m] - clearly, _NARROWEST[m])
            self._thresholds[m] -= _LOWER[m] * self._widths[m]
        shares, self._scales = np.linspace(0, 1, 201), np.zeros((_MEASURES + 1, 201))
        self._scales[:-1] = [quantiles(values, weights, shares) for values in measures.T]
        _rank(measures, self._scales, ranks := np.empty((2, len(measures))))
        self._scales[-1] = quantiles(ranks[0], weights, shares)  # of each row's lowest percentile

    def scorers(self, facts: Floats, counts: Flags | None = None) -> list[RealismScorer]:
        (count, features), bins = facts.shape, len(self.bins.tops)
        fact_bins, row_bins, moved, summed_bins = np.empty((4, count, features), np.int64)
        affinities, clashes, row_affinities = np.zeros((3, count, bins), np.float32)
        scorers = stacked(
            RealismScorer,
            {
                "thresholds": self._thresholds[None].repeat(count, axis=0),
                "fact": facts,
                "fact_bins": fact_bins,
                "fact_affinities": affinities,
                "fact_clashes": clashes,
                "fact_terms": np.empty((count, self._kde_rows), np.float32),
                "fact_pulls": np.empty((count, len(self.copula.ties)), np.float32),
                "fact_sums": np.zeros((count, 2)),
                "fact_oddness": np.zeros((count, _MEASURES)),
                "row_bins": row_bins,
                "moved": moved,
                "ends": np.empty((count, len(self.trees.leaves)), np.uint64),
                "summed_bins": summed_bins,
                "row_affinities": row_affinities,
                "terms": np.empty((count, self._kde_rows), np.float32),
                "measures": np.empty((count, _MEASURES)),
            },
            bins=self.bins,
            pairs=self.pairs,
            independent_features=self.pairs.is_independent,
            counts=np.ones(features, bool) if counts is None else counts,
            equations=self.equations,
            trees=self.trees,
            copula=self.copula,
            points=self._broad.points,
            widths=self._widths,
        )
        _prepare(scorers)
        return scorers

    def measure(self, rows: Floats | Parts, scorers: Sequence[RealismScorer] = ()) -> Floats:
        """The measures of each row. Rows in parts each have the scorer of their own fact."""
        if not isinstance(rows, Parts):
            scorers = self.scorers(rows[:1].copy())
            rows = Parts.of([rows])
        _measure(scorers, rows, rows.like(measures := np.empty((len(rows.whole), _MEASURES))))
        return measures

    def typicality(self, rows: Floats | Parts, scorers: Sequence[RealismScorer] = ()) -> Floats:
        """The percentage of real rows that are less typical, each judged by its worst measure."""
        measures = self.measure(rows, scorers)
        _rank(measures, self._scales, ranks := np.empty((2, len(measures))))
        return np.asarray(ranks[1])

    def clashes(self, row: Floats, most: int = 3) -> list[tuple[int, ...]]:
        """Pairs of features whose values hardly occur together, then single extreme values."""
        found = self.bins.find(row[None])[0]
        affinity = np.triu(self.pairs.among(found))
        worst = np.argwhere(affinity < min(_CLASH, affinity.min() / 2)).tolist()
        pairs = sorted(map(tuple, worst), key=lambda pair: affinity[pair])
        extreme = [
            (j,)
            for j, profile in enumerate(self._profiles)
            if profile.low <= profile.high
            and row[j] not in profile.codes
            and (row[j] < profile.low or row[j] > profile.high)
        ]
        return [*list(dict.fromkeys([*self.equations.broken(row), *pairs]))[:most], *extreme]


@jit
def _rank(measures: Floats, scales: Floats, ranks: Floats) -> None:
    """Each row's lowest percentile among its measures, and the percentile of that."""
    for i in range(len(measures)):
        ranks[0, i] = 100.0
        for measure in range(_MEASURES):
            ranks[0, i] = min(ranks[0, i], _percentile(scales[measure], measures[i, measure]))
        ranks[1, i] = _percentile(scales[_MEASURES], ranks[0, i])


@jit_inner
def _percentile(scale: Floats, x: float) -> float:
    """Among evenly spaced quantiles. Ties count as typical."""
    at = first_at_least(scale, 0, len(scale), x + 1e-4)
    if not 0 < at < len(scale):
        return 100.0 * (at > 0)
    return float(
        100 * (at - (scale[at] - x - 1e-4) / (scale[at] - scale[at - 1])) / (len(scale) - 1)
    )


@jit_each
def _prepare(scorer: RealismScorer) -> None:
    for j in range(len(scorer.fact)):
        b = scorer.fact_bins[j] = scorer.summed_bins[j] = bin_of(scorer.bins, j, scorer.fact[j])
        add_affinities(scorer.pairs, b, 1.0, scorer.fact_affinities)
        add_clashes(scorer.pairs, b, scorer.fact_clashes)
    copy(scorer.fact_affinities, scorer.row_affinities)
    for b in scorer.fact_bins:
        scorer.fact_sums[0] += scorer.fact_clashes[b] / 2
    scorer.fact_sums[1] = strain(scorer.copula, scorer.fact_bins, scorer.fact_pulls)
    log_terms(scorer.points, scorer.fact, 0, scorer.fact_terms)
    _measure_row(scorer, scorer.fact)
    for measure in range(_MEASURES):
        scorer.fact_oddness[measure] = oddness_by(scorer, measure)
        spare = max(scorer.measures[measure] - scorer.thresholds[measure], 0.0)
        scorer.thresholds[measure] += _KEPT[measure] * spare


@jit_inner
def score_pairs(scorer: RealismScorer, row: Floats) -> None:
    """Also finds the row's bins."""
    clash, old, new, count = scorer.fact_sums[0], scorer.fact_bins, scorer.row_bins, 0
    for j in range(len(scorer.fact)):
        new[j] = old[j]
        if differs(row[j], scorer.fact[j]) and scorer.counts[j]:
            new[j] = bin_of(scorer.bins, j, row[j])
            clash += scorer.fact_clashes[new[j]] - scorer.fact_clashes[old[j]]
            clash += added_clash(scorer.pairs, new[j], scorer.moved[:count], old, new)
            clash -= added_clash(scorer.pairs, old[j], scorer.moved[:count], old, new)
            scorer.moved[count] = j
            count += 1
    for t in range(len(scorer.equations.constants)):
        size = abs(miss(scorer.equations, t, row))
        clash += _PER_EQUATION * np.log(size) if size > 1 else 0.0
    scorer.measures[PAIR_SCORE] = -np.sqrt(max(clash, 0.0))
    more = added_strain(scorer.copula, scorer.fact_pulls, scorer.moved[:count], old, new)
    scorer.measures[RANK_SCORE] = -(scorer.fact_sums[1] + more) / 2


@jit_inner
def sum_affinities(scorer: RealismScorer) -> None:
    """Each bin's summed affinity with the row whose bins were measured last."""
    bins, summed, nearer = scorer.row_bins, scorer.summed_bins, 0
    for j in range(len(bins)):
        nearer += int(bins[j] != summed[j]) - int(bins[j] != scorer.fact_bins[j])
    if nearer >= 0:  # the fact is a better start than the row that was summed before
        copy(scorer.fact_affinities, scorer.row_affinities)
        copy(scorer.fact_bins, summed)  # type: ignore[arg-type]
    for j in range(len(bins)):
        if bins[j] != summed[j]:
            add_affinities(scorer.pairs, summed[j], -1.0, scorer.row_affinities)
            add_affinities(scorer.pairs, bins[j], 1.0, scorer.row_affinities)
            summed[j] = bins[j]


@jit_inner
def _score_kde(scorer: RealismScorer, row: Floats, enough: float) -> None:
    """It may stop early, at any score above `enough`."""
    first = min(_FIRST_ROWS, len(scorer.terms))
    total = _some_of_kde(scorer, row, 0, first)
    if total <= enough and first < len(scorer.terms):
        total = np.logaddexp(total, _some_of_kde(scorer, row, first, len(scorer.terms)))
    scorer.measures[KDE_SCORE] = total


@jit_inner
def _some_of_kde(scorer: RealismScorer, row: Floats, start: int, stop: int) -> float:
    terms = scorer.terms[start:stop]
    copy(scorer.fact_terms[start:stop], terms)
    for j in range(len(scorer.fact)):
        if differs(row[j], scorer.fact[j]) and scorer.counts[j]:
            move_column(scorer.points, j, scorer.fact[j], row[j], start, terms)
    return log_sum_exp(terms)


@jit_inner
def oddness_by(scorer: RealismScorer, measure: int) -> float:
    """What the last row adds to the fact's. It rises steeply around "clearly odd", then slowly."""
    z = max(scorer.thresholds[measure] - scorer.measures[measure], 0.0) / scorer.widths[measure]
    own = z * z / (1 + z * z) + 0.15 * np.log1p(z * z) if z > 0 else 0.0
    return float(max(own - scorer.fact_oddness[measure], 0.0))


@jit_inner
def oddness(scorer: RealismScorer, row: Floats, enough: float) -> float:
    """0 for a row no odder than the fact. It may stop early, at any value above `enough`."""
    score_pairs(scorer, row)
    odd, scorer.measures[DENSITY_RATIO], scorer.measures[KDE_SCORE] = (
        oddness_by(scorer, PAIR_SCORE) + oddness_by(scorer, RANK_SCORE),
        np.inf,
        np.inf,
    )
    if odd <= enough:
        scorer.measures[DENSITY_RATIO] = score(scorer.trees, scorer.row_bins, scorer.ends)
        odd += oddness_by(scorer, DENSITY_RATIO)
    if odd <= enough:
        _score_kde(scorer, row, scorer.thresholds[KDE_SCORE])
        odd += oddness_by(scorer, KDE_SCORE)
    return odd


@jit_inner
def _measure_row(scorer: RealismScorer, row: Floats) -> None:
    score_pairs(scorer, row)
    scorer.measures[DENSITY_RATIO] = score(scorer.trees, scorer.row_bins, scorer.ends)
    _score_kde(scorer, row, np.inf)


@jit_each
def _measure(scorer: RealismScorer, rows: Floats, measures: Floats) -> None:
    for i in range(len(rows)):
        _measure_row(scorer, rows[i])
        copy(scorer.measures, measures[i])
