"""The sample's rows as donors of the values that a person does not share."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from counterfoil._arrays import Flags, Floats, Ints
from counterfoil.disclosure.form import Form, overwritten
from counterfoil.model import Answers, Decision
from counterfoil.model.oracle import Ask, refuse_chance
from counterfoil.search import Engine
from counterfoil.table import Category, Records, changed

BINS = 14  # per feature; the last is for missing
_EDGES = np.array([1, 3, 7, 15, 27, 42, 58, 73, 85, 93, 97, 99]) / 100
_CELLS_PER_CHUNK = 2_000_000
_REPRESENTATIVE_ROWS = 1_000
_REPEATS = 16  # rows of each call that are asked twice
_SEPARATION = 2.0  # of two categories: the mean squared difference of two standardised numbers
_RESOLUTION = 1_000  # distances are whole numbers, so that no round-off decides between rows


@dataclass(frozen=True)
class Donors:
    """The rows that the model scored at set-up, ordered so that any first few are like them all."""

    engine: Engine
    form: Form
    matrix: Floats
    weights: Floats
    bins: Ints
    decided: Ints

    @classmethod
    def of(cls, engine: Engine) -> Self:
        sample, answers = engine.sample, engine.answers
        form, count = Form(sample.schema, engine.settings.policy), len(answers.decided)
        matrix = _without_rare(sample.matrix[:count], form)
        bins = np.column_stack([*map(_binned, matrix.T, sample.schema.is_category)])
        outputs = [_binned(answers.scores[:, -1], False), answers.decided]
        order = _herd(np.column_stack([bins, *outputs * 3]))
        weights, decided = sample.weights[order], answers.decided[order]
        return cls(engine, form, matrix[order], weights, bins[order], decided)

    @property
    def decision(self) -> Decision:
        return self.engine.oracle.decision

    @cached_property
    def filler(self) -> Records:
        """Plain values to hold the place of secrets, as preprocessing may refuse a gap."""
        first = np.argmax(self.matrix == self.matrix, axis=0)
        row, blank = self.matrix[first, np.arange(len(first))], self.form.blank
        return blank.schema.read(blank.for_user(row[None], np.zeros(1, np.int64)))

    def gaps(self, row: Floats, features: Flags) -> Floats:
        """Per feature and donor, how far apart that value is from the row's. 0 for the others."""
        gaps = np.zeros(self.matrix.T.shape)
        for j in np.flatnonzero(features).tolist():
            gaps[j] = self.gap(j, row[j])
        return gaps

    def gap(self, j: int, value: float | Floats) -> Floats:
        """Per donor, how far apart its value is. A column of values gives a row for each."""
        values, sample = self.matrix[:, j], self.engine.sample
        apart = changed(values, np.array(value)) * _SEPARATION
        if not sample.schema.is_category[j]:
            squares = np.clip((values - value) / sample.profiles[j].spread, -100, 100) ** 2
            apart = np.where(squares == squares, squares, apart)
        return np.asarray(np.rint(apart * _RESOLUTION))

    def nearest(self, distances: Floats, count: int) -> Ints:
        """For each row of distances, the `count` nearest donors. Ties go to the earlier one."""
        total = len(self.matrix)
        keys, count = distances * total + np.arange(total), min(count, total)
        return np.asarray(np.sort(np.partition(keys, count - 1)[..., :count]) % total, np.int32)

    def ask(self, facts: Records, owners: Ints, own: Flags, donated: Floats) -> Answers:
        """The model's answers for hybrids: the owner's cells where `own`, else the donated ones."""
        return self.score(facts, owners, own, np.where(own, facts.matrix[owners], donated))

    def score(self, facts: Records, owners: Ints, own: Flags, rows: Floats) -> Answers:
        """The model's answers for rows, in which only the `own` cells may come from the owner."""
        if not self.form.is_question.all():
            own, rows = self._derive(facts.matrix[owners], own, rows)
        # The matrix cannot spell a gap, so each pattern of donated gaps gets a record that does.
        is_gap, records = ~(own | changed(rows, self.form.blank.matrix)), owners
        for j in np.flatnonzero(is_gap.any(axis=0)):
            records = pd.factorize(2 * records + is_gap[:, j])[0]
        _, first, records = np.unique(records, return_index=True, return_inverse=True)
        spelled = overwritten(facts.take(owners[first]), is_gap[first], self.form.blank)
        return _steady(self.engine.oracle.quick(spelled), rows, records)

    def _derive(self, facts: Floats, own: Flags, rows: Floats) -> tuple[Flags, Floats]:
        """Derived features follow the hybrid's values, or they would give withheld ones away."""
        derived = rows.copy()
        self.engine.base.derive(derived)
        is_kept = self.form.with_derived(own & ~changed(rows, facts)) & (facts == facts)
        return np.where(self.form.is_question, own, is_kept), np.where(is_kept, facts, derived)


def chunks(count: int, cells_each: int) -> Iterator[Ints]:
    """Positions, in runs whose hybrids take a bounded amount of memory."""
    size = max(_CELLS_PER_CHUNK // cells_each, 1)
    return (np.arange(start, min(start + size, count)) for start in range(0, count, size))


def _steady(ask: Ask, rows: Floats, owners: Ints) -> Answers:
    """No hybrid is confirmed later, as a foil is, so a model's chance would pass for a finding."""
    again = np.linspace(0, len(rows) - 1, _REPEATS).astype(int)
    answers = ask(np.vstack([rows, rows[again]]), np.r_[owners, owners[again]])
    refuse_chance(answers.take(again), answers.take(slice(len(rows), None)))
    return answers.take(slice(len(rows)))


def _without_rare(matrix: Floats, form: Form) -> Floats:
    """A rare category could point to a person, and is not kept. A common one takes its place."""
    matrix = matrix.copy()
    for j, column in enumerate(form.schema.columns):
        if isinstance(column, Category):
            codes = matrix[:, j]
            is_common = np.isin(codes, column.offered)
            is_rare = ~is_common & (codes == codes) if column.levels else ~is_common
            common = codes[is_common] if is_common.any() else form.blank.matrix[:, j]
            codes[is_rare] = np.resize(common, is_rare.sum())  # the rows are in random order
    return matrix


def _binned(values: Floats, is_category: bool) -> Ints:
    """Quantile ranges, finer in the tails; or the commonest categories, and all the others."""
    is_known, bins = values == values, np.full(len(values), BINS - 1, np.int16)
    known = values[is_known]
    if is_category:
        _, codes, counts = np.unique(known, return_inverse=True, return_counts=True)
        ranks = np.argsort(np.argsort(-counts, kind="stable"))
        bins[is_known] = np.minimum(ranks[codes], BINS - 2)
    elif len(known):
        bins[is_known] = np.searchsorted(np.quantile(known, _EDGES, method="lower"), known)
    return bins


def _herd(bins: Ints) -> Ints:
    """Kernel herding: take next the row whose bins the rows so far have too few of."""
    columns = np.ascontiguousarray(bins.T + 1)
    demand = np.sum([np.bincount(column)[column] for column in columns], axis=0) / len(bins)
    lack, first = np.zeros(len(bins)), []
    for _ in range(min(_REPRESENTATIVE_ROWS, len(bins))):
        lack += demand
        first.append(int(lack.argmax()))
        lack -= (columns == columns[:, first[-1], None]).sum(axis=0, dtype=np.int16)
        lack[first[-1]] = -np.inf
    return np.concatenate([first, np.flatnonzero(lack > -np.inf)])
