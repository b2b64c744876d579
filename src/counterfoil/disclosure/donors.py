"""The sample's rows as donors of the values that a person does not share."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from counterfoil._arrays import Flags, Floats, Ints
from counterfoil.disclosure.forecast import leads
from counterfoil.disclosure.form import Questionnaire, overwritten
from counterfoil.disclosure.pooling import pooled_numbers, without_rare_categories
from counterfoil.model import Answers, Decision
from counterfoil.model.oracle import Ask, refuse_chance
from counterfoil.search import Engine
from counterfoil.table import Category, Records, changed

BINS = 14  # per feature; the last is for missing
_EDGES = np.array([1, 3, 7, 15, 27, 42, 58, 73, 85, 93, 97, 99]) / 100
_CELLS_PER_CHUNK = 2_000_000
_REPRESENTATIVE_ROWS = 1_000
_REPEATS = 16  # rows of each call that are asked twice
_EXTREME_ROWS = 12


@dataclass(frozen=True)
class Donors:
    """The rows that the model scored at set-up, ordered so that any first few are like them all.

    No value in `matrix` belongs to fewer than five rows of the sample.
    """

    engine: Engine
    questionnaire: Questionnaire
    matrix: Floats
    weights: Floats
    bins: Ints
    order: Ints  # each donor's position in the sample

    @classmethod
    def of(cls, engine: Engine) -> Self:
        sample, answers = engine.sample, engine.answers
        questionnaire = Questionnaire(sample.schema, engine.settings.policy)
        matrix, blank = sample.matrix[: len(answers.decided)].copy(), questionnaire.blank.matrix[0]
        for j, column in enumerate(sample.schema.columns):
            if isinstance(column, Category):
                matrix[:, j] = without_rare_categories(matrix[:, j], column, blank[j])
            else:
                matrix[:, j] = pooled_numbers(matrix[:, j], column, sample.profiles[j].unit)
        bins = np.column_stack([*map(_binned, matrix.T, sample.schema.is_category)])
        outputs = [_binned(answers.scores[:, -1], False), answers.decided]
        order = _herd(np.column_stack([bins, *outputs * 3]))  # the output counts as six features
        return cls(engine, questionnaire, matrix[order], sample.weights[order], bins[order], order)

    def with_own_numbers(self) -> Self:
        """With the sample's numbers as they are, for results that only its owner sees."""
        sample = self.engine.sample
        matrix = np.where(sample.schema.is_category, self.matrix, sample.matrix[self.order])
        return replace(self, matrix=matrix)

    @cached_property
    def answers(self) -> Answers:
        """The model's, for each donor's own row."""
        return self.engine.answers.take(self.order)

    @cached_property
    def extreme(self) -> Ints:
        """The donors that get each outcome most clearly. Their values show what else can happen."""
        labels = range(self.answers.logits.shape[1])
        ranked = [np.argsort(-leads(self.answers, label), kind="stable") for label in labels]
        return np.asarray(np.ravel(ranked, "F")[:_EXTREME_ROWS], np.int32)

    @property
    def decision(self) -> Decision:
        return self.engine.oracle.decision

    @cached_property
    def filler(self) -> Records:
        """Plain values to hold the place of withheld ones, as preprocessing may refuse a gap."""
        first = np.argmax(self.matrix == self.matrix, axis=0)
        row, blank = self.matrix[first, np.arange(len(first))], self.questionnaire.blank
        return blank.schema.read(blank.for_user(row[None], np.zeros(1, np.int64)))

    def ask(self, facts: Records, owners: Ints, own: Flags, donated: Floats) -> Answers:
        """The model's answers for hybrids: the owner's cells where `own`, else the donated ones."""
        return self.score(facts, owners, own, np.where(own, facts.matrix[owners], donated))

    def score(self, facts: Records, owners: Ints, own: Flags, rows: Floats) -> Answers:
        """The model's answers for rows, in which only the `own` cells may come from the owner."""
        if not self.questionnaire.is_question.all():
            own, rows = self._derive(facts.matrix[owners], own, rows)
        # NaN does not say how the sample writes a gap, so each pattern of donated gaps gets a
        # record of its own that does.
        is_gap, records = ~(own | changed(rows, self.questionnaire.blank.matrix)), owners
        for j in np.flatnonzero(is_gap.any(axis=0)):
            records = pd.factorize(2 * records + is_gap[:, j])[0]
        _, first, records = np.unique(records, return_index=True, return_inverse=True)
        spelled = overwritten(facts.take(owners[first]), is_gap[first], self.questionnaire.blank)
        return _ask_and_repeat(self.engine.oracle.exact(spelled), rows, records)

    def _derive(self, facts: Floats, own: Flags, rows: Floats) -> tuple[Flags, Floats]:
        """Derived features follow the hybrid's values, or they would give withheld ones away."""
        derived = rows.copy()
        self.engine.base.derive(derived)
        is_kept = self.questionnaire.with_derived(own & ~changed(rows, facts)) & (facts == facts)
        return np.where(self.questionnaire.is_question, own, is_kept), np.where(
            is_kept, facts, derived
        )


def chunks(count: int, cells_each: int) -> Iterator[Ints]:
    """Positions, in runs whose hybrids take a bounded amount of memory."""
    size = max(_CELLS_PER_CHUNK // cells_each, 1)
    return (np.arange(start, min(start + size, count)) for start in range(0, count, size))


def _ask_and_repeat(ask: Ask, rows: Floats, owners: Ints) -> Answers:
    """Some rows are asked twice, or a model's random noise would pass for a feature's effect."""
    again = np.linspace(0, len(rows) - 1, _REPEATS).astype(int)
    answers = ask(np.vstack([rows, rows[again]]), np.r_[owners, owners[again]])
    refuse_chance(answers.take(again), answers.take(slice(len(rows), None)))
    return answers.take(slice(len(rows)))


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
